package pattern

import (
	"slices"

	"weir/engine/expr"
	"weir/engine/rule"
)

// none stands for no step, no gate or no start.
const none = -1

// marks has two bits for each step: the reading fits it, and the reading satisfies its until.
// For a condition that looks at earlier readings, a set bit only means that it may hold.
type marks uint64

func fitMark(step int) marks   { return 1 << step }
func untilMark(step int) marks { return 1 << (rule.MaxSteps + step) }

// plan is a pattern laid out as gates.
type plan struct {
	program *rule.Program
	steps   []step
	// gates are ordered so that an attempt only ever moves to the same gate or a later one.
	gates []gate
	// firstSteps are the steps that can take a match's first reading.
	firstSteps []int
	// finalGate is the gate where a match waits out a final not-step, or none.
	finalGate int
	// takingSteps has the fit marks of the steps that take readings.
	takingSteps marks
	// needsEveryReading says that a reading matters just by lying between two others.
	needsEveryReading bool
	// looksBack says that some condition reads an earlier reading.
	looksBack bool
	// lookups counts the list tests in those conditions.
	lookups int
	// slots are the fields kept with each reading, ascending.
	slots []int
	// messageFields are the parts of the message that name a payload field.
	messageFields []rule.Part
}

type step struct {
	rule.Step
	where, until condition
	// lookedBackAt says that a later condition reads this step's last reading.
	lookedBackAt bool
	// repeatGate is the gate for the step's next reading, or none.
	repeatGate int
	// nextGates are the gates that open once the step has taken its minimum.
	nextGates []int
	// finishes says that the step's minimum completes a match.
	finishes bool
}

// condition is decided by a reading's mark, and then by lookBack if it looks at earlier readings.
type condition struct {
	mark     marks
	lookBack *expr.Expr
	// firstLookup is where the results of its list tests begin, in a reading's details.
	firstLookup int
}

// gate is a place where attempts wait for a reading that one step can take.
type gate struct {
	step    int  // none at the final gate
	repeat  bool // the step has taken a reading already
	gap     rule.Gap
	notStep int // the not-step that is watched here, or none
	// watchesOne says that the not-step watches one reading only. Survivors move on to the following gate.
	watchesOne bool
	// seesEveryReading says that every reading affects the attempts here.
	// Otherwise only one with a mark in affectedBy does.
	seesEveryReading bool
	affectedBy       marks
	// refs are the earlier values on which an attempt's future depends.
	refs []expr.Ref
}

func newPlan(program *rule.Program) plan {
	p := plan{program: program, finalGate: none}
	for i, s := range program.Steps {
		p.steps = append(p.steps, step{
			Step:       s,
			where:      p.newCondition(fitMark(i), s.Where),
			until:      p.newCondition(untilMark(i), s.Until),
			repeatGate: none,
		})
	}
	p.link(p.addGates())
	for _, s := range program.Select {
		p.keepFields(s.Expr)
	}
	slices.Sort(p.slots)
	p.slots = slices.Compact(p.slots)
	for _, part := range program.Message {
		if part.Hole != "" && part.Slot >= 0 {
			p.messageFields = append(p.messageFields, part)
		}
	}
	return p
}

func (p *plan) newCondition(mark marks, e *expr.Expr) condition {
	if e == nil || len(e.Refs()) == 0 {
		return condition{mark: mark}
	}
	p.looksBack = true
	p.keepFields(e)
	for _, ref := range e.Refs() {
		if ref.Step != expr.Prev {
			p.steps[ref.Step].lookedBackAt = true
		}
	}
	c := condition{mark: mark, lookBack: e, firstLookup: p.lookups}
	p.lookups += e.Lookups()
	return c
}

func (p *plan) keepFields(e *expr.Expr) {
	p.slots = append(p.slots, e.Slots()...)
	for _, ref := range e.Refs() {
		p.slots = append(p.slots, ref.Slot)
	}
}

