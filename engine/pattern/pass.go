package pattern

import (
	"weir/engine/expr"
	"weir/engine/rule"
)

// pass shows one reading to the attempts of a search. Its results hold until the next reading.
type pass struct {
	plan        *plan
	maxAttempts int

	search   *search
	reading  *reading
	position int64
	env      expr.Env
	// moves are held back until every gate has seen the reading, which must not be taken twice.
	moves   []move
	encoded []byte

	outcome
	// finished are the matches that end at this reading.
	finished []attempt
}

// outcome is what a reading did.
type outcome struct {
	work    int64
	links   int32 // made for trails
	took    bool  // an attempt took the reading
	started bool  // a match can begin with it
	changed bool  // an attempt left its gate
	blocked bool  // a not-step or an until held
	shed    bool  // attempts were given up to stay within the limits
}

type move struct {
	gate    int
	attempt attempt
}

// feed shows s the reading r, which came elapsed nanoseconds after the one before. If start is
// not none, matches may begin here under that number.
func (p *pass) feed(s *search, lists expr.Lists, r *reading, position, elapsed, start int64) {
	p.search, p.reading, p.position = s, r, position
	p.outcome, p.moves, p.finished = outcome{}, emptied(p.moves), emptied(p.finished)
	if r.details != nil {
		p.env.Values, p.env.Params, p.env.Lists = r.details.values, r.details.params, lists
	}
	for i := len(s.queues) - 1; i >= 0; i-- {
		if g := &p.plan.gates[i]; len(s.queues[i].attempts) > 0 && (g.seesEveryReading || r.marks&g.affectedBy != 0) {
			p.visit(i)
		}
	}
	if start != none {
		p.begin(start)
	}
	for i := range p.moves {
		s.add(p.moves[i].gate, &p.moves[i].attempt)
	}
	p.limit(elapsed, start)
}

// limit sheds attempts down to the cap and, once the reserve of work is gone, down to as many
// as the next reading can pay for.
func (p *pass) limit(elapsed, start int64) {
	s := p.search
	p.work = s.budget.recent
	if s.mode == keepAll && s.size > p.maxAttempts {
		s.throttledBefore = start + 1
	}
	room, throttled := int64(p.maxAttempts), s.oldestStart < s.throttledBefore
	if throttled {
		elapsed = 0
	}
	if earned := s.budget.earn(elapsed); p.work > earned && (throttled || s.budget.overdrawn()) {
		room = min(room, int64(s.size)*earned/p.work)
	}
	for int64(s.size) > room && s.shed() {
		p.shed = true
	}
	for i := range s.queues {
		if q := &s.queues[i]; cap(q.attempts) > 8 {
			q.attempts, q.distinct = shrink(q.attempts), min(q.distinct, len(q.attempts))
		}
	}
}

func (p *pass) visit(gate int) {
	s, g := p.search, &p.plan.gates[gate]
	q := &s.queues[gate]
	s.budget.spend(int64(len(q.attempts)))
	kept := 0
	for i := range q.attempts {
		a := &q.attempts[i]
		if a.starts.allBefore(s.oldestStart) {
			continue
		}
		stays := p.offer(g, a)
		if !stays || g.watchesOne {
			p.changed = true
			if stays {
				p.moves = append(p.moves, move{gate + 1, *a})
			}
			continue
		}
		if kept != i {
			q.attempts[kept] = *a
		}
		kept++
	}
	s.truncate(q, kept)
}

// offer lets an attempt take the reading if it can, and reports whether it also goes on waiting.
func (p *pass) offer(g *gate, a *attempt) (stays bool) {
	vetoed := g.notStep != none && p.holds(p.plan.steps[g.notStep].where, a)
	p.blocked = p.blocked || vetoed
	if g.step == none {
		return !vetoed
	}
	st := &p.plan.steps[g.step]
	fits := p.holds(st.where, a)
	stopped := (fits || g.repeat) && p.holds(st.until, a)
	p.blocked = p.blocked || stopped
	if fits && !stopped && (!vetoed || !g.watchesOne) {
		p.take(a, g.step, vetoed)
	}
	if vetoed || stopped && g.repeat {
		return false
	}
	return g.gap == rule.Any || g.gap == rule.Eventually && !fits
}

func (p *pass) begin(start int64) {
	fresh := attempt{starts: oneStart(start)}
	for _, i := range p.plan.firstSteps {
		if st := &p.plan.steps[i]; p.holds(st.where, &fresh) && !p.holds(st.until, &fresh) {
			p.started = true
			p.take(&fresh, i, false)
		}
	}
}

func (p *pass) holds(c condition, a *attempt) bool {
	return p.reading.marks&c.mark != 0 && (c.lookBack == nil || p.evaluate(c, a))
}

func (p *pass) evaluate(c condition, a *attempt) bool {
	p.env.Lookups = p.reading.details.lookups[c.firstLookup:]
	p.env.Steps, p.env.Prev = nil, nil
	if a.earlier != nil {
		p.env.Steps, p.env.Prev = a.earlier.steps, a.earlier.prev
	}
	return c.lookBack.True(&p.env)
}

// take gives the reading to a step, and sends the attempt on to every gate that this opens.
// A reading that a not-step vetoed can still finish a match, but leads no further.
func (p *pass) take(a *attempt, index int, vetoed bool) {
	st := &p.plan.steps[index]
	p.took = true
	next := attempt{starts: a.starts.share()}
	if p.search.mode != shareStarts {
		next.trail = a.trail.then(p.position, index)
		p.links++
	}
	taken := a.taken + 1
	if st.finishes && taken >= st.Min {
		p.finished = append(p.finished, next)
	}
	if vetoed {
		return
	}
	if p.plan.looksBack {
		next.earlier = p.remember(a.earlier, index)
	}
	if st.Max < 0 {
		p.send(st.repeatGate, min(taken, max(st.Min-1, 0)), &next)
	} else if taken < st.Max {
		p.send(st.repeatGate, taken, &next)
	}
	if taken >= st.Min {
		for _, gate := range st.nextGates {
			p.send(gate, 0, &next)
		}
	}
}

// remember returns what an attempt can look back at once a step has taken the reading.
func (p *pass) remember(old *earlier, step int) *earlier {
	e := &earlier{prev: p.reading.values()}
	if old != nil {
		e.steps = old.steps
	}
	if p.plan.steps[step].lookedBackAt {
		steps := make([][]expr.Value, len(p.plan.steps))
		copy(steps, e.steps)
		steps[step], e.steps = e.prev, steps
	}
	return e
}

func (p *pass) send(gate, taken int, a *attempt) {
	a.future = future{taken: taken}
	if refs := p.plan.gates[gate].refs; len(refs) > 0 && p.search.mode != keepAll {
		p.encoded = p.encoded[:0]
		for _, ref := range refs {
			values := a.earlier.prev
			if ref.Step != expr.Prev {
				values = a.earlier.steps[ref.Step]
			}
			p.encoded = values[ref.Slot].AppendRecord(p.encoded)
		}
		a.values = string(p.encoded)
		p.search.budget.spend(workPerAttempt)
	}
	p.moves = append(p.moves, move{gate, *a})
}
