package file

import (
	"bytes"
	"fmt"
	"strings"

	"weir/engine/expr"
)

// groupMarks are what may stand between thousands, besides a point or a comma.
var groupMarks = [...]string{" ", "'", "\u00a0", "\u202f", "\u2019"}

// localNumber is a number as a spreadsheet may write it: -1.234,5 or 1 234.5.
type localNumber struct {
	negative bool
	groups   [][]byte // runs of digits
	marks    []byte   // between them: a point, a comma, or a space for any of groupMarks
}

// parse takes cell apart, and reports whether it is digits and marks alone.
func (n *localNumber) parse(cell []byte) bool {
	n.groups, n.marks = n.groups[:0], n.marks[:0]
	cell, n.negative = cutMinus(cell)
	for {
		digits := 0
		for digits < len(cell) && cell[digits]-'0' <= 9 {
			digits++
		}
		if digits == 0 {
			return false
		}
		if n.groups, cell = append(n.groups, cell[:digits]), cell[digits:]; len(cell) == 0 {
			return true
		}
		mark, size := markAt(cell)
		if size == 0 {
			return false
		}
		n.marks, cell = append(n.marks, mark), cell[size:]
	}
}

// cutMinus removes the sign of a negative number, in any of the ways that spreadsheets show it.
func cutMinus(cell []byte) (rest []byte, negative bool) {
	last := len(cell) - 1
	switch {
	case last < 1:
		return cell, false
	case cell[0] == '-':
		return cell[1:], true
	case cell[last] == '-':
		return cell[:last], true
	case cell[0] == '(' && cell[last] == ')':
		return cell[1:last], true
	}
	return bytes.CutPrefix(cell, []byte("\u2212"))
}

func markAt(text []byte) (mark byte, size int) {
	if text[0] == '.' || text[0] == ',' {
		return text[0], 1
	}
	for _, m := range groupMarks {
		if bytes.HasPrefix(text, []byte(m)) {
			return ' ', len(m)
		}
	}
	return 0, 0
}

// fits reports whether the number is well formed if decimal is its decimal mark.
func (n *localNumber) fits(decimal byte) bool {
	marks := bytes.TrimSuffix(n.marks, []byte{decimal})
	for i, mark := range marks {
		if mark == decimal || mark != marks[0] || len(n.groups[i+1]) != 3 {
			return false
		}
	}
	return len(marks) == 0 || (len(n.groups[0]) <= 3 && n.groups[0][0] != '0')
}

// onlyMark returns the decimal mark if just one fits.
func (n *localNumber) onlyMark() byte {
	switch point, comma := n.fits('.'), n.fits(','); {
	case point && !comma:
		return '.'
	case comma && !point:
		return ','
	}
	return 0
}

func (n *localNumber) appendTo(json []byte, decimal byte) []byte {
	if n.negative {
		json = append(json, '-')
	}
	json = append(json, n.groups[0]...)
	for i, mark := range n.marks {
		if mark == decimal {
			json = append(json, '.')
		}
		json = append(json, n.groups[i+1]...)
	}
	return json
}

// findDecimal returns the decimal mark that a sample of rows shows, or zero if it shows none or both.
// Numbers such as 1,234 prove nothing, but semicolons are themselves a sign of decimal commas.
func findDecimal(l *layout, columns []column) byte {
	var shown string
	var n localNumber
	hasComma := false
	for _, row := range l.rows {
		for i, cell := range row[:min(len(row), len(columns))] {
			if c := columns[i]; !c.named || c.isKey || c.isTime || !n.parse([]byte(cell)) {
				continue
			}
			hasComma = hasComma || bytes.IndexByte(n.marks, ',') >= 0
			if mark := n.onlyMark(); mark != 0 && strings.IndexByte(shown, mark) < 0 {
				shown += string(mark)
			}
		}
	}
	switch {
	case len(shown) == 1:
		return shown[0]
	case shown == "" && l.delimiter == ';' && hasComma:
		return ','
	}
	return 0
}

// appendNumber appends the cell as a JSON number if it is one. Digits with a leading zero are not: they may be an id.
func (t *table) appendNumber(json, cell []byte, c *column) (_ []byte, isNumber bool, err error) {
	n := &t.number
	if !n.parse(cell) {
		if c.named && !c.isKey && !c.isTime && bytes.IndexByte(cell, ',') >= 0 && bytes.ContainsAny(cell, "eE") { // 1,5E-03
			if f, ok := expr.ParseNumber(bytes.Replace(cell, []byte(","), []byte("."), 1)); ok {
				return expr.AppendJSONNumber(json, f), true, nil
			}
		}
		return json, false, nil
	}
	padded := len(n.groups[0]) > 1 && n.groups[0][0] == '0'
	plain := (len(n.marks) == 0 || string(n.marks) == ".") && (!n.negative || cell[0] == '-')
	decimal := byte('.')
	switch {
	case c.isKey || !c.named || (c.isTime && plain):
		if !plain || padded {
			return json, false, nil
		}
	case padded && plain:
		return json, false, nil
	case len(n.marks) == 0:
	case t.decimal != 0 && n.fits(t.decimal):
		decimal = t.decimal
	case n.onlyMark() != 0:
		decimal = n.onlyMark()
	case string(n.marks) == ",":
		return json, false, fmt.Errorf("in %q under %s the comma could mark decimals or thousands; name the decimal mark with --decimal comma or --decimal point", cell, c.title)
	case !n.fits('.'):
		return json, false, nil
	}
	for len(n.groups[0]) > 1 && n.groups[0][0] == '0' {
		n.groups[0] = n.groups[0][1:]
	}
	return n.appendTo(json, decimal), true, nil
}
