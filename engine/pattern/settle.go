package pattern

import (
	"cmp"
	"slices"

	"weir/engine/expr"
	"weir/engine/rule"
)

// settle emits and discards starts, oldest first, until the oldest is one that is still open.
func (m *Matcher) settle(s *state, c *Context) {
	if !s.unsettled {
		return
	}
	s.unsettled = false
	for s.log.len() > 0 {
		matched := s.matched.first(s.live.oldestStart)
		if matched == s.live.oldestStart {
			m.emitOldest(s, c)
			continue
		}
		open := s.live.oldest()
		if open == s.live.oldestStart {
			return
		}
		s.dropBefore(min(open, matched))
	}
	s.live.reset()
	s.matched = starts{}
}

// expire ends the oldest start at its deadline, which is when a final not-step is satisfied.
func (m *Matcher) expire(s *state, c *Context) {
	s.unsettled = true
	oldestStart := s.live.oldestStart
	if m.finalGate != none && s.live.oldestIn(&s.live.queues[m.finalGate]) == oldestStart {
		if s.live.mode == shareStarts {
			m.emitOldest(s, c)
			return
		}
		waiting := s.live.queues[m.finalGate].attempts
		s.live.budget.spend(int64(len(waiting)))
		var due []attempt
		for i := range waiting {
			if waiting[i].starts.first(oldestStart) == oldestStart {
				due = append(due, waiting[i])
			}
		}
		m.emitEach(s, c, due)
	}
	s.dropBefore(oldestStart + 1)
}

// emitEach emits matches under no_skip.
func (m *Matcher) emitEach(s *state, c *Context, matches []attempt) {
	slices.SortStableFunc(matches, func(a, b attempt) int {
		return cmp.Compare(a.starts.newest.from, b.starts.newest.from)
	})
	for i := range matches {
		if s.alertBudget.overdrawn() {
			c.Overflow(tooManyAlerts)
			return
		}
		m.path.layOut(matches[i].trail, &s.log)
		s.alertBudget.spend(workPerAlert + int64(matches[i].trail.length))
		m.emit(s, c)
	}
}

// emitOldest emits the best match of the oldest start, and discards what the skip rule says to.
func (m *Matcher) emitOldest(s *state, c *Context) {
	// Searches for matches that cannot overlap read the log once between them, and need no bound.
	overlapping := m.program.AfterMatch == rule.SkipToNext || m.finalGate != none
	if overlapping && s.alertBudget.overdrawn() {
		c.Overflow(tooManyAlerts)
		s.dropBefore(s.live.oldestStart + 1)
		return
	}
	best := m.findBest(s, c)
	if best == nil {
		if s.alertBudget.overdrawn() { // searches that fail do overlap
			c.Overflow(tooManyAttempts)
			s.matched = starts{}
		}
		s.dropBefore(s.live.oldestStart + 1)
		return
	}
	m.path.layOut(best, &s.log)
	for {
		m.emit(s, c)
		if m.program.AfterMatch == rule.SkipPastLast {
			s.dropThrough(m.path.last())
			return
		}
		if !m.reuseForNextStart(s) {
			return
		}
	}
}

// reuseForNextStart discards the oldest start, and turns the path into the best match of the next start
// if that takes no search. It takes none when the first step has no upper bound and the next
// start is its second reading: every match from there is a match from here less one reading.
func (m *Matcher) reuseForNextStart(s *state) bool {
	first, r := &m.steps[0], &m.path.runs[0]
	weight := 1 + s.log.at(s.log.head).standsFor
	s.dropBefore(s.live.oldestStart + 1)
	if m.finalGate != none || first.Min == 0 || first.Max >= 0 || len(r.positions) <= first.Min ||
		s.log.len() == 0 || r.positions[1] != s.log.head {
		return false
	}
	r.positions = r.positions[1:]
	m.path.count -= weight
	return true
}

// findBest returns the best match of the oldest start. It finds none only if a limit is met, or
// if a condition tests an earlier reading against a list that has changed since the start matched.
func (m *Matcher) findBest(s *state, c *Context) *link {
	defer m.retrace.reset()
	finished, shed := m.searchFrom(&s.log, c.Lists, s.log.head, &s.alertBudget)
	if shed {
		c.Overflow(tooManyAttempts)
	}
	if m.finalGate != none {
		finished = m.retrace.queues[m.finalGate].attempts
	}
	return bestOf(finished, &m.retrace.budget)
}

// searchFrom runs m.retrace over the log from one start, up to the first reading that finishes a
// match or else to the end. The caller resets m.retrace.
func (m *Matcher) searchFrom(log *readingLog, lists expr.Lists, position int64, work *budget) (finished []attempt, shed bool) {
	search := &m.retrace
	search.budget = budget{}
	for start, before := int64(0), log.at(position).time; position < log.end(); start = none {
		r := log.at(position)
		m.pass.feed(search, lists, r, position, r.time-before, start)
		work.spend(1 + m.pass.work)
		shed = shed || m.pass.shed
		if len(m.pass.finished) > 0 {
			return m.pass.finished, shed
		}
		position, before = position+1, r.time
		if wanted, seesEveryReading := search.wanted(m.gates); !seesEveryReading {
			var scanned int64
			position, scanned = log.seek(position, wanted)
			work.spend(scanned / readingsScannedPerWork)
		}
	}
	return nil, shed
}

func bestOf(matches []attempt, b *budget) *link {
	var best *link
	for i := range matches {
		if matches[i].trail.beats(best, b) {
			best = matches[i].trail
		}
	}
	return best
}
