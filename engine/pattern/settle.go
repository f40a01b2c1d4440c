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
		matched := s.matched.first(s.live.floor)
		if matched == s.live.floor {
			m.emitOldest(s, c)
			continue
		}
		open := s.live.oldest()
		if open == s.live.floor {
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
	floor := s.live.floor
	if m.final != none && s.live.oldestIn(&s.live.queues[m.final]) == floor {
		if s.live.mode == shareStarts {
			m.emitOldest(s, c)
			return
		}
		waiting := s.live.queues[m.final].attempts
		s.live.budget.spend(int64(len(waiting)))
		var due []attempt
		for i := range waiting {
			if waiting[i].starts.first(floor) == floor {
				due = append(due, waiting[i])
			}
		}
		m.emitEach(s, c, due)
	}
	s.dropBefore(floor + 1)
}

// emitEach emits matches under no_skip.
func (m *Matcher) emitEach(s *state, c *Context, matches []attempt) {
	slices.SortStableFunc(matches, func(a, b attempt) int {
		return cmp.Compare(a.starts.newest.from, b.starts.newest.from)
	})
	for i := range matches {
		if s.alerting.overdrawn() {
			c.Overflow(tooManyAlerts)
			return
		}
		m.path.lay(matches[i].trail, &s.log)
		s.alerting.spend(workPerAlert + int64(matches[i].trail.length))
		m.emit(s, c)
	}
}

// emitOldest emits the best match of the oldest start, and discards what the skip rule says to.
func (m *Matcher) emitOldest(s *state, c *Context) {
	// Searches for matches that cannot overlap read the log once between them, and need no bound.
	overlapping := m.program.AfterMatch == rule.SkipToNext || m.final != none
	if overlapping && s.alerting.overdrawn() {
		c.Overflow(tooManyAlerts)
		s.dropBefore(s.live.floor + 1)
		return
	}
	best := m.findBest(s, c)
	if best == nil {
		if s.alerting.overdrawn() { // searches that fail do overlap
			c.Overflow(tooManyAttempts)
			s.matched = starts{}
		}
		s.dropBefore(s.live.floor + 1)
		return
	}
	m.path.lay(best, &s.log)
	for {
		m.emit(s, c)
		if m.program.AfterMatch == rule.SkipPastLast {
			s.dropThrough(m.path.last())
			return
		}
		if !m.shorten(s) {
			return
		}
	}
}

// shorten discards the oldest start, and turns the path into the best match of the next start
// if that takes no search. It takes none when the first step has no upper bound and the next
// start is its second reading: every match from there is a match from here less one reading.
func (m *Matcher) shorten(s *state) bool {
	first, r := &m.steps[0], &m.path.runs[0]
	weight := 1 + s.log.at(s.log.head).standsFor
	s.dropBefore(s.live.floor + 1)
	if m.final != none || first.Min == 0 || first.Max >= 0 || len(r.positions) <= first.Min ||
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
	defer m.rebuild.reset()
	finished, shed := m.searchFrom(&s.log, c.Lists, s.log.head, &s.alerting)
	if shed {
		c.Overflow(tooManyAttempts)
	}
	if m.final != none {
		finished = m.rebuild.queues[m.final].attempts
	}
	return bestOf(finished, &m.rebuild.budget)
}

// searchFrom runs m.rebuild over the log from one start, up to the first reading that finishes a
// match or else to the end. The caller resets m.rebuild.
func (m *Matcher) searchFrom(log *readingLog, lists expr.Lists, position int64, work *budget) (finished []attempt, shed bool) {
	search := &m.rebuild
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
		if wanted, eager := search.wanted(m.gates); !eager {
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

// dropBefore cuts the log so that it begins with the first start numbered start or more.
func (s *state) dropBefore(start int64) {
	for s.log.len() > 0 && (s.live.floor < start || !s.log.at(s.log.head).starts) {
		s.dropOldest()
	}
}

// dropThrough cuts the log so that it begins with the first start after position.
func (s *state) dropThrough(position int64) {
	for s.log.head <= position {
		s.dropOldest()
	}
	s.dropBefore(s.live.floor)
}

func (s *state) dropOldest() {
	r := s.log.at(s.log.head)
	if r.starts {
		s.live.floor++
	}
	s.forget(r)
	s.log.pop()
}

// forget notes that a reading's record, if it has one, is to be deleted.
func (s *state) forget(r *reading) {
	if r.stored {
		s.dropped = append(s.dropped, r.place)
	}
}
