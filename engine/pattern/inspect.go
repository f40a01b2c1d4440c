package pattern

import (
	"slices"
	"time"
)

// maxPartials bounds the list in a View.
const maxPartials = 50

// View describes a key for the page.
type View struct {
	// Waiting counts the readings that wait for the key's clock.
	Waiting int `json:"waiting"`
	// Held counts the readings that partial matches depend on.
	Held int `json:"held"`
	// Partials lists the oldest partial matches.
	Partials []Partial `json:"partials"`
}

// Partial is the partial match that has come furthest from one start.
type Partial struct {
	// Step is the step that it waits for, or the final not-step that it waits out.
	Step string `json:"step"`
	// Counts gives the number of readings that each step has taken.
	Counts   map[string]int `json:"counts"`
	Start    time.Time      `json:"start"`
	Deadline time.Time      `json:"deadline"`
}

// Inspect describes the key. It emits nothing, and its work is bounded.
func (m *Matcher) Inspect(k *Key, c *Context) View {
	view := View{Partials: []Partial{}}
	s := k.state
	if s == nil {
		return view
	}
	m.rebuildLive(s, c)
	view.Waiting, view.Held = len(s.waiting.heap), s.log.len()
	var work budget
	for position := s.log.head; position < s.log.end() && len(view.Partials) < maxPartials; position++ {
		if work.debt > workReserve/16 {
			break
		}
		if s.log.at(position).starts {
			if partial, ok := m.inspectStart(&s.log, c, position, &work); ok {
				view.Partials = append(view.Partials, partial)
			}
		}
	}
	return view
}

// inspectStart reports false for a start that has matched or failed.
func (m *Matcher) inspectStart(log *readingLog, c *Context, position int64, work *budget) (Partial, bool) {
	defer m.retrace.reset()
	if finished, _ := m.searchFrom(log, c.Lists, position, work); finished != nil {
		return Partial{}, false
	}
	for i, q := range slices.Backward(m.retrace.queues) {
		if len(q.attempts) == 0 {
			continue
		}
		step := m.gates[i].step
		if step == none {
			step = m.gates[i].notStep
		}
		start := time.Unix(0, log.at(position).time).UTC()
		partial := Partial{m.steps[step].Name, map[string]int{}, start, start.Add(c.Within)}
		m.path.layOut(bestOf(q.attempts, work), log)
		for _, r := range m.path.runs {
			partial.Counts[m.steps[r.step].Name] = len(r.positions)
		}
		return partial, true
	}
	return Partial{}, false
}
