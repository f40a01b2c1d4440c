package engine

import (
	"math"

	"weir/engine/alarm"
	"weir/engine/expr"
	"weir/engine/report"
	"weir/engine/rule"
)

// none stands for a value that is missing.
func none() float64         { return math.NaN() }
func isNone(v float64) bool { return math.IsNaN(v) }
func noValue() expr.Value   { return expr.Value{} }

// takeReading gives a reading to a key of a reading rule. Its value is already in the key.
func (e *Engine) takeReading(j *job, id uint32, r *Reading, s *rule.Settings) {
	k := j.keys.At(id)
	if k.clock == unheard {
		e.schedule(j, id, int64(e.options.Limits.Idle))
	}
	k.clock = r.Time
	k.set(stamped, r.Stamped)
	e.hear(k, r)
	e.judge(j, id, s, alarm.Sample{Start: r.Time, End: r.Time, Value: k.value, Count: 1}, true)
}

// judge moves a key's alarm on by a window's result or a reading.
func (e *Engine) judge(j *job, id uint32, s *rule.Settings, sample alarm.Sample, newest bool) {
	p, firing := j.program, false
	if breach := alarm.Breaches(s, sample.Value); breach || j.keys.At(id).has(hasExtra) {
		a := &j.extra(id).alarm
		change, shown := a.Judge(p, s, sample, newest), sample
		switch {
		case change == alarm.Raise:
			if p.Kind == rule.Reading {
				shown.Start = a.TurnStart
			}
			firing = e.raise(j, id, s, shown)
		case change == alarm.Clear:
			if p.Kind == rule.Reading {
				shown.Start = min(a.Cause.Start, sample.End)
			}
			e.resolve(j, id, s, shown, "")
		case breach && a.Active:
			if p.Kind == rule.Reading {
				shown.Start, shown.Count = min(a.Cause.Start, sample.End), a.Cause.Count+1
			}
			a.Cause, a.Above, a.Below = shown, s.Above, s.Below
			firing = change == alarm.Again && e.announce(j, id, s)
		}
		j.tidy(id)
	}
	e.result = Result{Program: p, Settings: s, Key: j.name(id), Sample: sample, Firing: firing}
	e.sink.Result(&e.result)
}

// raise begins an episode, and reports whether its alert was sent.
func (e *Engine) raise(j *job, id uint32, s *rule.Settings, cause alarm.Sample) bool {
	a := &j.extra(id).alarm
	a.Begin(e.newID(), e.clocks.wall)
	a.Cause, a.Above, a.Below = cause, s.Above, s.Below
	j.alarms++
	return e.announce(j, id, s)
}

// announce sends firing for the key's active alarm, unless it is shelved.
func (e *Engine) announce(j *job, id uint32, s *rule.Settings) bool {
	a, p := &j.extras[id].alarm, j.program
	e.touch(j, id)
	if a.Shelved {
		e.suppress(j, id, a)
		return false
	}
	a.Announced, a.Sent = true, a.Cause.End
	if p.Kind != rule.Window {
		a.Sent = e.clocks.uptime()
		if p.Repeat > 0 {
			e.schedule(j, id, int64(p.Repeat))
		}
	}
	e.draftFor(j, id, alarm.Firing)
	e.send(j, id, s)
	return true
}

func (e *Engine) suppress(j *job, id uint32, a *alarm.State) {
	detail := "the last alert is more recent than repeat"
	if a.Shelved {
		detail = "the key is shelved"
	}
	e.setAside(j, j.name(id), &Reading{}, report.Suppressed, detail)
}

// resolve ends the key's episode. One that no output has heard of ends in silence.
func (e *Engine) resolve(j *job, id uint32, s *rule.Settings, sample alarm.Sample, reason string) {
	a := &j.extras[id].alarm
	if a.Announced {
		alert := e.draftFor(j, id, alarm.Resolved)
		alert.Sample, alert.Reason = sample, reason
		if reason == "" {
			alert.Above, alert.Below = s.Above, s.Below
		}
		e.send(j, id, s)
	}
	a.End()
	j.alarms--
	e.touch(j, id)
	j.tidy(id)
	e.schedule(j, id, int64(e.options.Limits.Idle))
}

