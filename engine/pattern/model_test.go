package pattern_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"weir/engine/expr"
	"weir/engine/rule"
)

// model is the matching rules of docs/patterns.md, taken literally: it lists every assignment
// of readings to steps and checks each against the rules.
type model struct {
	program *rule.Program
	// sequence is the readings before clock, in order.
	sequence []event
	values   [][]expr.Value
	clock    int64
}

// pick gives the reading at a place to a step. The place just past the sequence stands for a
// reading yet to come, which fits its step and nothing else.
type pick struct{ place, step int }

type assignment []pick

func (a assignment) of(step int) (places []int) {
	for _, p := range a {
		if p.step == step {
			places = append(places, p.place)
		}
	}
	return places
}

func (a assignment) last() pick { return a[len(a)-1] }

func newModel(p *rule.Program, arrived []event, clock int64) *model {
	m := &model{program: p, clock: clock}
	m.sequence = slices.DeleteFunc(slices.Clone(arrived), func(e event) bool { return e.Time >= clock })
	slices.SortStableFunc(m.sequence, func(a, b event) int { return cmp.Compare(a.Time, b.Time) })
	for _, e := range m.sequence {
		m.values = append(m.values, e.values(p))
	}
	return m
}

func (m *model) holds(e *expr.Expr, a assignment, place int) bool {
	if e == nil || place >= len(m.sequence) {
		return false
	}
	env := expr.Env{Values: m.values[place], Steps: make([][]expr.Value, len(m.program.Steps))}
	for _, p := range a {
		if p.place < place {
			env.Steps[p.step], env.Prev = m.values[p.place], m.values[p.place]
		}
	}
	return e.True(&env)
}

func (m *model) fits(step int, a assignment, place int) bool {
	s := m.program.Steps[step]
	return place < len(m.sequence) &&
		(len(s.From) == 0 || s.From[0].Text == m.sequence[place].Topic) &&
		(s.Where == nil || m.holds(s.Where, a, place))
}

// satisfied reports whether the steps before end have taken enough.
func (m *model) satisfied(a assignment, end int) bool {
	for i, s := range m.program.Steps[:end] {
		if !s.Not && len(a.of(i)) < s.Min {
			return false
		}
	}
	return true
}

func (m *model) deadline(a assignment) int64 {
	return m.sequence[a[0].place].Time + int64(m.program.Settings.Within)
}

// allows checks the counts, gap and until for one more pick.
func (m *model) allows(a assignment, p pick) bool {
	s, own := m.program.Steps[p.step], a.of(p.step)
	if s.Not || len(own) == s.Max || !m.satisfied(a, p.step) || p.place < len(m.sequence) && !m.fits(p.step, a, p.place) {
		return false
	}
	for place := append(own, p.place)[0]; place <= p.place; place++ {
		if m.holds(s.Until, a, place) {
			return false
		}
	}
	if len(a) == 0 {
		return true
	}
	gap := s.Follows
	if len(own) > 0 {
		gap = s.Repeats
	}
	for place := a.last().place + 1; place < p.place; place++ {
		if gap == rule.Next || gap == rule.Eventually && m.fits(p.step, a, place) {
			return false
		}
	}
	return p.place == len(m.sequence) || m.sequence[p.place].Time < m.deadline(a)
}

// void checks the not-steps. exempt is the place of the reading that finishes the match, or -1.
func (m *model) void(a assignment, exempt int) bool {
	for i, s := range m.program.Steps {
		if !s.Not || len(a.of(i-1)) == 0 {
			continue
		}
		before, after := a.of(i-1), append(a.of(i+1), len(m.sequence)-1)
		if s.Follows == rule.Next {
			if m.satisfied(a, i) && m.fits(i, a, before[len(before)-1]+1) {
				return true
			}
			continue
		}
		for place := before[0] + 1; place <= after[0] && place < len(m.sequence); place++ {
			if place != exempt && m.sequence[place].Time < m.deadline(a) && m.fits(i, a, place) {
				return true
			}
		}
	}
	return false
}

// explore returns the finished candidates that extend a, and whether one may yet finish.
func (m *model) explore(a assignment) (finished []assignment, open bool) {
	steps := m.program.Steps
	expired := m.deadline(a) < m.clock
	if a.last().place == len(m.sequence) {
		return nil, !expired && !m.void(a, -1)
	}
	if m.satisfied(a, len(steps)) {
		waits := steps[len(steps)-1].Not
		if !waits && !m.void(a, a.last().place) || waits && expired && !m.void(a, -1) {
			finished = append(finished, a)
		}
		open = waits && !expired && !m.void(a, -1)
	}
	for place := a.last().place + 1; place <= len(m.sequence); place++ {
		for step := a.last().step; step < len(steps); step++ {
			if p := (pick{place, step}); m.allows(a, p) {
				more, stillOpen := m.explore(append(slices.Clip(a), p))
				finished, open = append(finished, more...), open || stillOpen
			}
		}
	}
	return finished, open
}

func (m *model) rank(a, b assignment) int {
	byFinish := a.last().place - b.last().place
	if m.program.Steps[len(m.program.Steps)-1].Not {
		byFinish = 0
	}
	return cmp.Or(byFinish, len(b)-len(a),
		slices.CompareFunc(a, b, func(p, q pick) int { return p.place - q.place }),
		slices.CompareFunc(a, b, func(p, q pick) int { return p.step - q.step }))
}

// alerts returns those that must have gone out by the model's clock.
func (m *model) alerts() (alerts []alert) {
	for start := 0; start < len(m.sequence); start++ {
		var finished []assignment
		open := false
		for step := range m.program.Steps {
			if p := (pick{start, step}); m.allows(nil, p) {
				more, stillOpen := m.explore(assignment{p})
				finished, open = append(finished, more...), open || stillOpen
			}
		}
		if m.program.AfterMatch != rule.NoSkip {
			if len(finished) == 0 && open {
				break
			}
			slices.SortFunc(finished, m.rank)
			finished = finished[:min(len(finished), 1)]
		}
		for _, a := range finished {
			alerts = append(alerts, m.alert(a))
			if m.program.AfterMatch == rule.SkipPastLast {
				start = a.last().place
			}
		}
	}
	return alerts
}

func (m *model) alert(a assignment) alert {
	var steps []string
	for i, s := range m.program.Steps {
		var numbers []string
		for _, place := range a.of(i) {
			numbers = append(numbers, fmt.Sprint(m.sequence[place].N))
		}
		if len(numbers) > 0 {
			steps = append(steps, fmt.Sprintf("%q:[%s]", s.Name, strings.Join(numbers, ",")))
		}
	}
	return alert{
		Start: m.sequence[a[0].place].Time, End: m.sequence[a.last().place].Time,
		Count: int64(len(a)), Events: "{" + strings.Join(steps, ",") + "}",
	}
}
