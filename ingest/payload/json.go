package payload

import (
	"bytes"
	"errors"
	"unicode"
	"unicode/utf8"

	"weir/engine/expr"
	"weir/engine/report"
)

var (
	errEmpty  = errors.New("the payload is empty")
	errBinary = errors.New("the payload is not text; if it is Sparkplug B, set the rule's format")
	errWords  = errors.New("the payload is not JSON")
)

// readJSON delivers the readings of a JSON or bare payload.
func (d *Decoder) readJSON(g *group) error {
	data := trim(d.message.Payload)
	if len(data) == 0 {
		return errEmpty
	}
	if data[0] == '[' || (data[0] == '{' && g.eachSlot != noSlot) {
		return d.readMany(g, data)
	}
	clear(g.values)
	d.scanner.values = g.values
	var err error
	if data[0] == '{' {
		err = d.scanner.check(data, d.scanner.object(data, 0, &g.fields.root, 1))
	} else {
		err = d.readBare(g, data)
	}
	if err == nil {
		d.deliverOne(g, data)
	}
	return err
}

// readBare reads a payload such as 21.5 or ON.
func (d *Decoder) readBare(g *group, data []byte) error {
	f := g.fields.root.member([]byte(bareField))
	if d.scanner.value(data, 0, f, 0) == len(data) {
		return nil
	}
	if err := checkWords(data); err != nil {
		return err
	}
	if !g.takesText {
		return errWords
	}
	if f != nil && f.wanted {
		d.scanner.store(f, expr.Text, 0, data)
	}
	return nil
}

// checkWords tells plain words from binary data and from the remains of a JSON message.
func checkWords(data []byte) error {
	if !utf8.Valid(data) || bytes.ContainsFunc(data, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }) {
		return errBinary
	}
	if bytes.ContainsAny(data, `"{}`) {
		return errWords
	}
	return nil
}

// readMany reads a payload that is an array, or holds one at the rules' each, or both.
func (d *Decoder) readMany(g *group, data []byte) error {
	d.batch.reset()
	d.scanner.startCells()
	var end int
	if data[0] == '[' {
		end = items(data, 0, func(i int) int { return d.readOuter(g, data, i, 1) })
	} else {
		end = d.readOuter(g, data, 0, 0)
	}
	if err := d.scanner.check(data, end); err != nil {
		return err
	}
	if d.repeatedBytes(g)/maxGrowth > int64(d.options.MaxPayload) {
		return d.errGrowth()
	}
	if len(d.batch.rows) == 0 {
		d.noElements(g, data)
	}
	d.deliverBatch(g)
	return nil
}

// repeatedBytes measures what the batch's readings share, and the rules would go through again for each.
func (d *Decoder) repeatedBytes(g *group) (total int64) {
	const usualEnvelope = 256
	envelope := int64(max(0, len(d.message.Topic)+len(d.message.Key)-usualEnvelope))
	var outer span
	var size int64
	for i := range d.batch.rows {
		if r := &d.batch.rows[i]; r.outer != outer {
			outer, size = r.outer, 0
			for _, c := range d.scanner.cells[outer.from:outer.to] {
				if size++; c.slot != g.eachSlot {
					size += int64(len(c.value.Text))
				}
			}
		}
		total += size + envelope
	}
	return total
}

// readOuter adds the value at i to the batch: itself, or under each, the elements of the array in it.
func (d *Decoder) readOuter(g *group, data []byte, i, depth int) int {
	if g.eachSlot == noSlot {
		return d.readElement(g, data, i, depth, span{})
	}
	outer := span{from: len(d.scanner.cells)}
	end := d.scanner.value(data, i, &g.fields.root, depth)
	outer.to = len(d.scanner.cells)
	if array, _ := d.scanner.find(outer, g.eachSlot); end > 0 && array.Kind == expr.Raw {
		if array.Text[0] == '{' {
			d.readElement(g, array.Text, 0, 0, outer) // some senders leave out the brackets around a lone element
		} else {
			items(array.Text, 0, func(i int) int { return d.readElement(g, array.Text, i, 0, outer) })
		}
	}
	return end
}

// readElement adds the value at i to the batch as one reading.
func (d *Decoder) readElement(g *group, data []byte, i, depth int, outer span) int {
	f := &g.fields.root
	if !is(data, i, '{') {
		f = f.member([]byte(bareField))
	}
	from := len(d.scanner.cells)
	end := d.scanner.value(data, i, f, depth)
	if end > 0 {
		own := span{from, len(d.scanner.cells)}
		d.batch.rows = append(d.batch.rows, row{outer: outer, own: own, object: data[i:end], payload: data[i:end]})
	}
	return end
}

func (d *Decoder) noElements(g *group, data []byte) {
	detail := "the array is empty"
	if g.eachSlot != noSlot {
		detail = "there are no elements at " + g.each.String()
	}
	for program := range g.programs {
		d.observer.watches[program].lackedElements = true
		d.setAsideFor(program, report.NoValue, detail, data)
	}
}
