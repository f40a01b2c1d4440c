package engine

import (
	"bytes"
	"slices"
	"time"

	"weir/engine/report"
	"weir/engine/rule"
	"weir/engine/strict"
)

// This file defends a key's clock against a device's bad timestamps. Replay trusts every timestamp.

// span is the stretch of time that a rule looks at.
func span(s *rule.Settings) int64 { return int64(max(s.Window, s.Within)) }

// far is how far a timestamp must jump to be doubted.
func far(p *rule.Program, s *rule.Settings) int64 {
	return max(2*span(s), int64(time.Minute)) + int64(p.OutOfOrder)
}

// screen settles the fate of a reading that was held back, and reports whether r is held in its turn.
// A reading far ahead of both its key's time and the gateway's would make all that follow it late.
func (e *Engine) screen(j *job, id uint32, r *Reading, s *rule.Settings) (held bool) {
	k, p := j.keys.At(id), j.program
	margin := far(p, s)
	if x := j.peek(id); x != nil && x.held != nil {
		if r.Time >= x.held.Time-margin {
			e.placeHeld(j, id, s)
			e.consider(j, r, s)
		} else {
			e.setAside(j, j.name(id), j.release(x), report.FarAhead, "its time is far ahead, and the next reading did not confirm it")
		}
	}
	if p.Time < 0 && !r.Stamped && e.wild(j, id, r, s) { // on arrival nothing is late, so nothing else would undo it
		e.restart(j, id)
		e.consider(j, r, s)
	}
	at := r.Time - j.offset(id)
	if k.clock == unheard {
		k.set(doubtful, true)
		return false
	}
	jump := at > k.clock+int64(p.OutOfOrder)+e.quiet(k)+margin
	if jump && r.Time > e.clocks.wall+margin && !r.Stamped && p.Time >= 0 {
		j.hold(j.extra(id), r)
		k.input, k.seen = r.Input, e.clocks.inputs[r.Input].running
		e.schedule(j, id, holdFor(p, s))
		return true
	}
	if at >= k.clock {
		k.set(doubtful, jump)
	}
	return false
}

// wild reports whether the key's clock rests on one reading that is far ahead of both r and the gateway.
func (e *Engine) wild(j *job, id uint32, r *Reading, s *rule.Settings) bool {
	return j.keys.At(id).has(doubtful) && j.newest(id) > max(e.clocks.wall, r.Time)+far(j.program, s)
}

// newest is the latest time among the key's readings.
func (j *job) newest(id uint32) int64 {
	return j.keys.At(id).clock + j.offset(id) + int64(j.program.OutOfOrder)
}

// holdFor is how long a held reading waits for the next. After that it is believed,
// since by then its window would have fired.
func holdFor(p *rule.Program, s *rule.Settings) int64 { return span(s) + int64(p.OutOfOrder) }

func (j *job) hold(x *extra, r *Reading) {
	held := *r
	held.Topic, held.Payload, held.Values = string([]byte(r.Topic)), bytes.Clone(r.Payload), slices.Clone(r.Values)
	for i := range held.Values {
		held.Values[i].Text = bytes.Clone(held.Values[i].Text)
	}
	x.held = &held
	j.bytes += int64(len(held.Payload))
}

// release takes away the reading that x holds, if any.
func (j *job) release(x *extra) *Reading {
	held := x.held
	if x.held = nil; held != nil {
		j.bytes -= int64(len(held.Payload))
	}
	return held
}

func (e *Engine) placeHeld(j *job, id uint32, s *rule.Settings) {
	r := j.release(j.extras[id])
	// An edit of the rule's message may have added fields since.
	for len(r.Values) < len(j.program.Fields) {
		r.Values = append(r.Values, noValue())
	}
	e.consider(j, r, s)
	if !e.place(j, id, r, s) {
		e.setAside(j, j.name(id), r, report.Late, "")
	}
}

// consider makes r the reading that expressions see.
func (e *Engine) consider(j *job, r *Reading, s *rule.Settings) {
	e.env.Values, e.env.Params = r.Values, s.Params
	e.measure(j)
}

// A lateRun is a key's late readings in a row, which are in order among themselves.
type lateRun struct {
	count int64
	// Their pace is measured from the reading with the time first, which came at arrived.
	first, arrived, latest int64
}

// add extends the run by r, or begins a new one if r is more than disorder behind it.
func (run *lateRun) add(r *Reading, disorder time.Duration) {
	if run.count == 0 || r.Time < run.latest-int64(disorder) || r.Arrival < run.arrived-stepTolerance {
		*run = lateRun{first: r.Time, arrived: r.Arrival}
	}
	run.count++
	run.latest = max(run.latest, r.Time)
}

// paced reports whether the run advances as fast as it arrives, as a live device does and an upload does not.
func (run *lateRun) paced(now, span int64) bool {
	advanced, passed := run.latest-run.first, now-run.arrived
	slack := passed/4 + min(passed/4, int64(time.Second))
	return passed >= min(span/2, int64(10*time.Second)) && advanced > passed-slack && advanced < passed+slack
}

// misled adds r to the key's late run, and reports whether that shows the key's clock to be what is wrong.
func (e *Engine) misled(j *job, id uint32, r *Reading, s *rule.Settings) bool {
	const enough = 3 // late readings in a row
	run, doubted := &j.extra(id).run, j.keys.At(id).has(doubtful)
	run.add(r, j.program.OutOfOrder)
	switch {
	case e.wild(j, id, r, s):
		return true
	case run.count < enough:
		return false
	case run.paced(r.Arrival, span(s)), doubted && run.latest-run.first >= span(s):
		return true
	case !doubted && r.Arrival-run.arrived >= span(s)/2:
		// How the run began, with an upload say, must not hide the pace that it has now.
		run.first, run.arrived = run.latest, r.Arrival
	}
	return false
}

// late sets a reading aside, unless it shows that the key's clock is what is wrong.
func (e *Engine) late(j *job, id uint32, r *Reading, s *rule.Settings) {
	if !e.options.Replay && !j.retiring && e.misled(j, id, r, s) {
		e.restart(j, id)
		e.consider(j, r, s)
		e.place(j, id, r, s)
		return
	}
	detail := "it came after its key had gone quiet and moved on"
	if behind := time.Duration(j.newest(id) - r.Time).Round(time.Millisecond); behind > j.program.OutOfOrder {
		detail = "it is " + strict.FormatDuration(behind) + " behind its key's newest reading"
	}
	e.setAside(j, j.name(id), r, report.Late, detail)
}

// restart closes what a key has open and forgets its clock. Its alarm stays.
func (e *Engine) restart(j *job, id uint32) {
	e.flush(j, id)
	k, x := j.keys.At(id), j.extra(id)
	if j.windows != nil {
		j.windows.Drop(&k.series)
	} else {
		j.renewMatches(id)
		e.unstore(j, id)
	}
	k.clock, x.offset, x.run = unheard, 0, lateRun{}
	k.set(doubtful, false)
	j.tidy(id)
}
