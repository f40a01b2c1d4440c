package window

import (
	"time"

	"weir/engine/rule"
	"weir/engine/wire"
)

// maxTerms bounds the number read from a record; each entry in use needs a window of its own.
const maxTerms = 1 << 24

// AppendSeries appends the stored form of s. Its times are relative to base, which keeps them short.
func (t *Table) AppendSeries(b []byte, s *Series, base int64) []byte {
	b = wire.AppendSpan(b, s.floor-base)
	for id := s.newest; id != 0; {
		w := t.windows.At(id)
		b = wire.AppendUint(b, uint64(w.count))
		b = wire.AppendSpan(b, w.start-base)
		b = wire.AppendSpan(b, w.end-w.start)
		b = wire.AppendUint(b, uint64(w.terms))
		b = wire.AppendUint(b, uint64(w.firings))
		b = wire.AppendBool(b, w.changed)
		for i, aggregate := range t.program.Aggregates {
			b = t.accumulator(id, i).appendRecord(b, aggregate.Func, w.start)
		}
		base, id = w.start, w.older
	}
	return wire.AppendUint(b, 0) // no window is empty, so a count of 0 ends the list
}

// ReadSeries reads what AppendSeries wrote, after RestoreTerms. A window whose settings
// were lost takes fallback.
func (t *Table) ReadSeries(r *wire.Reader, base int64, fallback *rule.Settings) Series {
	s, newer := Series{floor: base + r.Span()}, uint32(0)
	for count := r.Uint(); count > 0; count = r.Uint() {
		w := window{count: int64(count), start: base + r.Span()}
		w.end, w.terms, w.firings, w.changed = w.start+r.Span(), uint32(r.Uint()), uint32(r.Uint()), r.Bool()
		if w.terms >= maxTerms {
			r.Fail()
			break
		}
		if w.terms >= uint32(len(t.terms.entries)) || t.terms.settings(w.terms) == nil {
			own := *fallback
			t.terms.set(w.terms, &own)
		}
		base, newer = w.start, t.insert(&s, newer, w)
		for i, aggregate := range t.program.Aggregates {
			*t.accumulator(newer, i) = readAccumulator(r, aggregate.Func, w.start)
		}
	}
	return s
}

// SaveTerms reports each entry of settings that changed since the last call; record is nil if it is gone.
func (t *Table) SaveTerms(save func(number uint32, record []byte)) {
	for _, n := range t.terms.unsaved {
		entry := &t.terms.entries[n]
		entry.unsaved = false
		if entry.settings == nil {
			save(n, nil)
		} else {
			save(n, appendSettings(nil, entry.settings))
		}
	}
	t.terms.unsaved = t.terms.unsaved[:0]
}

// RestoreTerms takes back a record from SaveTerms.
func (t *Table) RestoreTerms(number uint32, record []byte) error {
	r := wire.NewReader(record)
	s := readSettings(r)
	if number >= maxTerms || s.Window <= 0 || len(s.Params) != len(t.program.Params) {
		r.Fail()
	}
	if err := r.Done(); err != nil {
		return err
	}
	t.terms.set(number, s)
	return nil
}

// Restored follows the last ReadSeries, and frees the entries of settings that no window uses.
func (t *Table) Restored() {
	t.terms.free = nil
	for n, entry := range t.terms.entries {
		if entry.windows == 0 {
			t.terms.hold(uint32(n))
			t.terms.release(uint32(n))
		}
	}
}

func appendSettings(b []byte, s *rule.Settings) []byte {
	for _, v := range [...]float64{s.Above, s.Below, s.ClearMargin} {
		b = wire.AppendFloat(b, v)
	}
	for _, d := range [...]time.Duration{s.Window, s.For, s.ClearFor} {
		b = wire.AppendSpan(b, int64(d))
	}
	b = wire.AppendUint(b, uint64(len(s.Params)))
	for _, v := range s.Params {
		b = wire.AppendFloat(b, v)
	}
	return b
}

func readSettings(r *wire.Reader) *rule.Settings {
	s := &rule.Settings{Enabled: true, Above: r.Float(), Below: r.Float(), ClearMargin: r.Float()}
	s.Window, s.For, s.ClearFor = time.Duration(r.Span()), time.Duration(r.Span()), time.Duration(r.Span())
	s.Params = make([]float64, r.Count())
	for i := range s.Params {
		s.Params[i] = r.Float()
	}
	return s
}
