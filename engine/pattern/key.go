package pattern

import (
	"math"
	"slices"

	"weir/engine/expr"
	"weir/engine/rule"
)

// Key is the state of one key. The zero value is ready to use.
type Key struct {
	// state is nil while the key holds nothing.
	state *state
	// oldestWaiting and oldestStart (times, or never) and size are copied from state. Most readings
	// leave nothing to do, and that is found out here without a cache miss.
	oldestWaiting, oldestStart int64
	size                       int
	// released is Released with its sign bit flipped, so that zero means the least time.
	released int64
	dirty    bool
}

// state is the part of a key that exists only while it holds readings.
type state struct {
	waiting waitingRoom
	// log begins with the oldest start that is not settled, whose number is live.floor.
	log  readingLog
	live search
	// matched are the starts that have a match and wait for older ones. Not used under no_skip.
	matched starts
	// nextStart and nextArrival are the next numbers to give out.
	nextStart, nextArrival int64
	// alerting bounds the work of building alerts, as live.budget bounds the work of matching.
	alerting budget
	// unbuilt says that live has yet to be rebuilt from the log.
	unbuilt bool
	// unsettled says that the oldest start may have matched or failed.
	unsettled bool

	// savedTo is the position before which the log's records are current.
	savedTo int64
	// dropped are the readings that are gone but still have a record.
	dropped []place
	// restoring is how many records of the log Restore has yet to see.
	restoring uint64
}

// Released returns the time of the newest reading or deadline that has been acted on.
// An older reading is late.
func (k *Key) Released() int64 { return k.released ^ math.MinInt64 }

// release moves Released up to time, and returns by how much.
func (k *Key) release(time int64) int64 {
	before := k.Released()
	k.released = max(time, before) ^ math.MinInt64
	return max(time-before, 0)
}

// Empty reports whether the key has no waiting reading and no partial match.
func (k *Key) Empty() bool { return k.state == nil || k.state.empty() }

func (s *state) empty() bool { return len(s.waiting.heap) == 0 && s.log.len() == 0 }

// NewestWaiting returns the time of the newest reading that has yet to be matched, if there is one.
func (k *Key) NewestWaiting() (newest int64, found bool) {
	if k.state == nil {
		return 0, false
	}
	for i := range k.state.waiting.heap {
		newest = max(newest, k.state.waiting.heap[i].time)
	}
	return newest, len(k.state.waiting.heap) > 0
}

// Size estimates the bytes that the key holds.
func (k *Key) Size() int { return k.size }

func (s *state) size() int {
	if s.empty() {
		return 0
	}
	return stateSize + s.waiting.bytes + s.log.bytes + s.live.size*attemptSize
}

// Add takes a reading that is not older than Released, and copies what it needs.
// Nothing is matched until Advance passes the reading's time.
func (m *Matcher) Add(k *Key, c *Context, time int64, topic string, values []expr.Value, payload []byte) {
	m.env.Values, m.env.Params, m.env.Lists = values, c.Params, c.Lists
	found := m.mark(&m.env, topic)
	if found == 0 && !m.adjacent {
		return
	}
	s := m.open(k)
	r := reading{place: place{time, s.nextArrival}, marks: found}
	s.nextArrival++
	if found&m.takers != 0 {
		r.payload = slices.Clone(payload)
	}
	if found != 0 {
		r.details = m.copyDetails(&m.env)
	}
	s.waiting.push(&r)
	k.oldestWaiting, k.size, k.dirty = min(k.oldestWaiting, time), s.size(), true
	if m.crowded(s) {
		k.oldestWaiting = math.MinInt64
	}
}

// Next returns the least clock at which Advance has something to do, or math.MaxInt64.
func (m *Matcher) Next(k *Key, c *Context) int64 {
	if k.state == nil {
		return never
	}
	return later(min(k.oldestWaiting, later(k.oldestStart, int64(c.Within))), 1)
}

// later adds a duration to a time, stopping at never.
func later(time, duration int64) int64 {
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
	m.build(s, c)
	for {
		m.settle(s, c)
		if s.empty() {
			return
		}
		waiting, start := s.oldestTimes()
		deadline := later(start, int64(c.Within))
		due := min(waiting, deadline)
		if due >= clock && clock != never {
			if !m.crowded(s) {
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

func (s *state) oldestTimes() (waiting, start int64) {
	waiting, start = never, never
	if len(s.waiting.heap) > 0 {
		waiting = s.waiting.heap[0].time
	}
	if s.log.len() > 0 {
		start = s.log.at(s.log.head).time
	}
	return waiting, start
}

// admit matches the oldest waiting reading. One that affected no attempt cannot affect a search
// over the log either, and is not kept.
func (m *Matcher) admit(s *state, c *Context, elapsed int64) {
	r := &m.admitted
	*r = s.waiting.pop()
	s.alerting.earn(elapsed)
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
	if m.overfull(s) {
		m.thin(s, c)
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
			s.live.budget.spend(s.matched.add(&p.finished[i].starts, s.live.floor))
		}
	}
	s.unsettled = s.unsettled || p.changed || p.shed || len(p.finished) > 0
}

// build recovers the live search from the log, if need be. No deadline applies, because the log
// holds no start that has expired, and nothing is emitted, because that was done the first time.
func (m *Matcher) build(s *state, c *Context) {
	if !s.unbuilt {
		return
	}
	s.unbuilt, s.unsettled = false, true
	s.live.reset()
	s.live.floor, s.matched, s.log.bytes = s.nextStart, starts{}, 0
	for position := s.log.head; position < s.log.end(); position++ {
		r := s.log.at(position)
		m.observe(s, c, r, position, r.time-s.log.at(max(position-1, s.log.head)).time)
		s.log.bytes += r.size()
	}
	s.dropBefore(s.live.floor)
}

// open returns the key's state, reusing one that another key has finished with.
func (m *Matcher) open(k *Key) *state {
	if k.state != nil {
		return k.state
	}
	k.oldestWaiting, k.oldestStart = never, never
	if n := len(m.spare) - 1; n >= 0 {
		k.state, m.spare[n], m.spare = m.spare[n], nil, m.spare[:n]
		return k.state
	}
	k.state = newState(len(m.gates))
	if m.program.AfterMatch == rule.NoSkip {
		k.state.live.mode = keepAll
	}
	return k.state
}

// newState allocates a state together with room for a short pattern's usual contents. With many
// keys the time goes on cache misses, and one block has fewer than seven pieces would.
func newState(gates int) *state {
	block := new(struct {
		waiting [1]reading
		state
		queues   [3]queue
		attempts [3][1]attempt
		log      [4]reading
	})
	s := &block.state
	s.waiting.heap, s.log.items = block.waiting[:0], block.log[:0]
	for i := range block.queues {
		block.queues[i].attempts = block.attempts[i][:0]
	}
	s.live.queues = slices.Grow(block.queues[:0], gates)[:gates]
	return s
}

// close brings the key's summary up to date, and takes its state away once that is of no use.
func (m *Matcher) close(k *Key) {
	const maxSpare = 64
	s := k.state
	k.oldestWaiting, k.oldestStart = s.oldestTimes()
	k.size = s.size()
	if !s.empty() || len(s.dropped) > 0 {
		return
	}
	k.state = nil
	if len(m.spare) < maxSpare && s.live.budget.debt == 0 && s.log.unmarked == nil {
		s.alerting, s.live.exploded = budget{}, 0
		m.spare = append(m.spare, s)
	}
}
