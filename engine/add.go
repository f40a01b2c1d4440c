package engine

import (
	"fmt"
	"strings"

	"weir/engine/expr"
	"weir/engine/report"
	"weir/engine/rule"
)

// MaxKey is the longest key, in bytes.
const MaxKey = 1024

// Add takes a reading for the rule Programs()[program].
func (e *Engine) Add(program int, r *Reading) {
	if e.options.Replay && r.Time > e.clocks.wall {
		e.Tick(r.Time, r.Time)
	}
	j := e.jobs[program]
	p := j.program
	name, missing := p.AppendKey(e.name[:0], r.Values)
	e.name = name
	s := p.Settings
	if len(p.Overrides) > 0 && missing < 0 {
		if own, ok := p.Overrides[string(name)]; ok {
			s = own
		}
	}
	e.env.Values, e.env.Params = r.Values, s.Params
	if !s.Enabled {
		return
	}
	if p.Where != nil && !p.Where.True(&e.env) {
		if p.Kind == rule.Silence && missing < 0 {
			e.disown(j, name, oldWhere)
		}
		return
	}
	value, ok, unusable := e.measure(j)
	if unusable != nil {
		e.setAside(j, "", r, report.NotANumber, describeWords(p, unusable, r.Values))
	} else if !ok {
		e.setAside(j, "", r, report.NoValue, "")
	}
	switch {
	case !ok:
		if p.Kind == rule.Silence && missing < 0 {
			e.disown(j, name, oldValue)
		}
		return
	case missing >= 0:
		e.setAside(j, "", r, report.NoKey, "the reading has no "+p.KeyNames[missing])
		return
	case len(name) > MaxKey:
		e.setAside(j, "", r, report.NoKey, fmt.Sprintf("its key is longer than %d bytes", MaxKey))
		return
	}
	id, known := e.lookup(program, name)
	if !known {
		if j.retiring {
			return
		}
		id = e.addKey(j, e.last.name)
		e.last.id = id
	}
	k := j.keys.At(id)
	k.set(repeated, known)
	k.value = value
	j.readings++
	e.touch(j, id)
	e.take(j, id, r, s)
	if e.recount(j); e.overLimits() {
		e.relieve()
	}
}

// take gives a reading to its key. The reading is in e.env.
func (e *Engine) take(j *job, id uint32, r *Reading, s *rule.Settings) {
	if j.hasNotes && j.matcher == nil { // a match brings the notes of its own readings
		e.note(j, id, r)
	}
	switch j.program.Kind {
	case rule.Window, rule.Pattern:
		e.takeInOrder(j, id, r, s)
	case rule.Reading:
		e.takeReading(j, id, r, s)
	case rule.Silence:
		e.takeSignOfLife(j, id, r, s)
	}
}

// measure returns the number that the reading in e.env brings, for display, and whether it is
// the rule's reading at all. unusable is a part of the rule's value that met text in place of a number.
func (e *Engine) measure(j *job) (value float64, ok bool, unusable *expr.Expr) {
	p := j.program
	ok = len(p.ValueSlots) == 0
	for _, slot := range p.ValueSlots {
		ok = ok || e.env.Values[slot].Kind != expr.None
	}
	switch {
	case !ok || p.Value == nil:
		return none(), ok, nil
	case p.Kind == rule.Window:
		value = j.windows.Prepare(&e.env)
		if isNone(value) || len(p.Aggregates) > 1 {
			unusable = j.windows.Unusable(&e.env)
		}
		return value, !isNone(value), unusable
	}
	switch number, numeric := p.Value.Number(&e.env); {
	case numeric:
		return number, true, nil
	case p.Kind == rule.Silence:
		return none(), p.Value.Eval(&e.env).Kind != expr.None, nil
	case p.Value.StumblesOnText(&e.env):
		return none(), false, p.Value
	}
	return none(), false, nil
}

// describeWords names the fields of an expression that hold words.
func describeWords(p *rule.Program, e *expr.Expr, values []expr.Value) string {
	var said []string
	for _, slot := range e.Slots() {
		if v := values[slot]; v.IsWords() {
			said = append(said, fmt.Sprintf("%s is %.32q", p.Fields[slot], v.Text))
		}
	}
	return strings.Join(said, " and ")
}

// hear records that a key's reading has arrived.
func (e *Engine) hear(k *key, r *Reading) {
	k.last, k.arrived = r.Time, r.Arrival
	k.input, k.seen = r.Input, e.clocks.inputs[r.Input].running
}

// note keeps the text of the payload fields that the rule's message names.
func (e *Engine) note(j *job, id uint32, r *Reading) {
	const longest = 256
	x := j.extra(id)
	if x.notes == nil {
		x.notes = map[string]string{}
	}
	for _, part := range j.program.Message {
		if part.Hole == "" || part.Slot < 0 || r.Values[part.Slot].Kind == expr.None {
			continue
		}
		e.record = r.Values[part.Slot].AppendText(e.record[:0])
		if text := e.record[:min(len(e.record), longest)]; x.notes[part.Hole] != string(text) {
			x.notes[part.Hole] = string(text)
		}
	}
}

func (e *Engine) setAside(j *job, key string, r *Reading, reason report.Reason, detail string) {
	if j.retiring { // its successor speaks for the rule
		return
	}
	e.aside = report.Aside{Rule: j.program.ID, Key: key, Reason: reason, Detail: detail, Topic: r.Topic, Payload: r.Payload}
	e.sink.Aside(&e.aside)
}

// AppendLate appends the late output's record of a reading, as one line of JSON without the line's end.
func AppendLate(b []byte, gateway string, a *report.Aside) []byte {
	b = expr.AppendJSONString(append(b, `{"gateway":`...), gateway)
	b = expr.AppendJSONString(append(b, `,"rule":`...), a.Rule)
	b = expr.AppendJSONString(append(b, `,"reason":`...), string(a.Reason))
	b = expr.AppendJSONString(append(b, `,"detail":`...), a.Detail)
	b = expr.AppendJSONString(append(b, `,"topic":`...), a.Topic)
	b = expr.AppendPayload(append(b, `,"payload":`...), a.Payload)
	return append(b, '}')
}
