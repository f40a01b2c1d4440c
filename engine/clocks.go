package engine

import (
	"math"
	"slices"
	"time"

	"weir/engine/rule"
)

// stepTolerance is the most that the wall clock may part from the monotonic one, between
// two readings of both, before it counts as having been set.
const stepTolerance = int64(2 * time.Second)

// clocks is the engine's idea of time. Durations are counted in running time, which follows the
// monotonic clock and carries on across restarts. Each input has its own, which stops while it is down.
type clocks struct {
	wall      int64
	monotonic int64
	started   bool
	// inputs[0] stands for no input in particular, and never stops.
	inputs []inputClock
}

type inputClock struct {
	name    string
	topics  []string
	running int64
	stopped bool
	// catchingUp is set from connecting until the backlog has been read.
	catchingUp bool
}

func newClocks() clocks { return clocks{inputs: make([]inputClock, 1)} }

func (c *clocks) uptime() int64 { return c.inputs[0].running }

// feeding returns the first input that could deliver readings from these topics.
func (c *clocks) feeding(from []rule.Filter) uint8 {
	return uint8(max(0, slices.IndexFunc(c.inputs, func(in inputClock) bool { return rule.Feeds(in.topics, from) })))
}

// Input returns the number for Reading.Input of the source with this name, which takes these
// topics. Its timers are stopped until SetFlowing.
func (e *Engine) Input(name string, topics []string) uint8 {
	c := &e.clocks
	n := slices.IndexFunc(c.inputs, func(in inputClock) bool { return in.name == name })
	if n < 0 {
		if n = len(c.inputs); n > math.MaxUint8 {
			return 0
		}
		c.inputs = append(c.inputs, inputClock{name: name})
	}
	c.inputs[n].topics, c.inputs[n].stopped = topics, true
	return uint8(n)
}

// SetFlowing says whether a key's silence on this input means anything from now on:
// not while the input is down or behind.
func (e *Engine) SetFlowing(input uint8, flowing bool) {
	e.clocks.inputs[input].stopped = !flowing && input != 0
}

// Now is the gateway's time as last told; in a replay, the newest time so far.
func (e *Engine) Now() int64 { return e.clocks.wall }

// SetTime tells the engine the time on the gateway's clock and on a monotonic one, in nanoseconds.
func (e *Engine) SetTime(wall, monotonic int64) {
	c := &e.clocks
	var passed int64
	if c.started {
		passed = monotonic - c.monotonic
	}
	for i := range c.inputs {
		if !c.inputs[i].stopped {
			c.inputs[i].running += passed
		}
	}
	// Across a restart, only a clock that went back is known to have been set.
	step := wall - c.wall - passed
	stepped := step < -stepTolerance || step > stepTolerance && c.started
	c.wall, c.monotonic, c.started = wall, monotonic, true
	if stepped {
		e.followStep(step)
	}
}

// followStep keeps time continuous for the keys whose readings the gateway stamps.
func (e *Engine) followStep(step int64) {
	for j := range e.everyJob {
		e.wakeAll(j)
		for id := range j.all {
			if !j.keys.At(id).has(stamped) {
				continue
			}
			x := j.extra(id)
			if x.alarm.Shift(j.program, step); j.program.Kind != rule.Reading {
				x.offset += step
			}
			j.tidy(id)
			e.touch(j, id)
		}
		e.recount(j)
	}
}

// quiet is the running time since the key's last reading arrived.
func (e *Engine) quiet(k *key) int64 { return e.clocks.inputs[k.input].running - k.seen }
