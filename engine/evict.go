package engine

import (
	"fmt"
	"time"

	"weir/engine/report"
)

const (
	evictionSample = 16 // keys looked at for each one that goes
	evictionBatch  = 256
)

func (e *Engine) overLimits() bool {
	return e.keys > e.options.Limits.Keys || e.size > e.options.Limits.State
}

// relieve evicts keys of the rule that holds the most, until the engine is within its limits.
// A key fires what it has open before it goes.
func (e *Engine) relieve() {
	for e.overLimits() {
		byKeys := e.keys > e.options.Limits.Keys
		j := e.largest(byKeys)
		if j == nil {
			return
		}
		detail := fmt.Sprintf("the engine's state reached its limit of %d bytes", e.options.Limits.State)
		if byKeys {
			detail = fmt.Sprintf("the engine reached its limit of %d keys", e.options.Limits.Keys)
		}
		// A few more than needed go, so that the search among the rules is not repeated for each new key.
		for range 1 + min(j.names.Len()/1024, evictionBatch) {
			id := e.victim(j)
			e.flush(j, id)
			e.setAside(j, j.name(id), &Reading{}, report.Evicted, detail)
			e.removeKey(j, id, keyEvicted)
		}
	}
}

func (e *Engine) largest(byKeys bool) *job {
	var largest *job
	var most int64
	for j := range e.everyJob {
		holds := j.counted
		if byKeys {
			holds = int64(j.names.Len())
		}
		if j != e.own && j.names.Len() > 0 && holds > most {
			largest, most = j, holds
		}
	}
	return largest
}

// victim picks the stalest of a few keys. A key that was heard only once, as in a flood of junk,
// goes long before a real sensor, and one with an alarm goes last.
func (e *Engine) victim(j *job) uint32 {
	var victim uint32
	worst := -1.0
	for left := min(evictionSample, j.names.Len()); left > 0; {
		j.hand = (j.hand + 1) % j.keys.Len()
		k := j.keys.At(j.hand)
		if !k.has(inUse) {
			continue
		}
		left--
		score := 1 + time.Duration(e.quiet(k)).Minutes()
		if !k.has(repeated) && k.clock != unheard {
			score *= 100
		}
		if x := j.peek(j.hand); x != nil && x.alarm.Active {
			score = 1 - 1/score
		}
		if score > worst {
			victim, worst = j.hand, score
		}
	}
	return victim
}

// Size is what counts towards the limits: the keys of all rules, and the bytes of their state.
func (e *Engine) Size() (keys int, bytes int64) { return e.keys, e.size }
