package engine

import (
	"weir/engine/alarm"
	"weir/engine/pattern"
	"weir/engine/report"
	"weir/engine/rule"
)

// matching is the key that the matcher is working on, for its callbacks.
type matching struct {
	pattern.Context
	job      *job
	id       uint32
	settings *rule.Settings
}

func (e *Engine) match(j *job, id uint32, s *rule.Settings) (*pattern.Key, *pattern.Context) {
	m := &e.matching
	m.job, m.id, m.settings = j, id, s
	m.Within, m.Params, m.Lists = s.Within, s.Params, e.env.Lists
	return j.matches.At(id), &m.Context
}

func (j *job) renewMatches(id uint32) {
	slot := j.matches.At(id)
	j.bytes -= int64(slot.Size())
	*slot = pattern.Key{}
}

// addToSequence gives a reading, whose time for the key is at, to the matcher, and moves the key's clock.
func (e *Engine) addToSequence(j *job, id uint32, at int64, r *Reading, s *rule.Settings) (wait int64, onTime bool) {
	k, p := j.keys.At(id), j.program
	matches, c := e.match(j, id, s)
	if p.Time < 0 || r.Stamped {
		at = max(at, matches.Released())
	}
	if at < k.clock || at < matches.Released() {
		return 0, false
	}
	size := matches.Size()
	j.matcher.Add(matches, c, at, r.Topic, r.Values, r.Payload)
	if j.defers(r) {
		k.clock = max(k.clock, 0) // the key has now been heard
		k.set(deferred, true)
	} else {
		k.clock = max(k.clock, at-int64(p.OutOfOrder))
	}
	if p.Time < 0 { // arrival order needs no waiting
		j.matcher.Advance(matches, c, at+1)
	} else {
		j.matcher.Advance(matches, c, k.clock)
	}
	j.bytes += int64(matches.Size() - size)
	return timeTo(j.matcher.Next(matches, c), k.clock), true
}

// advanceMatches releases a key's readings and deadlines from before due.
// It returns how much further due must go for the next, or never.
func (e *Engine) advanceMatches(j *job, id uint32, s *rule.Settings, due int64) (wait int64) {
	matches, c := e.match(j, id, s)
	if due == never || j.matcher.Next(matches, c) <= due {
		size := matches.Size()
		j.matcher.Advance(matches, c, due)
		j.bytes += int64(matches.Size() - size)
		e.touch(j, id)
	}
	return timeTo(j.matcher.Next(matches, c), due)
}

// timeTo returns how far next is from now, or never.
func timeTo(next, now int64) int64 {
	if next == never {
		return never
	}
	return next - now
}

// matched sends the alert for a match. A match is an event, so it leaves no alarm to resolve.
func (e *Engine) matched(m *pattern.Match) {
	j, id := e.matching.job, e.matching.id
	offset := j.offset(id)
	sample := alarm.Sample{Start: m.Start + offset, End: m.End + offset, Count: m.Count, Value: none()}
	if every := j.program.Repeat; every > 0 || j.keys.At(id).has(hasExtra) {
		a := &j.extra(id).alarm
		if a.Shelved || !a.Spaced(every, sample.End) {
			e.suppress(j, id, a)
			return
		}
		if every > 0 {
			a.Sent = sample.End
		}
	}
	alert := e.draft(j, id, alarm.Firing, sample)
	alert.Fields, alert.Events = m.Fields, m.Events
	alert.Word(e.matching.settings, m.Notes)
	e.sink.Alert(alert)
}

func (e *Engine) overflowed(detail string) {
	j := e.matching.job
	e.setAside(j, j.name(e.matching.id), &Reading{}, report.Evicted, detail)
}