// resolveFor ends the key's episode, if it has one, for a reason other than its readings.
func (e *Engine) resolveFor(j *job, id uint32, reason string) {
	if x := j.peek(id); x != nil && x.alarm.Active {
		e.resolve(j, id, j.settings(id), x.alarm.Cause, reason)
	}
}

// remind ends a shelf and repeats an alarm when their time has come. It returns the time to the next of them.
func (e *Engine) remind(j *job, id uint32, s *rule.Settings) (wait int64) {
	x := j.peek(id)
	if x == nil {
		return never
	}
	a, p := &x.alarm, j.program
	if a.Shelved {
		if left := min(a.ShelvedUntil-e.clocks.wall, a.ShelfEnd-e.clocks.uptime()); left > 0 {
			return left
		}
		e.unshelve(j, id, s)
	}
	if !a.Active || a.Acknowledged || p.Repeat == 0 || p.Kind == rule.Window {
		return never
	}
	if a.Spaced(p.Repeat, e.clocks.uptime()) {
		e.announce(j, id, s)
	}
	return a.Sent + int64(p.Repeat) - e.clocks.uptime()
}

func (e *Engine) unshelve(j *job, id uint32, s *rule.Settings) {
	a := &j.extras[id].alarm
	a.Shelved, a.Acknowledged, a.By, a.Note = false, false, "", ""
	if e.touch(j, id); a.Active {
		e.announce(j, id, s)
	}
	j.tidy(id)
}

func (e *Engine) newID() alarm.ID {
	e.serial++
	return alarm.ID{Run: e.options.Nonce, Serial: e.serial}
}

// blank starts e.alert as a message that belongs to no episode.
func (e *Engine) blank(p *rule.Program, key string, status alarm.Status, sample alarm.Sample) *alarm.Alert {
	id := e.newID()
	e.alert = alarm.Alert{
		ID: id, Alarm: id, Gateway: e.options.Gateway, Program: p, Status: status, Key: key, At: e.clocks.wall,
		Sample: sample, Above: math.Inf(1), Below: math.Inf(-1), Message: e.alert.Message,
	}
	return &e.alert
}

func (e *Engine) draft(j *job, id uint32, status alarm.Status, sample alarm.Sample) *alarm.Alert {
	return e.blank(j.program, j.name(id), status, sample)
}

// draftFor starts e.alert as a message about the key's episode, or about the key if it has none.
func (e *Engine) draftFor(j *job, id uint32, status alarm.Status) *alarm.Alert {
	x := j.peek(id)
	if x == nil || !x.alarm.Active {
		return e.draft(j, id, status, e.instant())
	}
	a := &x.alarm
	alert := e.draft(j, id, status, a.Cause)
	alert.Alarm, alert.Above, alert.Below, alert.Acknowledged = a.Episode, a.Above, a.Below, a.Acknowledged
	return alert
}

// instant is the sample of an alert that is about this moment.
func (e *Engine) instant() alarm.Sample {
	return alarm.Sample{Start: e.clocks.wall, End: e.clocks.wall, Value: none()}
}

// send words e.alert and hands it to the sink.
func (e *Engine) send(j *job, id uint32, s *rule.Settings) {
	e.alert.Word(s, j.notes(id))
	e.sink.Alert(&e.alert)
}

func (j *job) notes(id uint32) map[string]string {
	if x := j.peek(id); x != nil {
		return x.notes
	}
	return nil
}

// ResultAlert renders a result in the form of an alert, valid until the engine's next.
func (e *Engine) ResultAlert(r *Result) *alarm.Alert {
	status := alarm.OK
	if r.Firing {
		status = alarm.Firing
	} else if alarm.Breaches(r.Settings, r.Value) {
		status = alarm.Breaching
	}
	alert := e.blank(r.Program, r.Key, status, r.Sample)
	alert.Above, alert.Below = r.Settings.Above, r.Settings.Below
	alert.Word(r.Settings, nil)
	return alert
}
