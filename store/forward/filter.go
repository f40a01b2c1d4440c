package forward

import (
	"slices"

	"weir/store/state"
)

// filter is a Route's choice of records.
type filter struct {
	leastRank int
	rules     map[string]bool
}

func (r Route) filter(kind state.Kind) filter {
	var f filter
	if kind == state.Alert && len(r.Severity) > 0 {
		f.leastRank = rank(slices.MinFunc(r.Severity, func(a, b string) int { return rank(a) - rank(b) }))
	}
	if len(r.Rules) > 0 {
		f.rules = map[string]bool{}
		for _, id := range r.Rules {
			f.rules[id] = true
		}
	}
	return f
}

func (f filter) passes(e *state.Entry) bool {
	return (f.rules == nil || f.rules[string(e.Rule)]) && (f.leastRank == 0 || rank(string(e.Severity)) >= f.leastRank)
}

// rank orders the severities, and is -1 for any other word.
func rank(severity string) int {
	return slices.Index([]string{"info", "warning", "critical"}, severity)
}
