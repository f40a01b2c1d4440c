package window

import (
	"math"
	"slices"
)

// Advance fires, oldest first, each window of s that ends by due and holds something new, and
// closes those that clock has passed. due is ahead of clock when a key has gone quiet.
// No window that ends by settled has changed or become due since the last call.
// It returns the earliest end among the windows that have yet to fire, or Never.
func (t *Table) Advance(s *Series, settled, clock, due int64, fire func(Firing)) (pending int64) {
	// Tumbling windows end in the order of the list, so the oldest shows when most of it can be passed over.
	switch oldest := t.windows.At(s.oldest); {
	case t.program.Slide > 0 || t.closed(oldest.end, clock):
		settled = math.MinInt64
	case oldest.changed && oldest.end > due:
		return oldest.end
	}
	pending = Never
	shown := int64(math.MinInt64) // the start of the newest window that has fired
	closing, lastOpen := false, uint32(0)
	t.due = t.due[:0]
	for id := s.newest; id != 0 && t.windows.At(id).end > settled; {
		w := t.windows.At(id)
		if w.firings > 0 {
			shown = max(shown, w.start)
		}
		switch {
		case w.end <= due:
			closing = closing || t.closed(w.end, clock)
			if w.changed {
				t.due = append(t.due, id)
			}
		case w.changed:
			pending = min(pending, w.end)
		}
		if !closing {
			lastOpen = id
		}
		id = w.older
	}
	t.fire(shown, fire)
	if closing {
		t.close(s, lastOpen, clock)
	}
	return pending
}

func (t *Table) fire(shown int64, fire func(Firing)) {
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

// close removes the closed windows behind the window newer, or in all of s if that is 0.
func (t *Table) close(s *Series, newer uint32, clock int64) {
	for id := *t.link(s, newer); id != 0; {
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
