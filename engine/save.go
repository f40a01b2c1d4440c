package engine

import (
	"encoding/binary"
	"encoding/json"
	"maps"
	"slices"

	"weir/engine/wire"
)

// The keys of the engine's records. They sort so that each record follows those that it needs.
//
//	'c'                            the clocks
//	'j' job 'd'                    a job's rule
//	'j' job 'e' number             settings that open windows refer to
//	'j' job 'k' length name        a key
//	'j' job 'k' length name part   a part of the key's partial matches
//
// job and number are 4 bytes, big-endian; length is a varint.
const (
	clocksRecord     = 'c'
	jobRecords       = 'j'
	definitionRecord = 'd'
	termsRecord      = 'e'
	keyRecord        = 'k'
)

func jobPrefix(b []byte, number uint32) []byte {
	return binary.BigEndian.AppendUint32(append(b[:0], jobRecords), number)
}

func keyPrefix(b []byte, number uint32, name string) []byte {
	return wire.AppendBytes(append(jobPrefix(b, number), keyRecord), name)
}

// touch marks a key for the next Save.
func (e *Engine) touch(j *job, id uint32) {
	if k := j.keys.At(id); !k.has(changed) && !e.options.Replay {
		k.flags |= changed
		j.changed = append(j.changed, id)
		e.list(j)
	}
}

// unstore has the next Save delete the key's records.
func (e *Engine) unstore(j *job, id uint32) {
	if k := j.keys.At(id); k.has(stored) {
		k.set(stored, false)
		j.removed = append(j.removed, j.name(id))
		e.list(j)
	}
}

func (e *Engine) list(j *job) {
	if !j.listed {
		j.listed = true
		e.unsaved = append(e.unsaved, j)
	}
}

// Unsaved reports whether anything but the time has changed since the last Save.
func (e *Engine) Unsaved() bool { return len(e.unsaved) > 0 || len(e.dropped) > 0 }

// Save writes the records that changed since the last Save.
func (e *Engine) Save(w Writer) {
	for _, number := range e.dropped {
		w.DeletePrefix(jobPrefix(nil, number))
	}
	for _, j := range e.unsaved {
		e.saveJob(j, w)
	}
	clear(e.unsaved)
	e.dropped, e.unsaved = nil, e.unsaved[:0]
	e.record = e.clocks.appendRecord(e.record[:0])
	w.Put([]byte{clocksRecord}, e.record)
}

func (e *Engine) saveJob(j *job, w Writer) {
	if !j.stored && j != e.own {
		w.Put(append(jobPrefix(nil, j.number), definitionRecord), appendDefinition(nil, j))
	}
	for _, name := range j.removed {
		if e.name = keyPrefix(e.name, j.number, name); j.matcher != nil {
			w.DeletePrefix(e.name)
		} else {
			w.Delete(e.name)
		}
	}
	if j.windows != nil {
		j.windows.SaveTerms(func(number uint32, record []byte) {
			if key := binary.BigEndian.AppendUint32(append(jobPrefix(nil, j.number), termsRecord), number); record != nil {
				w.Put(key, record)
			} else {
				w.Delete(key)
			}
		})
	}
	for _, id := range j.changed {
		if k := j.keys.At(id); k.has(changed) {
			k.flags = k.flags&^changed | stored
			e.saveKey(j, id, w)
		}
	}
	j.stored, j.listed, j.removed, j.changed = true, false, nil, j.changed[:0]
}

func (e *Engine) saveKey(j *job, id uint32, w Writer) {
	e.name = keyPrefix(e.name, j.number, j.name(id))
	e.record = j.appendKey(e.record[:0], id)
	w.Put(e.name, e.record)
	if j.matcher == nil {
		return
	}
	prefix := len(e.name)
	part := func(sub []byte) []byte {
		e.name = append(e.name[:prefix], sub...)
		return e.name
	}
	j.matcher.Save(j.matches.At(id), func(sub, value []byte) { w.Put(part(sub), value) }, func(sub []byte) { w.Delete(part(sub)) })
}

func (c *clocks) appendRecord(b []byte) []byte {
	b = wire.AppendUint(wire.AppendSpan(b, c.wall), uint64(len(c.inputs)))
	for _, in := range c.inputs {
		b = wire.AppendSpan(wire.AppendBytes(b, in.name), in.running)
	}
	return b
}

// appendDefinition stores the whole rule, so that its windows can finish and its alarms be
// resolved even if it is changed or deleted while weir is stopped.
func appendDefinition(b []byte, j *job) []byte {
	p := j.program
	definition, _ := json.Marshal(p.Rule) // a rule that compiled holds nothing that JSON cannot
	return wire.AppendBytes(wire.AppendBytes(wire.AppendBytes(b, p.ID), p.Shape), definition)
}

func (j *job) appendKey(b []byte, id uint32) []byte {
	k := j.keys.At(id)
	b = wire.AppendUint(wire.AppendUint(b, uint64(k.flags&storedFlags)), uint64(k.input))
	b = wire.AppendSpan(b, k.last)
	b = wire.AppendSpan(b, k.clock-k.last)
	b = wire.AppendSpan(b, k.arrived-k.last)
	b = wire.AppendSpan(b, k.seen)
	b = wire.AppendFloat(b, k.value)
	if j.windows != nil {
		b = j.windows.AppendSeries(b, &k.series, k.last)
	}
	if x := j.peek(id); x != nil {
		b = x.appendRecord(b)
	}
	return b
}

func (x *extra) appendRecord(b []byte) []byte {
	b = wire.AppendSpan(x.alarm.AppendRecord(b), x.offset)
	if b = wire.AppendInt(b, x.run.count); x.run.count > 0 {
		b = wire.AppendSpan(wire.AppendSpan(wire.AppendSpan(b, x.run.first), x.run.arrived), x.run.latest)
	}
	if b = wire.AppendUint(b, uint64(len(x.notes))); len(x.notes) > 0 {
		for _, hole := range slices.Sorted(maps.Keys(x.notes)) {
			b = wire.AppendBytes(wire.AppendBytes(b, hole), x.notes[hole])
		}
	}
	if b = wire.AppendBool(b, x.held != nil); x.held != nil {
		r := x.held
		b = wire.AppendSpan(wire.AppendSpan(b, r.Time), r.Arrival)
		b = wire.AppendBytes(wire.AppendBytes(b, r.Topic), r.Payload)
		b = wire.AppendUint(b, uint64(len(r.Values)))
		for _, v := range r.Values {
			b = v.AppendRecord(b)
		}
	}
	return b
}
