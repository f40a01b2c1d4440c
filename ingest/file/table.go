package file

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"weir/engine/expr"
	"weir/engine/report"
	"weir/ingest"
)

// The words, in any letter case, that stand for no value, and those that begin a row of totals.
var (
	noValueWords = []string{"nan", "na", "n/a", "#n/a", "null"}
	totalWords   = []string{"total", "totals", "grand total", "sum", "average", "mean", "min", "max", "minimum", "maximum"}
)

// table turns the rows of a CSV file into JSON objects.
type table struct {
	reader *Reader
	splitter
	columns []column
	members []member
	decimal byte
	date    int  // the column of dates, if the next has the time of day; else -1
	started bool // a row of readings has come
	number  localNumber
	json    []byte
}

// member is a field of a row's object: a column, or an object of further members.
type member struct {
	label   []byte // the name as JSON, and a colon
	column  int
	members []member
}

func (r *Reader) openTable(head []byte) (source, error) {
	if len(bytes.TrimSpace(head)) == 0 {
		return r.nextLine, nil
	}
	l, err := r.findHeader(head)
	if err != nil {
		return nil, err
	}
	if l.hasRowNumbers() {
		l.titles = slices.Insert(l.titles, 0, "")
	}
	t := &table{reader: r, splitter: splitter{lines: &r.lines, delimiter: l.delimiter}}
	if t.columns, err = r.columns(l.titles); err != nil {
		return nil, err
	}
	t.decimal = cmp.Or(r.options.Decimal, findDecimal(&l, t.columns))
	t.date = l.splitTime(t.columns)
	for i, c := range t.columns {
		for _, path := range c.paths {
			t.members = addMember(t.members, path, i)
		}
	}
	for range l.skipped + 1 {
		if err := t.splitter.next(); err != nil {
			return nil, err
		}
	}
	return t.next, nil
}

func addMember(members []member, path expr.Path, column int) []member {
	label := append(expr.AppendJSONString(nil, path[0].Name), ':')
	if len(path) == 1 {
		return append(members, member{label: label, column: column})
	}
	i := slices.IndexFunc(members, func(m member) bool { return m.members != nil && bytes.Equal(m.label, label) })
	if i < 0 {
		i, members = len(members), append(members, member{label: label})
	}
	members[i].members = addMember(members[i].members, path[1:], column)
	return members
}

func (t *table) next(m *ingest.Message) error {
	for {
		err := t.splitter.next()
		switch {
		case errors.Is(err, errLongLine):
			t.reader.setAside(report.TooLarge, err.Error(), t.line)
			continue
		case err != nil:
			return err
		case t.isFiller():
			continue
		}
		if fault := t.fault(); fault != "" {
			t.reader.setAside(report.BadPayload, fault, t.line)
			continue
		}
		t.started = true
		t.json, err = t.appendObject(t.json[:0], t.members)
		m.Payload = t.json
		return err
	}
}

// isFiller reports whether the row is empty, a line of dashes, a comment or the header again.
func (t *table) isFiller() bool {
	if len(t.cells) != len(t.columns) && bytes.HasPrefix(t.cells[0], []byte("#")) {
		return true
	}
	hasText := func(cell []byte) bool {
		return bytes.ContainsFunc(cell, func(r rune) bool { return unicode.IsDigit(r) || unicode.IsLetter(r) })
	}
	isTitle := func(cell []byte, c column) bool { return string(bytes.TrimPrefix(cell, []byte("\uFEFF"))) == c.title }
	return !slices.ContainsFunc(t.cells, hasText) || slices.EqualFunc(t.cells, t.columns, isTitle)
}

// fault says why the row is not a reading, if it is not.
func (t *table) fault() string {
	cells := len(t.cells)
	for cells > len(t.columns) && len(t.cells[cells-1]) == 0 {
		cells--
	}
	if cells > len(t.columns) || (cells == 1 && len(t.columns) > 1) {
		return fmt.Sprintf("the row has %d cells and the header %d", cells, len(t.columns))
	}
	timeColumn := slices.IndexFunc(t.columns[:cells], func(c column) bool { return c.isTime })
	switch {
	case timeColumn < 0 || hasDigit(t.cells[timeColumn]):
	case slices.ContainsFunc(t.cells, func(cell []byte) bool { return isOneOf(bytes.TrimSuffix(cell, []byte(":")), totalWords) }):
		return "a row of totals is not a reading"
	case !t.started && !slices.ContainsFunc(t.cells, hasDigit):
		return "a row of units or notes under the header is not a reading"
	}
	return ""
}

// narrow turns a number that was typed in full-width digits into the usual ones. Other text stays as it is.
func narrow(cell []byte) []byte {
	const lead = 0xEF // the first byte of every full-width character
	if bytes.IndexByte(cell, lead) < 0 || bytes.ContainsFunc(cell, unicode.IsLetter) {
		return cell
	}
	return width.Fold.Bytes(cell)
}

func hasDigit(cell []byte) bool { return bytes.ContainsFunc(cell, unicode.IsDigit) }

func isOneOf(cell []byte, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return len(cell) == len(word) && strings.EqualFold(string(cell), word) })
}

func (t *table) appendObject(json []byte, members []member) (_ []byte, err error) {
	json = append(json, '{')
	for i := range members {
		m := &members[i]
		if i > 0 {
			json = append(json, ',')
		}
		json = append(json, m.label...)
		if m.members != nil {
			json, err = t.appendObject(json, m.members)
		} else {
			json, err = t.appendCell(json, m.column)
		}
		if err != nil {
			return json, err
		}
	}
	return append(json, '}'), nil
}

func (t *table) appendCell(json []byte, index int) ([]byte, error) {
	if index >= len(t.cells) || len(t.cells[index]) == 0 {
		return append(json, "null"...), nil
	}
	cell, c := t.cells[index], &t.columns[index]
	if c.isTime && t.date >= 0 && (index == t.date || index == t.date+1) && t.date+1 < len(t.cells) {
		cell = slices.Concat(t.cells[t.date], []byte(" "), t.cells[t.date+1])
	}
	if c.named && !c.isKey {
		cell = narrow(cell)
	}
	json, isNumber, err := t.appendNumber(json, cell, c)
	switch {
	case isNumber || err != nil:
		return json, err
	case c.named && !utf8.Valid(cell):
		return json, fmt.Errorf("%q under %s is not UTF-8; save the file as UTF-8", cell, c.title)
	case c.isKey:
	case isOneOf(cell, noValueWords):
		return append(json, "null"...), nil
	case bytes.EqualFold(cell, []byte("true")):
		return append(json, "true"...), nil
	case bytes.EqualFold(cell, []byte("false")):
		return append(json, "false"...), nil
	}
	return expr.AppendJSONString(json, cell), nil
}
