package payload

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"weir/engine/expr"
)

var errLineProtocol = errors.New("not InfluxDB line protocol")

// readInflux reads InfluxDB line protocol, a reading to a line. A bad line is set aside alone.
func (d *Decoder) readInflux(g *group) error {
	data := trim(d.message.Payload)
	if len(data) == 0 {
		return errEmpty
	}
	for ; len(data) > 0; data = data[skipSpace(data, 0):] {
		if data[0] == '#' {
			_, data, _ = bytes.Cut(data, []byte("\n"))
			continue
		}
		start := len(d.batch.json)
		line := influxLine{data: data, json: d.batch.json, name: d.batch.name}
		if fault := line.read(); fault != "" {
			var bad []byte
			bad, data, _ = bytes.Cut(data, []byte("\n"))
			d.refuse(fmt.Errorf("%w: %s", errLineProtocol, fault), bad)
			continue
		}
		d.batch.json, d.batch.name = line.json, line.name
		r, err := d.addRendered(g, start)
		if err != nil {
			return err
		}
		r.payload, data = data[:line.at], data[line.at:]
	}
	return nil
}

// influxLine puts the line that data begins with into JSON.
type influxLine struct {
	data []byte
	at   int
	json []byte
	name []byte // scratch for unescaping
}

// read returns what is wrong with the line, if anything.
func (l *influxLine) read() (fault string) {
	l.json = append(l.json, `{"measurement":`...)
	if !l.word(measurementEscapes, ' ') {
		return "the measurement is missing"
	}
	for l.take(',') {
		if !l.key() || !l.word(nameEscapes, ' ') {
			return "a tag is not name=value"
		}
	}
	if !l.spaces() {
		return "there are no fields"
	}
	for more := true; more; more = l.take(',') {
		if !l.key() {
			return "a field is not name=value"
		}
		if !l.fieldValue() {
			return "a field's value is not a number, a boolean or a quoted string"
		}
	}
	if l.spaces() && !l.atEnd() {
		stamp := l.token()
		if numberEnd(stamp, 0) != len(stamp) {
			return "the timestamp is not a number"
		}
		l.json = append(append(l.json, `,"timestamp":`...), stamp...)
		l.spaces()
	}
	if !l.atEnd() {
		return "there is more after the timestamp"
	}
	l.json = append(l.json, '}')
	return ""
}

func (l *influxLine) take(c byte) bool {
	if is(l.data, l.at, c) {
		l.at++
		return true
	}
	return false
}

func (l *influxLine) spaces() bool {
	start := l.at
	for is(l.data, l.at, ' ') {
		l.at++
	}
	return l.at > start
}

func (l *influxLine) atEnd() bool {
	return l.at == len(l.data) || l.data[l.at] == '\n' || l.data[l.at] == '\r'
}

func (l *influxLine) key() bool {
	l.json = append(l.json, ',')
	ok := l.word(nameEscapes, '=') && l.take('=')
	l.json = append(l.json, ':')
	return ok
}

// What a backslash escapes in each part of a line. Before anything else it is itself.
const (
	measurementEscapes = `\, `
	nameEscapes        = `\, =`
	stringEscapes      = `\"`
)

// keep adds the next character to l.name.
func (l *influxLine) keep(escapes string) {
	if l.data[l.at] == '\\' && l.at+1 < len(l.data) && strings.IndexByte(escapes, l.data[l.at+1]) >= 0 {
		l.at++
	}
	l.name = append(l.name, l.data[l.at])
	l.at++
}

// word writes a name or a tag's value, which ends at a comma, a space or the given byte.
func (l *influxLine) word(escapes string, end byte) bool {
	l.name = l.name[:0]
	for !l.atEnd() && l.data[l.at] != ',' && l.data[l.at] != ' ' && l.data[l.at] != end {
		l.keep(escapes)
	}
	l.json = expr.AppendJSONString(l.json, l.name)
	return len(l.name) > 0
}

func (l *influxLine) token() []byte {
	start := l.at
	for !l.atEnd() && l.data[l.at] != ',' && l.data[l.at] != ' ' {
		l.at++
	}
	return l.data[start:l.at]
}

func (l *influxLine) fieldValue() bool {
	if l.take('"') {
		return l.quoted()
	}
	token := l.token()
	switch string(token) {
	case "":
		return false
	case "t", "T", "true", "True", "TRUE":
		l.json = strconv.AppendBool(l.json, true)
		return true
	case "f", "F", "false", "False", "FALSE":
		l.json = strconv.AppendBool(l.json, false)
		return true
	}
	if last := len(token) - 1; last > 0 && (token[last] == 'i' || token[last] == 'u') {
		token = token[:last]
	}
	if end, _ := wordEnd(token, 0); end == len(token) || numberEnd(token, 0) == len(token) {
		l.json = append(l.json, token...)
		return true
	}
	number, ok := expr.ParseNumber(token) // spellings such as 1. and .5, which JSON lacks
	l.json = expr.AppendJSONNumber(l.json, number)
	return ok
}

// quoted writes a string field, which may run over several lines.
func (l *influxLine) quoted() bool {
	l.name = l.name[:0]
	for l.at < len(l.data) {
		if l.take('"') {
			l.json = expr.AppendJSONString(l.json, l.name)
			return true
		}
		l.keep(stringEscapes)
	}
	return false
}
