// Package window keeps the open windows of one rule: which of them a reading joins, their running
// aggregates, and when they fire and close. It never holds a reading.
package window

import (
	"math"

	"weir/engine/alarm"
	"weir/engine/expr"
	"weir/engine/rule"
	"weir/engine/slab"
)

// Never is later than any window's end.
const Never = math.MaxInt64

const (
	windowBytes      = 40
	accumulatorBytes = 32
)

// Series is one key's windows. Make it with NewSeries.
type Series struct {
	floor  int64  // no window may start before this, so that none that has closed comes back
	newest uint32 // the head of a list that runs by falling start; 0 if empty
	oldest uint32 // its tail
}

// NewSeries returns a series with no windows.
func NewSeries() Series { return Series{floor: math.MinInt64} }

type window struct {
	start, end int64
	count      int64
	older      uint32
	terms      uint32
	firings    uint32
	changed    bool // it holds something that no firing has shown
}

// Firing is a window's result, with the settings that it opened under.
type Firing struct {
	alarm.Sample
	Settings *rule.Settings
	// Newest is false if the key has already fired a later window.
	Newest bool
}

// Table holds the windows of all of a rule's keys.
type Table struct {
	program      *rule.Program
	windows      slab.Slab[window] // number 0 is not used
	accumulators slab.Slab[accumulator]
	free         uint32 // a list through window.older
	open         int64
	terms        termsTable

	arguments []float64 // the prepared reading's value for each aggregate; NaN for none
	results   []float64
	env       expr.Env
	due       []uint32
}

// NewTable makes an empty table for p.
func NewTable(p *rule.Program) *Table {
	n := len(p.Aggregates)
	t := &Table{program: p, arguments: make([]float64, n), results: make([]float64, n)}
	t.grow()
	return t
}

// SetProgram replaces the program by one of the same shape. Open windows keep their settings.
func (t *Table) SetProgram(p *rule.Program, lists expr.Lists) {
	t.program, t.env.Lists = p, lists
}

// Size is the memory in use, in bytes.
func (t *Table) Size() int64 {
	return t.open * (windowBytes + accumulatorBytes*int64(len(t.results)))
}

func (t *Table) grow() uint32 {
	for range t.results {
		t.accumulators.Grow()
	}
	return t.windows.Grow()
}

func (t *Table) accumulator(id uint32, aggregate int) *accumulator {
	return t.accumulators.At(id*uint32(len(t.results)) + uint32(aggregate))
}

// insert links w into s behind the window newer, or at the head if that is 0.
func (t *Table) insert(s *Series, newer uint32, w window) uint32 {
	id := t.free
	if id == 0 {
		id = t.grow()
	}
	t.free = t.windows.At(id).older
	link := t.link(s, newer)
	w.older, *link = *link, id
	if *t.windows.At(id) = w; w.older == 0 {
		s.oldest = id
	}
	for i := range t.results {
		*t.accumulator(id, i) = accumulator{}
	}
	t.terms.hold(w.terms)
	t.open++
	return id
}

// remove unlinks the window behind newer.
func (t *Table) remove(s *Series, newer uint32) {
	link := t.link(s, newer)
	id := *link
	w := t.windows.At(id)
	if t.terms.release(w.terms); w.older == 0 {
		s.oldest = newer
	}
	*link, w.older, t.free = w.older, t.free, id
	t.open--
}

func (t *Table) link(s *Series, newer uint32) *uint32 {
	if newer == 0 {
		return &s.newest
	}
	return &t.windows.At(newer).older
}

// Drop discards all of s without firing it.
func (t *Table) Drop(s *Series) {
	for s.newest != 0 {
		t.remove(s, 0)
	}
	*s = NewSeries()
}

// sample computes a window's value, which is NaN if it has none.
func (t *Table) sample(id uint32) alarm.Sample {
	w := t.windows.At(id)
	for i, aggregate := range t.program.Aggregates {
		t.results[i] = t.accumulator(id, i).result(aggregate.Func)
	}
	t.env.Aggregates, t.env.Params = t.results, t.terms.settings(w.terms).Params
	value, ok := t.program.Value.Number(&t.env)
	if !ok {
		value = math.NaN()
	}
	return alarm.Sample{Start: w.start, End: w.end, Value: value, Count: w.count, Revision: w.firings}
}

// Open is a window as it stands now. Its Revision is the number of times that it has fired.
type Open struct {
	alarm.Sample
	Settings *rule.Settings
}

// Inspect returns up to limit of the newest windows of s, newest first.
func (t *Table) Inspect(s *Series, limit int) []Open {
	var open []Open
	for id := s.newest; id != 0 && len(open) < limit; id = t.windows.At(id).older {
		open = append(open, Open{t.sample(id), t.terms.settings(t.windows.At(id).terms)})
	}
	return open
}

// Warm loads the newest windows of s into the processor's cache. The result means nothing.
func (t *Table) Warm(s *Series) int64 {
	w := t.windows.At(s.newest)
	return w.end + t.accumulator(s.newest, 0).n + t.windows.At(w.older).end
}
