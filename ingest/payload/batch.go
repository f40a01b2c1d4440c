package payload

import (
	"cmp"
	"fmt"
	"slices"

	"weir/engine/expr"
)

const (
	// maxGrowth bounds how many times MaxPayload a message may take with each reading written out in full.
	// Outer fields, base names and aliases let a short message stand for a very long one.
	maxGrowth = 16
	// Buffers for more readings or bytes than these are let go after the message that needed them.
	keptRows = 1 << 12
	keptText = 1 << 18
)

// batch holds the readings of one message until all are known to be sound and can be put in time order.
type batch struct {
	rows  []row
	order []timedRow
	json  []byte // the readings of a format other than JSON
	name  []byte // scratch for a transcoder
}

// row is one reading. It holds only the cells that it has, so a batch is no larger than its message warrants.
type row struct {
	outer, own span
	object     []byte // as JSON
	payload    []byte // for the rules
	// offset is how long after the message's arrival a reading with no time of its own was taken.
	offset int64
}

// span is a run of the scanner's cells.
type span struct{ from, to int }

type timedRow struct {
	row int
	moment
}

func (b *batch) reset() {
	b.rows, b.json = b.rows[:0], b.json[:0]
}

// startCells makes the scanner collect cells.
func (s *scanner) startCells() {
	s.values, s.cells = nil, s.cells[:0]
}

// find returns the last value in a span that is for slot.
func (s *scanner) find(in span, slot int) (expr.Value, bool) {
	for i := in.to - 1; i >= in.from; i-- {
		if s.cells[i].slot == slot {
			return s.cells[i].value, true
		}
	}
	return expr.Value{}, false
}

// addRendered makes a reading of the object that a transcoder has written in batch.json from start on.
func (d *Decoder) addRendered(g *group, start int) (*row, error) {
	if len(d.batch.json)/maxGrowth > d.options.MaxPayload {
		return nil, d.errGrowth()
	}
	if len(d.batch.rows) == 0 {
		d.scanner.startCells()
	}
	object := d.batch.json[start:]
	if err := d.scanner.check(object, d.readElement(g, object, 0, 0, span{})); err != nil {
		return nil, err
	}
	return &d.batch.rows[len(d.batch.rows)-1], nil
}

func (d *Decoder) errGrowth() error {
	return fmt.Errorf("written out in full, the readings are %w of %d bytes", errTooLarge, int64(d.options.MaxPayload)*maxGrowth)
}

// deliverBatch passes on the batch's readings, in each timing's order.
func (d *Decoder) deliverBatch(g *group) {
	if d.sampleDue(g) {
		d.sampleGroup(g, d.describeBatch(g))
	}
	clear(g.values)
	d.fillEnvelope(g)
	for _, t := range g.timings {
		for _, timed := range d.sortRows(g, t) {
			r := &d.batch.rows[timed.row]
			outer, own := d.scanner.cells[r.outer.from:r.outer.to], d.scanner.cells[r.own.from:r.own.to]
			g.load(outer)
			g.load(own)
			d.deliver(g, t, timed.moment, r.payload)
			g.unload(outer)
			g.unload(own)
		}
	}
	if cap(d.batch.rows) > keptRows || cap(d.batch.json) > keptText {
		d.batch, d.scanner.cells = batch{}, nil
	}
}

func (d *Decoder) sortRows(g *group, t *timing) []timedRow {
	order := d.batch.order[:0]
	for i := range d.batch.rows {
		r := &d.batch.rows[i]
		v, ok := d.scanner.find(r.own, t.slot)
		if !ok {
			v, ok = d.scanner.find(r.outer, t.slot)
		}
		if !ok && t.slot != noSlot {
			v = g.values[t.slot] // from the envelope, if anywhere
		}
		order = append(order, timedRow{i, d.momentOf(t, &v, r.offset)})
	}
	byTime := func(a, b timedRow) int { return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.row, b.row)) }
	slices.SortFunc(order, byTime)
	d.batch.order = order
	return order
}

func (g *group) load(cells []cell) {
	for i := range cells {
		g.values[cells[i].slot] = cells[i].value
	}
}

func (g *group) unload(cells []cell) {
	for i := range cells {
		g.values[cells[i].slot] = expr.Value{}
	}
}
