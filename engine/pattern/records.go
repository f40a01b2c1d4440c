package pattern

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"weir/engine/expr"
	"weir/engine/wire"
)

// A key is stored as a header and one record for each reading that it holds.
//
//	"h"                 Released, the number of readings in the log
//	"r" time arrival    marks, standsFor, payload, then the details if there are any:
//	                    the plan's slots, its lookups if it has any, the params, and the message's fields by name
//
// Time and arrival are big-endian, so the records sort in sequence order: first the log, then
// the waiting readings. A reading's record does not change when the reading is released.
const (
	headerTag     = 'h'
	readingTag    = 'r'
	readingSubLen = 17
)

// Save reports what has changed since the last Save or Restore. The arguments of put and del
// are valid during the call.
func (m *Matcher) Save(k *Key, put func(sub, value []byte), del func(sub []byte)) {
	if !k.dirty {
		return
	}
	k.dirty = false
	logged := 0
	if s := k.state; s != nil {
		for _, p := range s.dropped {
			m.record = appendSub(m.record[:0], p)
			del(m.record)
		}
		s.dropped = nil
		m.saveReadings(s.log.all()[max(s.savedTo-s.log.head, 0):], put)
		m.saveReadings(s.waiting.heap, put)
		s.savedTo, logged = s.log.end(), s.log.len()
		if s.empty() {
			m.close(k)
		}
	}
	m.record = append(m.record[:0], headerTag)
	m.record = wire.AppendUint(wire.AppendFixed(m.record, k.Released()), uint64(logged))
	put(m.record[:1], m.record[1:])
}

func (m *Matcher) saveReadings(readings []reading, put func(sub, value []byte)) {
	for i := range readings {
		if r := &readings[i]; !r.upToDate {
			m.record = m.appendReading(appendSub(m.record[:0], r.order), r)
			put(m.record[:readingSubLen], m.record[readingSubLen:])
			r.stored, r.upToDate = true, true
		}
	}
}

func appendSub(dst []byte, p order) []byte {
	dst = binary.BigEndian.AppendUint64(append(dst, readingTag), uint64(p.time^math.MinInt64))
	return binary.BigEndian.AppendUint64(dst, uint64(p.arrival))
}

func (p *plan) appendReading(dst []byte, r *reading) []byte {
	dst = wire.AppendUint(dst, uint64(r.marks))
	dst = wire.AppendInt(dst, r.standsFor)
	dst = wire.AppendBytes(dst, r.payload)
	d := r.details
	if dst = wire.AppendBool(dst, d != nil); d == nil {
		return dst
	}
	for _, slot := range p.slots {
		dst = d.values[slot].AppendRecord(dst)
	}
	if p.lookups > 0 {
		dst = wire.AppendBytes(dst, d.lookups)
	}
	dst = wire.AppendUint(dst, uint64(len(d.params)))
	for _, param := range d.params {
		dst = wire.AppendFloat(dst, param)
	}
	dst = wire.AppendUint(dst, uint64(len(d.notes)))
	for _, n := range d.notes {
		dst = wire.AppendBytes(wire.AppendBytes(dst, n.hole), n.text)
	}
	return dst
}

// Restore takes one of the key's records, in ascending order of sub, and copies what it needs.
func (m *Matcher) Restore(k *Key, sub, value []byte) error {
	r := wire.NewReader(value)
	switch {
	case len(sub) == 1 && sub[0] == headerTag:
		k.released = r.Fixed() ^ math.MinInt64
		m.open(k).restoring = r.Uint()
	case len(sub) == readingSubLen && sub[0] == readingTag && k.state != nil:
		m.restoreReading(k.state, sub, r)
	default:
		r.Fail()
	}
	if err := r.Done(); err != nil {
		return fmt.Errorf("pattern state: %w", err)
	}
	return nil
}

func (m *Matcher) restoreReading(s *state, sub []byte, from *wire.Reader) {
	r := reading{stored: true, upToDate: true}
	r.time = int64(binary.BigEndian.Uint64(sub[1:])) ^ math.MinInt64
	r.arrival = int64(binary.BigEndian.Uint64(sub[9:]))
	r.marks, r.standsFor, r.payload = marks(from.Uint()), from.Int(), slices.Clone(from.Bytes())
	if from.Bool() {
		r.details = m.readDetails(from)
	} else if r.marks != 0 && m.readsFields() {
		from.Fail()
	}
	if from.Done() != nil {
		return
	}
	s.nextArrival = max(s.nextArrival, r.arrival+1)
	if s.restoring == 0 {
		s.waiting.push(&r)
		return
	}
	s.restoring--
	s.log.push(&r)
	s.savedTo, s.needsRebuild = s.log.end(), true
}

func (p *plan) readDetails(from *wire.Reader) *details {
	d := p.newDetails(nil)
	for _, slot := range p.slots {
		d.values[slot] = expr.ReadValue(from)
	}
	if p.lookups > 0 {
		d.lookups = slices.Clone(from.Bytes())
	}
	for range from.Count() {
		d.params = append(d.params, from.Float())
	}
	if len(d.params) != len(p.program.Params) || len(d.lookups) != p.lookups {
		from.Fail()
	}
	for range from.Count() {
		d.notes = append(d.notes, note{from.Text(), from.Text()})
	}
	d.measure()
	return d
}

// Restored follows the key's last record, and sets its Size. The partial matches are rebuilt when first needed.
func (m *Matcher) Restored(k *Key) error {
	s := k.state
	if s == nil {
		return nil
	}
	missing := s.restoring
	s.restoring = 0
	m.close(k)
	if missing > 0 {
		return fmt.Errorf("pattern state lacks %d readings: %w", missing, wire.ErrMalformed)
	}
	return nil
}
