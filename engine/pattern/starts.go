package pattern

import (
	"math"
	"slices"
)

// never is later than every start and every time.
const never = math.MaxInt64

// span is the numbers from from up to, but not including, to.
type span struct {
	from, to int64
}

// starts is a set of starts, which a key numbers in sequence. A flood is one span, and needs no allocation.
// Copy a set with share, so that the copies cannot append over one another.
type starts struct {
	older  []span // ascending, not touching
	newest span
}

func oneStart(n int64) starts { return starts{newest: span{n, n + 1}} }

func (s *starts) share() starts { return starts{slices.Clip(s.older), s.newest} }

// allBefore reports whether the set has no start from least on.
func (s *starts) allBefore(least int64) bool {
	return s.newest.to <= least || s.newest.from == s.newest.to
}

// first returns the first start from least on, or never. It forgets spans below least.
func (s *starts) first(least int64) int64 {
	for len(s.older) > 0 && s.older[0].to <= least {
		s.older = s.older[1:]
	}
	switch {
	case len(s.older) > 0:
		return max(s.older[0].from, least)
	case s.allBefore(least):
		return never
	}
	return max(s.newest.from, least)
}

// add takes in the starts of t, perhaps without those below least, and returns the work done.
func (s *starts) add(t *starts, least int64) int64 {
	from := t.first(least)
	switch {
	case from == never:
		return 0
	case s.first(least) == never:
		*s = t.share()
		return 0
	case from >= s.newest.from:
		for _, next := range t.older {
			s.extend(next)
		}
		s.extend(t.newest)
		return int64(len(t.older))
	case len(s.older) == 0 && len(t.older) == 0 && t.newest.to >= s.newest.from:
		s.newest = span{from, max(s.newest.to, t.newest.to)}
		return 0
	}
	a, b := append(slices.Clip(s.older), s.newest), append(slices.Clip(t.older), t.newest)
	work := int64(len(a) + len(b))
	*s = starts{}
	for len(a)+len(b) > 0 {
		if len(a) == 0 || len(b) > 0 && b[0].from < a[0].from {
			a, b = b, a
		}
		s.extend(a[0])
		a = a[1:]
	}
	return work
}

// extend adds a span that holds nothing wanted below the newest one.
func (s *starts) extend(next span) {
	switch {
	case s.newest.from == s.newest.to:
		s.newest = next
	case next.from <= s.newest.to:
		s.newest.to = max(s.newest.to, next.to)
	default:
		s.older, s.newest = append(s.older, s.newest), next
	}
}
