package pattern

import (
	"slices"

	"weir/engine/rule"
)

// state is the part of a key that exists only while it holds readings.
type state struct {
	waiting waitingRoom
	// log begins with the oldest start that is not settled, whose number is live.oldestStart.
	log  readingLog
	live search
	// matched are the starts that have a match and wait for older ones. Not used under no_skip.
	matched starts
	// nextStart and nextArrival are the next numbers to give out.
	nextStart, nextArrival int64
	// alertBudget bounds the work of building alerts, as live.budget bounds the work of matching.
	alertBudget budget
	// needsRebuild says that live has yet to be rebuilt from the log.
	needsRebuild bool
	// unsettled says that the oldest start may have matched or failed.
	unsettled bool

	// savedTo is the position before which the log's records are current.
	savedTo int64
	// dropped are the readings that are gone but still have a record.
	dropped []order
	// restoring is how many records of the log Restore has yet to see.
	restoring uint64
}

func (s *state) empty() bool { return len(s.waiting.heap) == 0 && s.log.len() == 0 }

func (s *state) size() int {
	if s.empty() {
		return 0
	}
	return stateSize + s.waiting.bytes + s.log.bytes + s.live.size*attemptSize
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

// dropBefore cuts the log so that it begins with the first start numbered start or more.
func (s *state) dropBefore(start int64) {
	for s.log.len() > 0 && (s.live.oldestStart < start || !s.log.at(s.log.head).starts) {
		s.dropOldest()
	}
}

// dropThrough cuts the log so that it begins with the first start after position.
func (s *state) dropThrough(position int64) {
	for s.log.head <= position {
		s.dropOldest()
	}
	s.dropBefore(s.live.oldestStart)
}

func (s *state) dropOldest() {
	r := s.log.at(s.log.head)
	if r.starts {
		s.live.oldestStart++
	}
	s.forget(r)
	s.log.pop()
}

// forget notes that a reading's record, if it has one, is to be deleted.
func (s *state) forget(r *reading) {
	if r.stored {
		s.dropped = append(s.dropped, r.order)
	}
}

// open returns the key's state, reusing one that another key has finished with.
func (m *Matcher) open(k *Key) *state {
	if k.state != nil {
		return k.state
	}
	k.waitingSince, k.loggedSince = never, never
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
	k.waitingSince, k.loggedSince = s.oldestTimes()
	k.size = s.size()
	if !s.empty() || len(s.dropped) > 0 {
		return
	}
	k.state = nil
	if len(m.spare) < maxSpare && s.live.budget.debt == 0 && s.log.unmarked == nil {
		s.alertBudget, s.live.throttledBefore = budget{}, 0
		m.spare = append(m.spare, s)
	}
}
