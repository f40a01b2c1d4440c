package engine

import (
	"slices"

	"weir/engine/alarm"
	"weir/engine/rule"
)

// takeSignOfLife gives a reading to a key of a silence rule.
func (e *Engine) takeSignOfLife(j *job, id uint32, r *Reading, s *rule.Settings) {
	k := j.keys.At(id)
	if x := j.peek(id); x != nil && x.alarm.Active {
		start := x.alarm.Cause.Start
		e.resolve(j, id, s, alarm.Sample{Start: start, End: max(start, r.Time), Value: none()}, "")
	}
	k.clock = r.Time
	k.set(inherited, false)
	e.hear(k, r)
	e.schedule(j, id, int64(s.SilentFor))
}

// checkSilence raises the key's alarm if it has been silent for too long, and returns how long is left.
func (e *Engine) checkSilence(j *job, id uint32, s *rule.Settings) (wait int64) {
	k := j.keys.At(id)
	if x := j.peek(id); k.has(paused) || x != nil && x.alarm.Active {
		return never
	}
	if left := int64(s.SilentFor) - e.quiet(k); left >= 0 {
		return left + 1
	}
	start := k.last
	if k.clock == unheard {
		start = e.clocks.wall - e.quiet(k)
	}
	e.raise(j, id, s, alarm.Sample{Start: start, End: start + int64(s.SilentFor), Value: none()})
	return never
}

// pauseSilence disables or enables one key. The key stays known, so that a device
// that died meanwhile is missed once the rule is enabled again.
func (e *Engine) pauseSilence(j *job, id uint32, pause bool) {
	k := j.keys.At(id)
	if k.has(paused) == pause {
		return
	}
	e.resolveFor(j, id, ruleDisabled)
	k.set(paused, pause)
	k.seen = e.clocks.inputs[k.input].running
	e.touch(j, id)
}

// expect starts the timers of the keys that a silence rule expects and has never heard,
// and forgets those that it has stopped expecting.
func (e *Engine) expect(j *job) {
	p := j.program
	names := p.Expect
	if list := e.env.Lists[p.ExpectList]; list != nil {
		names = slices.Concat(names, list.Entries())
	}
	expected := make(map[string]bool, len(names))
	input := e.clocks.feeding(p.From)
	for _, name := range names {
		expected[name] = true
		if _, known := j.names.Find(name); known || len(name) > MaxKey {
			continue
		}
		id := e.addKey(j, name)
		k := j.keys.At(id)
		k.input, k.seen = input, e.clocks.inputs[input].running
		k.set(paused, !j.settings(id).Enabled)
		e.touch(j, id)
		e.schedule(j, id, 0)
	}
	for id := range j.all {
		if j.keys.At(id).clock == unheard && !expected[j.name(id)] {
			e.removeKey(j, id, notExpected)
		}
	}
	e.recount(j)
}
