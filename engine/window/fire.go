package window

import (
	"math"
	"slices"
)

// Advance fires, oldest first, each window of s that ends by due and holds something new, and
// closes those that clock has passed. due is ahead of clock when a key has gone quiet.
// It returns the earliest end among the windows that have yet to fire, or Never.
func (t *Table) Advance(s *Series, clock, due int64, fire func(Firing)) (pending int64) {
	pending = Never
	closing := false
	t.due = t.due[:0]
	for id := s.newest; id != 0; {
		w := t.windows.At(id)
		switch {
		case w.end <= due:
			closing = closing || t.closed(w.end, clock)
			if w.changed {
				t.due = append(t.due, id)
			}
		case w.changed:
			pending = min(pending, w.end)
		}
		id = w.older
	}
	if len(t.due) > 0 {
		t.fire(s, fire)
	}
	if closing {
		t.close(s, clock)
	}
	return pending
}

func (t *Table) fire(s *Series, fire func(Firing)) {
	shown := int64(math.MinInt64) // the start of the newest window that has fired
	for id := s.newest; id != 0; id = t.windows.At(id).older {
		if w := t.windows.At(id); w.firings > 0 {
			shown = w.start
			break
		}
	}
	for _, id := range slices.Backward(t.due) {
		w, sample := t.windows.At(id), t.sample(id)
		w.changed = false
		if math.IsNaN(sample.Value) || w.count < int64(t.program.MinCount) {
			continue
		}
		w.firings++
		fire(Firing{Sample: sample, Settings: t.terms.settings(w.terms), Newest: w.start >= shown})
	}
}

func (t *Table) close(s *Series, clock int64) {
	for newer, id := uint32(0), s.newest; id != 0; {
		w := t.windows.At(id)
		older := w.older
		if t.closed(w.end, clock) {
			floor := w.end
			if t.program.Slide > 0 {
				floor = w.start + int64(t.program.Slide)
			}
			s.floor = max(s.floor, floor)
			t.remove(s, newer)
		} else {
			newer = id
		}
		id = older
	}
}
