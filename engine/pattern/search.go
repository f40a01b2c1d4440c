package pattern

import (
	"weir/engine/expr"
)

// mode says what becomes of two attempts with the same future.
type mode uint8

const (
	shareStarts mode = iota // they become one with the starts of both; no trails are kept
	keepBest                // they have the same start, and the better trail wins
	keepAll                 // both go on, each with its trail
)

// attempt is a partial match that waits at a gate.
type attempt struct {
	future
	earlier *earlier
	starts  starts
	trail   *link
}

// future is equal for attempts at one gate that will fare alike from here on.
type future struct {
	// taken counts the readings of the gate's step so far, as long as the number matters.
	taken int
	// values is the encoded form of the gate's refs.
	values string
}

// earlier holds the readings that an attempt's conditions can look back at. It is never changed.
type earlier struct {
	steps [][]expr.Value
	prev  []expr.Value
}

// queue holds the attempts at one gate, oldest first.
type queue struct {
	attempts []attempt
	// distinct is how many there were when equal ones were last merged.
	distinct int
}

// search is a set of attempts.
type search struct {
	mode   mode
	queues []queue // by gate
	size   int
	// oldestStart is the oldest start that is not settled. Attempts with none from there on are dead,
	// and are removed when next seen.
	oldestStart int64
	budget      budget
	// throttledBefore is set when the cap on attempts is met. Until the starts before it are
	// settled the search earns the least work, or it would only climb back to the cap.
	throttledBefore int64
}

func (s *search) reset() {
	for i := range s.queues {
		if q := &s.queues[i]; len(q.attempts) > 0 {
			s.truncate(q, 0)
		}
	}
}

func (s *search) truncate(q *queue, n int) {
	s.size -= len(q.attempts) - n
	clear(q.attempts[n:])
	q.attempts = q.attempts[:n]
}

// add queues an attempt. Equal attempts are usually neighbours; the others are found by a sweep
// whenever the queue has doubled. Until then they cost time, and change no result.
func (s *search) add(gate int, a *attempt) {
	const neighbours = 2
	q := &s.queues[gate]
	s.budget.spend(workPerAttempt)
	if s.mode != keepAll {
		for i := len(q.attempts) - 1; i >= max(len(q.attempts)-neighbours, 0); i-- {
			if q.attempts[i].future == a.future {
				s.merge(&q.attempts[i], a)
				return
			}
		}
	}
	q.attempts = push(q.attempts, a)
	s.size++
	if s.mode != keepAll && len(q.attempts) > 2*q.distinct+8 {
		s.sweep(q)
	}
}

func (s *search) merge(into, a *attempt) {
	if s.mode == shareStarts {
		s.budget.spend(into.starts.add(&a.starts, s.oldestStart))
	} else if a.trail.beats(into.trail, &s.budget) {
		into.trail = a.trail
	}
}

// sweep merges the equal attempts of a queue and removes the dead.
func (s *search) sweep(q *queue) {
	seen := make(map[future]int, len(q.attempts))
	for i := range q.attempts {
		a := &q.attempts[i]
		if a.starts.allBefore(s.oldestStart) {
			continue
		}
		if j, ok := seen[a.future]; ok {
			s.merge(&q.attempts[j], a)
			continue
		}
		j := len(seen)
		seen[a.future], q.attempts[j] = j, *a
	}
	s.truncate(q, len(seen))
	q.distinct = len(seen)
}

// shed gives up the middle half of each queue, and reports whether there was any. The oldest
// attempts are the furthest along and the newest the last to expire, so a flood still alerts.
func (s *search) shed() bool {
	before := s.size
	for i := range s.queues {
		q := &s.queues[i]
		if n := len(q.attempts); n > 2 {
			keep := max(n/4, 1)
			copy(q.attempts[keep:], q.attempts[n-keep:])
			s.truncate(q, 2*keep)
		}
	}
	return s.size < before
}

// oldest returns the least start that an attempt is open for, or never.
func (s *search) oldest() int64 {
	oldest := int64(never)
	for i := range s.queues {
		if oldest = min(oldest, s.oldestIn(&s.queues[i])); oldest == s.oldestStart {
			break
		}
	}
	return oldest
}

func (s *search) oldestIn(q *queue) int64 {
	s.dropDeadFront(q)
	oldest := int64(never)
	for i := 0; i < len(q.attempts) && oldest > s.oldestStart; i++ {
		oldest = min(oldest, q.attempts[i].starts.first(s.oldestStart))
		s.budget.spend(1)
	}
	return oldest
}

func (s *search) dropDeadFront(q *queue) {
	dead := 0
	for dead < len(q.attempts) && q.attempts[dead].starts.allBefore(s.oldestStart) {
		dead++
	}
	if dead == len(q.attempts) {
		s.truncate(q, 0)
		return
	}
	clear(q.attempts[:dead])
	q.attempts = q.attempts[dead:]
	s.size -= dead
}

// wanted returns the marks that can affect an attempt, and whether every reading can.
func (s *search) wanted(gates []gate) (wanted marks, seesEveryReading bool) {
	for i := range s.queues {
		if len(s.queues[i].attempts) > 0 {
			wanted, seesEveryReading = wanted|gates[i].affectedBy, seesEveryReading || gates[i].seesEveryReading
		}
	}
	return wanted, seesEveryReading
}
