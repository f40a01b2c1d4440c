package pattern

// Next returns the least clock at which Advance has something to do, or math.MaxInt64.
func (m *Matcher) Next(k *Key, c *Context) int64 {
	if k.state == nil {
		return never
	}
	return addCapped(min(k.waitingSince, addCapped(k.loggedSince, int64(c.Within))), 1)
}

// addCapped adds a duration to a time, stopping at never.
func addCapped(time, duration int64) int64 {
	if time > never-duration {
		return never
	}
	return time + duration
}

// Advance acts on the readings and deadlines before clock, in order of time, and emits the
// matches that they settle. A clock of math.MaxInt64 ends the input.
func (m *Matcher) Advance(k *Key, c *Context, clock int64) {
	if k.state != nil && clock >= m.Next(k, c) {
		m.advance(k, c, clock)
	}
}

func (m *Matcher) advance(k *Key, c *Context, clock int64) {
	s := k.state
	k.dirty = true
	defer m.close(k)
	m.rebuildLive(s, c)
	for {
		m.settle(s, c)
		if s.empty() {
			return
		}
		waiting, start := s.oldestTimes()
		deadline := addCapped(start, int64(c.Within))
		due := min(waiting, deadline)
		if due >= clock && clock != never {
			if !m.waitingFull(s) {
				return
			}
			c.Overflow(tooManyWaiting)
		}
		elapsed := k.release(due)
		if s.log.len() > 0 && deadline <= waiting {
			m.expire(s, c)
		} else {
			m.admit(s, c, elapsed)
		}
	}
}

// admit matches the oldest waiting reading. One that affected no attempt cannot affect a search
// over the log either, and is not kept.
func (m *Matcher) admit(s *state, c *Context, elapsed int64) {
	r := &m.admitted
	*r = s.waiting.pop()
	s.alertBudget.earn(elapsed)
	m.observe(s, c, r, s.log.end(), elapsed)
	if m.pass.shed {
		c.Overflow(tooManyAttempts)
	}
	if !m.pass.took && !m.pass.changed {
		s.forget(r)
		return
	}
	s.log.push(r)
	if s.live.mode == keepAll {
		m.emitEach(s, c, m.pass.finished)
	}
	if m.logFull(s) {
		m.thinLog(s, c)
	}
}

// observe shows the live search a reading, and notes on both what it did.
func (m *Matcher) observe(s *state, c *Context, r *reading, position, elapsed int64) {
	p := &m.pass
	p.feed(&s.live, c.Lists, r, position, elapsed, s.nextStart)
	r.starts, r.blocks, r.links = p.started, p.blocked, p.links
	if p.started {
		s.nextStart++
	}
	if s.live.mode == shareStarts {
		for i := range p.finished {
			s.live.budget.spend(s.matched.add(&p.finished[i].starts, s.live.oldestStart))
		}
	}
	s.unsettled = s.unsettled || p.changed || p.shed || len(p.finished) > 0
}

// rebuildLive recovers the live search from the log, if need be. No deadline applies, because the log
// holds no start that has expired, and nothing is emitted, because that was done the first time.
func (m *Matcher) rebuildLive(s *state, c *Context) {
	if !s.needsRebuild {
		return
	}
	s.needsRebuild, s.unsettled = false, true
	s.live.reset()
	s.live.oldestStart, s.matched, s.log.bytes = s.nextStart, starts{}, 0
	for position := s.log.head; position < s.log.end(); position++ {
		r := s.log.at(position)
		m.observe(s, c, r, position, r.time-s.log.at(max(position-1, s.log.head)).time)
		s.log.bytes += r.size()
	}
	s.dropBefore(s.live.oldestStart)
}
