package engine

import (
	"time"

	"weir/engine/rule"
	"weir/engine/window"
)

// takeInOrder gives a reading to a key of a window or pattern rule.
func (e *Engine) takeInOrder(j *job, id uint32, r *Reading, s *rule.Settings) {
	k := j.keys.At(id)
	if !e.options.Replay && (k.has(hasExtra|doubtful) || k.clock == unheard || r.Time > k.clock+int64(time.Minute)) {
		if e.screen(j, id, r, s) {
			return
		}
	}
	if !e.place(j, id, r, s) {
		e.late(j, id, r, s)
	} else if k.has(hasExtra) {
		j.extras[id].run = lateRun{}
		j.tidy(id)
	}
}

// place puts a reading into its key's windows or sequence and moves the clock, unless it is late.
func (e *Engine) place(j *job, id uint32, r *Reading, s *rule.Settings) bool {
	k, p := j.keys.At(id), j.program
	at, byGateway := r.Time-j.offset(id), r.Stamped
	if at < k.clock && (r.Stamped || p.Time < 0) {
		// The clock that timed its arrival is behind the key's, which is no fault of the reading.
		at, byGateway = k.clock+int64(p.OutOfOrder), r.Stamped && k.has(stamped)
		if p.Time >= 0 || !e.options.Replay {
			at += e.quiet(k)
		}
	}
	before := k.clock
	var wait int64
	if j.windows != nil {
		arrival := window.Arrival{Env: &e.env, Time: at, Clock: before}
		if !j.retiring {
			arrival.Settings = s
		}
		if !j.windows.Join(&k.series, &arrival) && (!j.retiring || at < before) {
			return false
		}
		k.clock = max(before, at-int64(p.OutOfOrder))
		wait = e.advanceWindows(j, id, min(before, at), k.clock, k.clock)
	} else {
		var onTime bool
		if wait, onTime = e.addToSequence(j, id, at, r, s); !onTime {
			return false
		}
	}
	k.set(stamped, byGateway)
	e.hear(k, r)
	if !e.options.Replay {
		if j.retiring && wait == never {
			wait = 0
		}
		e.schedule(j, id, min(wait, int64(e.options.Limits.Idle)))
	}
	return true
}
