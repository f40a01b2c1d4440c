package engine

import (
	"time"

	"weir/engine/rule"
)

const (
	timerGroup = 64 // keys that share a timer
	// A timer that waits for a stopped input is looked at no more often than this.
	stoppedRecheck = int64(time.Second)
)

// timers holds, for each group of keys, an uptime before which none of them has anything to do.
// A reading only ever lowers that bound, so it costs one comparison; a visit to the group raises it.
type timers struct {
	groups []int64
	next   int64
}

func (t *timers) cover(id uint32) {
	if int(id/timerGroup) == len(t.groups) {
		t.groups = append(t.groups, never)
	}
}

// schedule makes sure that the key is visited within wait.
func (e *Engine) schedule(j *job, id uint32, wait int64) {
	if wait == never {
		return
	}
	due, group := e.clocks.uptime()+wait, &j.timers.groups[id/timerGroup]
	if due < *group {
		*group, j.timers.next, e.nextDue = due, min(j.timers.next, due), min(e.nextDue, due)
	}
}

func (e *Engine) wakeAll(j *job) {
	for group := range j.timers.groups {
		e.schedule(j, uint32(group*timerGroup), 0)
	}
}

// NextTimer is how long after the last SetTime the next Tick has something to do, if there is any such time.
func (e *Engine) NextTimer() (time.Duration, bool) {
	return time.Duration(e.nextDue - e.clocks.uptime()), e.nextDue != never
}

// Tick is SetTime, followed by all that is due by then: quiet keys' windows and patterns,
// silences, reminders and the end of shelves.
func (e *Engine) Tick(wall, monotonic int64) {
	e.SetTime(wall, monotonic)
	now := e.clocks.uptime()
	if now < e.nextDue {
		return
	}
	e.nextDue = never
	for j := range e.everyJob {
		if j.timers.next <= now {
			e.runTimers(j, now)
		}
		e.nextDue = min(e.nextDue, j.timers.next)
	}
	e.dropRetired()
}

func (e *Engine) runTimers(j *job, now int64) {
	t := &j.timers
	t.next = never
	for group, due := range t.groups {
		if due <= now {
			t.groups[group] = never
			first := uint32(group * timerGroup)
			for id := first; id < min(first+timerGroup, j.keys.Len()); id++ {
				if j.keys.At(id).has(inUse) {
					e.visit(j, id)
				}
			}
		}
		t.next = min(t.next, t.groups[group])
	}
	e.recount(j)
}

// visit does what is due for one key, and schedules its next visit.
func (e *Engine) visit(j *job, id uint32) {
	k, s := j.keys.At(id), j.settings(id)
	wait := int64(never)
	if j.program.Kind == rule.Silence {
		wait = e.checkSilence(j, id, s)
	} else if !e.options.Replay {
		if wait = e.passQuietTime(j, id, s); wait == never {
			if wait = e.idleLeft(j, id); wait <= 0 {
				e.removeKey(j, id, ruleChanged) // only the key of a replaced rule can go with an alarm
				return
			}
		}
	}
	if e.clocks.inputs[k.input].stopped {
		wait = max(wait, stoppedRecheck)
	}
	e.schedule(j, id, min(wait, e.remind(j, id, s)))
}

// passQuietTime fires and releases what the key would have by now, had its readings gone on.
// It returns the time to the next such thing, or never.
func (e *Engine) passQuietTime(j *job, id uint32, s *rule.Settings) (wait int64) {
	k, held := j.keys.At(id), int64(never)
	if x := j.peek(id); x != nil && x.held != nil {
		if held = holdFor(j.program, s) - e.quiet(k); held <= 0 {
			seen := k.seen
			e.placeHeld(j, id, s)
			k.seen, held = seen, never
			k.set(doubtful, true)
			e.touch(j, id)
			j.tidy(id)
		}
	}
	switch j.program.Kind {
	case rule.Window:
		return min(held, e.advanceWindows(j, id, k.clock, k.clock, k.clock+e.quiet(k)))
	case rule.Pattern:
		if len(j.awaited) > 0 { // await wakes the key
			return min(held, int64(e.options.Limits.Idle))
		}
		if k.has(deferred) {
			e.resume(j, id)
		}
		return min(held, e.advanceMatches(j, id, s, k.clock+e.quiet(k)))
	default:
		return never
	}
}

// idleLeft is how much longer a key with nothing open is remembered.
func (e *Engine) idleLeft(j *job, id uint32) int64 {
	if j.retiring {
		return 0
	}
	if x := j.peek(id); x != nil && x.alarm.Active {
		return never
	} else if x != nil && x.alarm.Shelved {
		return int64(e.options.Limits.Idle)
	}
	return int64(e.options.Limits.Idle) - e.quiet(j.keys.At(id))
}
