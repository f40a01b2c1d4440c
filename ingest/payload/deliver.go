package payload

import (
	"bytes"

	"weir/engine/expr"
	"weir/engine/report"
	"weir/engine/rule"
)

// deliverOne passes on a message that is a single reading, whose fields are in g.values.
func (d *Decoder) deliverOne(g *group, payload []byte) {
	if d.sampleDue(g) {
		d.sampleGroup(g, d.describe(payload))
	}
	if len(g.envelope) > 0 {
		d.fillEnvelope(g)
	}
	for _, t := range g.timings {
		var v *expr.Value
		if t.slot != noSlot {
			v = &g.values[t.slot]
		}
		d.deliver(g, t, d.momentOf(t, v, 0), payload)
	}
}

func (d *Decoder) fillEnvelope(g *group) {
	start := len(d.scanner.text)
	d.scanner.text = append(d.scanner.text, d.message.Topic...)
	topic := d.scanner.text[start:]
	for _, f := range g.envelope {
		text := topic
		switch f.level {
		case wholeTopic:
		case recordKey:
			text = d.message.Key
		default:
			text = topicLevel(topic, f.level)
		}
		if len(text) > 0 || f.level >= 0 {
			g.values[f.slot] = expr.Value{Kind: expr.Text, Text: text}
		}
	}
}

func topicLevel(topic []byte, level int) []byte {
	for range level {
		topic = topic[bytes.IndexByte(topic, '/')+1:]
	}
	if end := bytes.IndexByte(topic, '/'); end >= 0 {
		return topic[:end]
	}
	return topic
}

// deliver passes the reading in g.values to the rules of one timing.
func (d *Decoder) deliver(g *group, t *timing, at moment, payload []byte) {
	r := &d.reading
	r.Time, r.Arrival, r.Stamped, r.Payload = at.time, at.arrival, at.stamped, payload
	for _, v := range t.views {
		if !v.inPlace {
			for i, slot := range v.slots {
				v.values[i] = g.values[slot]
			}
		}
		if len(v.awaited) > 0 {
			d.observer.noteFields(v)
		}
		r.Values = v.values
		for _, program := range v.programs {
			if at.untimed && d.skipUntimed(program, payload) {
				continue
			}
			d.sink.Add(program, r)
		}
	}
}

// skipUntimed sets aside a reading from a file that has shown no time yet, if its rule is nothing without one.
func (d *Decoder) skipUntimed(program int, payload []byte) bool {
	d.observer.watches[program].untimed = true
	if !needsTime(d.programs[program]) {
		return false
	}
	d.setAsideFor(program, report.NoTime, "neither it nor any reading before it has a time", payload)
	return true
}

func needsTime(p *rule.Program) bool { return p.Kind == rule.Window || p.Kind == rule.Silence }

// programs yields the index of each rule in the group.
func (g *group) programs(yield func(int) bool) {
	for _, t := range g.timings {
		for program := range t.programs {
			if !yield(program) {
				return
			}
		}
	}
}

// programs yields the index of each rule in the timing.
func (t *timing) programs(yield func(int) bool) {
	for _, v := range t.views {
		for _, program := range v.programs {
			if !yield(program) {
				return
			}
		}
	}
}
