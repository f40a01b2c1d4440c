package payload

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"weir/engine/expr"
	"weir/engine/report"
)

// The labels of RFC 8428, in the order of senmlLabels. The base fields come first.
const (
	senmlBaseName = iota
	senmlBaseTime
	senmlBaseUnit
	senmlBaseValue
	senmlBaseSum
	senmlVersion
	senmlName
	senmlTime
	senmlUnit
	senmlValue
	senmlSum
	senmlString
	senmlBool
	senmlData

	senmlLabels = "bn bt bu bv bs bver n t u v s vs vb vd"
)

const (
	// A resolved time below 2**28 seconds is relative to now.
	senmlAbsolute = (1 << 28) * int64(1e9)
	// Version 10 is RFC 8428's. RFC 9100 makes the rest feature bits, of which 16 only adds units.
	senmlKnownVersion   = 10
	senmlSecondaryUnits = 16
)

var errSenML = errors.New("not SenML")

// senmlBase is the base fields in force. Each lasts until a record gives it anew.
type senmlBase struct {
	name, unit []byte
	time       int64
	value, sum expr.Value // numbers, or no value
}

// readSenML reads a SenML pack in JSON, a reading to a record.
func (d *Decoder) readSenML(g *group) error {
	data := trim(d.message.Payload)
	if d.senml == nil {
		d.senml = NewExtractor(d.options.MaxDepth, strings.Fields(senmlLabels)...)
	}
	if !is(data, 0, '[') {
		return fmt.Errorf("%w: a pack is a JSON array of records", errSenML)
	}
	var base senmlBase
	var err error
	pack := &d.senml.scanner
	pack.text = pack.text[:0]
	end := items(data, 0, func(i int) int {
		clear(pack.values)
		end := pack.value(data, i, &d.senml.fields.root, 1)
		if end > 0 {
			if err = d.readSenMLRecord(g, &base, data[i:end], pack.values); err != nil {
				return ^i
			}
		}
		return end
	})
	if err != nil {
		return err
	}
	return pack.check(data, end)
}

func (d *Decoder) readSenMLRecord(g *group, base *senmlBase, record []byte, v []expr.Value) error {
	if err := d.checkSenMLRecord(record, v); err != nil {
		return err
	}
	if err := base.update(v); err != nil {
		return err
	}
	offset, err := senmlNanos(&v[senmlTime])
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(v[senmlName:], func(field expr.Value) bool { return field.Kind != expr.None }) {
		return nil // a record of base fields alone
	}
	value, sum := base.resolve(v)
	if value.Kind == expr.None && v[senmlSum].Kind == expr.None && base.value.Kind != expr.None && !d.hasSenMLValue(record) {
		value = base.value
	}
	if value.Kind == expr.None && sum.Kind == expr.None && v[senmlName].Kind == expr.None {
		return nil
	}
	start := len(d.batch.json)
	d.batch.name = append(append(d.batch.name[:0], base.name...), v[senmlName].Text...)
	json := expr.AppendJSONString(append(d.batch.json, `{"name":`...), d.batch.name)
	json = value.AppendJSON(append(json, `,"value":`...))
	if sum.Kind != expr.None {
		json = sum.AppendJSON(append(json, `,"sum":`...))
	}
	if unit := v[senmlUnit].Text; unit != nil {
		json = expr.AppendJSONString(append(json, `,"unit":`...), unit)
	} else if base.unit != nil {
		json = expr.AppendJSONString(append(json, `,"unit":`...), base.unit)
	}
	if offset += base.time; offset >= senmlAbsolute {
		json, offset = strconv.AppendInt(append(json, `,"timestamp":`...), offset, 10), 0
	}
	json = append(json, '}')
	d.batch.json = json
	r, err := d.addRendered(g, start)
	if err == nil {
		r.offset = max(offset, -senmlAbsolute)
	}
	return err
}

// checkSenMLRecord refuses what the RFC forbids a reader to use: a newer version, or an unknown label that ends in _.
func (d *Decoder) checkSenMLRecord(record []byte, v []expr.Value) error {
	if record[0] != '{' {
		return fmt.Errorf("%w: a record is not an object", errSenML)
	}
	if version := v[senmlVersion].Num; version > senmlKnownVersion && version != senmlKnownVersion|senmlSecondaryUnits {
		return fmt.Errorf("SenML version %v is newer than weir reads", version)
	}
	var err error
	if bytes.IndexByte(record, '_') >= 0 {
		d.senml.scanner.members(record, func(label, _ []byte) {
			if bytes.HasSuffix(label, []byte("_")) {
				err = fmt.Errorf("the SenML label %q must be understood, and weir does not know it", report.Excerpt(label, exampleLength))
			}
		})
	}
	return err
}

func (b *senmlBase) update(v []expr.Value) (err error) {
	if v[senmlBaseName].Kind != expr.None {
		b.name = v[senmlBaseName].Text
	}
	if v[senmlBaseUnit].Kind != expr.None {
		b.unit = v[senmlBaseUnit].Text
	}
	if value, ok := v[senmlBaseValue].Float(); ok {
		b.value = expr.Num(value)
	}
	if sum, ok := v[senmlBaseSum].Float(); ok {
		b.sum = expr.Num(sum)
	}
	if v[senmlBaseTime].Kind != expr.None {
		b.time, err = senmlNanos(&v[senmlBaseTime])
	}
	return err
}

// hasSenMLValue reports whether a record has a value's label, be it with null. A value that is left
// out counts as 0 and so reads as the base value, which the null of a failed sensor must not.
func (d *Decoder) hasSenMLValue(record []byte) (found bool) {
	d.senml.scanner.members(record, func(label, _ []byte) {
		switch string(label) {
		case "v", "vs", "vb", "vd":
			found = true
		}
	})
	return found
}

// resolve returns the value that a record gives, of whichever type, and its sum.
func (b *senmlBase) resolve(v []expr.Value) (value, sum expr.Value) {
	value = plusBase(v[senmlValue], b.value.Num)
	for label := senmlString; label <= senmlData && value.Kind == expr.None; label++ {
		value = v[label]
	}
	if v[senmlSum].Kind == expr.None {
		return value, b.sum
	}
	return value, plusBase(v[senmlSum], b.sum.Num)
}

func plusBase(v expr.Value, base float64) expr.Value {
	if own, ok := v.Float(); ok && base != 0 {
		return expr.Num(own + base)
	}
	return v
}

// senmlNanos reads seconds. Its bound keeps the sum of a base time and a time from overflowing.
func senmlNanos(v *expr.Value) (int64, error) {
	if v.Kind == expr.None {
		return 0, nil
	}
	if numberEnd(v.Text, 0) == len(v.Text) {
		if nanos, ok := splitDecimal(v.Text).scaled(9); ok && nanos < 1<<62 && nanos > -1<<62 {
			return nanos, nil
		}
		if nanos, ok := epoch(v.Text); ok && nanos < 1<<62 {
			return nanos, nil // milliseconds, against the RFC but not in doubt
		}
	}
	return 0, fmt.Errorf("%w: the time %q is not a number of seconds", errSenML, report.Excerpt(v.Text, exampleLength))
}