// addGates makes the gates, and returns for each step the one that leads into it.
func (p *plan) addGates() []int {
	entries := make([]int, len(p.steps))
	for i := range p.steps {
		s := &p.steps[i]
		if s.Not {
			if i == len(p.steps)-1 {
				p.finalGate = p.addGate(gate{step: none, gap: rule.Any, notStep: i})
			}
			continue
		}
		p.takingSteps |= fitMark(i)
		if i > 0 {
			entries[i] = p.addEntry(i)
		}
		if s.Max != 1 {
			g := gate{step: i, repeat: true, gap: s.Repeats, notStep: none}
			if i+1 < len(p.steps) && p.steps[i+1].Not && p.steps[i+1].Follows != rule.Next {
				g.notStep = i + 1
			}
			s.repeatGate = p.addGate(g)
		}
	}
	return entries
}

func (p *plan) addEntry(i int) int {
	g := gate{step: i, gap: p.steps[i].Follows, notStep: none}
	before := &p.steps[i-1]
	if !before.Not {
		return p.addGate(g)
	}
	watched := g
	watched.notStep, watched.watchesOne = i-1, before.Follows == rule.Next
	entry := p.addGate(watched)
	if watched.watchesOne {
		p.addGate(g)
	}
	return entry
}

func (p *plan) addGate(g gate) int {
	g.seesEveryReading = g.watchesOne || g.gap == rule.Next
	p.needsEveryReading = p.needsEveryReading || g.seesEveryReading
	if g.notStep != none {
		g.affectedBy = fitMark(g.notStep)
		g.refs = p.steps[g.notStep].refs()
	}
	if g.step != none {
		g.affectedBy |= fitMark(g.step)
		if g.repeat {
			g.affectedBy |= untilMark(g.step)
		}
		g.refs = append(g.refs, p.steps[g.step].refs()...)
		g.refs = append(g.refs, p.refsAcross(g.step)...)
	}
	p.gates = append(p.gates, g)
	return len(p.gates) - 1
}

// refsAcross lists what the steps after i read of the steps before it. What they read of step i
// and of prev will have been replaced by then.
func (p *plan) refsAcross(i int) []expr.Ref {
	var refs []expr.Ref
	for j := i + 1; j < len(p.steps); j++ {
		refs = append(refs, p.steps[j].refs()...)
	}
	return slices.DeleteFunc(refs, func(r expr.Ref) bool { return r.Step == expr.Prev || r.Step >= i })
}

func (s *step) refs() []expr.Ref {
	var refs []expr.Ref
	for e := range s.lookBacks {
		refs = append(refs, e.Refs()...)
	}
	return refs
}

// lookBacks yields those of the step's conditions that read earlier readings.
func (s *step) lookBacks(yield func(*expr.Expr) bool) {
	for _, e := range [...]*expr.Expr{s.where.lookBack, s.until.lookBack} {
		if e != nil && !yield(e) {
			return
		}
	}
}

// link works out where a match can begin, and where it can go from each step.
func (p *plan) link(entries []int) {
	p.firstSteps, _ = p.reachable(0)
	for i := range p.steps {
		s := &p.steps[i]
		following, atEnd := p.reachable(i + 1)
		for _, j := range following {
			s.nextGates = append(s.nextGates, entries[j])
		}
		if atEnd && p.finalGate != none {
			s.nextGates = append(s.nextGates, p.finalGate)
		}
		s.finishes = atEnd && p.finalGate == none
	}
}

// reachable lists the steps from i on that can take the next reading, and says whether all may be skipped.
func (p *plan) reachable(i int) (steps []int, atEnd bool) {
	for ; i < len(p.steps); i++ {
		if p.steps[i].Not {
			continue
		}
		steps = append(steps, i)
		if p.steps[i].Min > 0 {
			return steps, false
		}
	}
	return steps, true
}
