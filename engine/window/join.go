package window

import (
	"math"

	"weir/engine/expr"
	"weir/engine/rule"
)

// Arrival is a reading on its way into a key's windows.
type Arrival struct {
	Env  *expr.Env
	Time int64
	// Clock is the key's clock before this reading.
	Clock int64
	// Settings are those for any window that the reading opens; if nil it opens none.
	Settings *rule.Settings
}

// Prepare evaluates the aggregates' arguments for the next Join. It returns the first that has a
// value, or NaN if the reading would add nothing to any aggregate.
func (t *Table) Prepare(env *expr.Env) float64 {
	first := math.NaN()
	for i, aggregate := range t.program.Aggregates {
		v := argument(aggregate, env)
		t.arguments[i] = v
		if math.IsNaN(first) {
			first = v
		}
	}
	return first
}

// Unusable returns the argument of an aggregate to which the prepared reading adds nothing
// because it has text in place of a number, or nil.
func (t *Table) Unusable(env *expr.Env) *expr.Expr {
	for i, v := range t.arguments {
		if math.IsNaN(v) && t.program.Aggregates[i].Arg.StumblesOnText(env) {
			return t.program.Aggregates[i].Arg
		}
	}
	return nil
}

func argument(aggregate expr.Aggregate, env *expr.Env) float64 {
	if aggregate.Func == expr.Count {
		if aggregate.Arg == nil || aggregate.Arg.Eval(env).Kind != expr.None {
			return 1
		}
	} else if v, ok := aggregate.Arg.Number(env); ok {
		return v
	}
	return math.NaN()
}

// Join adds the prepared reading to every window of s that contains it and has not closed,
// and reports whether there was one.
func (t *Table) Join(s *Series, a *Arrival) bool {
	if t.program.Slide > 0 {
		return t.joinSliding(s, a)
	}
	newer, id := uint32(0), s.newest
	for id != 0 && t.windows.At(id).start > a.Time {
		newer, id = id, t.windows.At(id).older
	}
	if id == 0 || t.windows.At(id).end <= a.Time {
		if id = t.openTumbling(s, newer, id, a); id == 0 {
			return false
		}
	}
	t.add(id, t.windows.At(id), a)
	return true
}

// openTumbling opens the window for a reading that falls between two, either of which may be 0.
// Its place follows from its neighbours', so that a change of size leaves no gap and no overlap.
func (t *Table) openTumbling(s *Series, newer, older uint32, a *Arrival) uint32 {
	settings, origin, floor := a.Settings, int64(0), s.floor
	if settings == nil {
		return 0
	}
	if older != 0 {
		w := t.windows.At(older)
		floor = w.end
		// A key that comes back after a silence returns to multiples of the size.
		if w.changed || a.Time-w.end < int64(settings.Window) {
			origin = w.end
		}
	}
	if newer != 0 {
		w := t.windows.At(newer)
		settings, origin = t.terms.settings(w.terms), w.start
	}
	start := origin + floorTo(a.Time-origin, int64(settings.Window))
	end := start + int64(settings.Window)
	if a.Time < floor || t.closed(end, a.Clock) {
		return 0
	}
	return t.insert(s, newer, window{start: max(start, floor), end: end, terms: t.terms.of(settings)})
}

// joinSliding walks the starts that could contain the reading, newest first. A missing window takes
// the settings of the next later one, so new settings begin after the last start that was open.
func (t *Table) joinSliding(s *Series, a *Arrival) (joined bool) {
	slide, settings := int64(t.program.Slide), a.Settings
	newer, id := uint32(0), s.newest
	for start := floorTo(a.Time, slide); ; {
		if id != 0 && t.windows.At(id).start >= start {
			w := t.windows.At(id)
			if w.start == start {
				start -= slide
				if a.Time < w.end {
					t.add(id, w, a)
					joined = true
				}
			}
			if settings != nil {
				settings = t.terms.settings(w.terms)
			}
			newer, id = id, w.older
			continue
		}
		switch {
		case settings != nil && t.admits(s, start, start+int64(settings.Window), a):
			id = t.insert(s, newer, window{start: start, end: start + int64(settings.Window), terms: t.terms.of(settings)})
		case id != 0:
			start = t.windows.At(id).start
		default:
			return joined
		}
	}
}

func (t *Table) admits(s *Series, start, end int64, a *Arrival) bool {
	return start >= s.floor && a.Time < end && !t.closed(end, a.Clock)
}

func (t *Table) closed(end, clock int64) bool {
	return clock >= end+int64(t.program.AllowedLateness)
}

func (t *Table) add(id uint32, w *window, a *Arrival) {
	w.count++
	w.changed = true
	if len(t.program.Params) > 0 {
		a.Env.Params = t.terms.settings(w.terms).Params
		t.Prepare(a.Env)
	}
	for i, v := range t.arguments {
		if !math.IsNaN(v) {
			t.accumulator(id, i).add(t.program.Aggregates[i].Func, v, a.Time)
		}
	}
}

// floorTo rounds v down to a multiple of step.
func floorTo(v, step int64) int64 {
	rest := v % step
	if rest < 0 {
		rest += step
	}
	return v - rest
}
