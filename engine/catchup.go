package engine

import (
	"slices"

	"weir/engine/rule"
)

// After an outage each input reads its own backlog, and the first to finish would make all that the
// others bring late. So while an input catches up, a pattern that names its topics lets the readings
// of other inputs wait, without moving their key's clock.

// SetCatchingUp says whether an input is connecting, or reading what was sent while it was away.
func (e *Engine) SetCatchingUp(input uint8, catchingUp bool) {
	if in := &e.clocks.inputs[input]; in.catchingUp != catchingUp {
		in.catchingUp = catchingUp
		for _, j := range e.jobs {
			e.await(j)
		}
	}
}

// await works out which inputs a job is waiting for.
func (e *Engine) await(j *job) {
	p, waited := j.program, len(j.awaited) > 0
	if j.matcher == nil || p.Time < 0 {
		return
	}
	named := slices.Clone(p.From)
	for _, step := range p.Steps {
		named = append(named, step.From...)
	}
	j.awaited = nil
	for n, in := range e.clocks.inputs {
		if in.catchingUp && len(named) > 0 && rule.Feeds(in.topics, named) {
			j.awaited = append(j.awaited, uint8(n))
		}
	}
	if waited && len(j.awaited) == 0 {
		e.wakeAll(j)
	}
}

// defers reports whether r must wait for another input than its own.
func (j *job) defers(r *Reading) bool {
	return len(j.awaited) > 0 && !r.Stamped && (len(j.awaited) > 1 || j.awaited[0] != r.Input)
}

// resume moves a key's clock as the readings that were deferred would have.
func (e *Engine) resume(j *job, id uint32) {
	k := j.keys.At(id)
	if newest, waiting := j.matches.At(id).NewestWaiting(); waiting {
		k.clock = max(k.clock, newest-int64(j.program.OutOfOrder))
	}
	k.set(deferred, false)
	e.touch(j, id)
}
