package file

import (
	"bytes"
	"fmt"
	"strings"

	"weir/engine/expr"
)

// findDecimal returns the decimal mark that a sample of rows shows, or zero if it shows none or both.
// The rules' own columns speak first. Numbers such as 1,234 prove nothing, but semicolons are
// themselves a sign of decimal commas.
func findDecimal(l *layout, columns []column) byte {
	shown, hasComma := marksShown(l.rows, columns, true)
	if shown == "" && l.delimiter != ',' {
		shown, _ = marksShown(l.rows, columns, false)
	}
	switch {
	case len(shown) == 1:
		return shown[0]
	case shown == "" && l.delimiter == ';' && hasComma:
		return ','
	}
	return 0
}

// marksShown returns the decimal marks that numbers prove, in the columns that rules name or in the others.
func marksShown(rows [][]string, columns []column, named bool) (shown string, hasComma bool) {
	var n localNumber
	for _, row := range rows {
		for i, cell := range row[:min(len(row), len(columns))] {
			if c := columns[i]; c.named != named || c.isKey || c.isTime || !n.parse(narrow([]byte(cell))) {
				continue
			}
			hasComma = hasComma || bytes.IndexByte(n.marks, ',') >= 0
			if mark := n.onlyMark(); mark != 0 && strings.IndexByte(shown, mark) < 0 {
				shown += string(mark)
			}
		}
	}
	return shown, hasComma
}

// appendNumber appends the cell as a JSON number if it is one. What may be an id keeps its spelling as text:
// digits with a leading zero, and in a key 1.10, which is not the device 1.1.
func (t *table) appendNumber(json, cell []byte, c *column) (_ []byte, isNumber bool, err error) {
	n := &t.number
	if !n.parse(cell) {
		return appendScientific(json, cell, c)
	}
	padded := len(n.groups[0]) > 1 && n.groups[0][0] == '0'
	plain := (len(n.marks) == 0 || string(n.marks) == ".") && isDigit(cell[len(cell)-1]) && (isDigit(cell[0]) || cell[0] == '-')
	decimal := byte('.')
	switch {
	case plain && padded, !plain && (c.isKey || !c.named):
		return json, false, nil
	case c.isKey && len(n.marks) > 0 && len(bytes.Trim(n.groups[1], "0")) > 0:
		return json, false, nil
	case len(n.marks) == 0 || c.isKey || !c.named || (c.isTime && plain):
	default:
		if decimal, err = t.decimalOf(cell, c); decimal == 0 {
			return json, false, err
		}
	}
	return n.appendTo(json, decimal), true, nil
}

// decimalOf returns the decimal mark with which to read the number in hand, or zero if neither fits.
func (t *table) decimalOf(cell []byte, c *column) (byte, error) {
	switch n := &t.number; {
	case t.decimal != 0 && n.fits(t.decimal):
		return t.decimal, nil
	case n.onlyMark() != 0:
		return n.onlyMark(), nil
	case string(n.marks) == "," || (string(n.marks) == "." && t.delimiter == ';'):
		return 0, fmt.Errorf("in %q under %s the %q could mark decimals or thousands; name the decimal mark with --decimal comma or --decimal point", cell, c.title, n.marks)
	case n.fits('.'):
		return '.', nil
	}
	return 0, nil
}

// appendScientific appends a number such as 1,5E-03. With no comma it is numeric text already, and may be an id.
func appendScientific(json, cell []byte, c *column) (_ []byte, isNumber bool, err error) {
	const digitsOfATime = 10
	if !c.named || c.isKey || (bytes.IndexByte(cell, 'E') < 0 && bytes.IndexByte(cell, 'e') < 0) {
		return json, false, nil
	}
	f, ok := expr.ParseNumber(bytes.Replace(cell, []byte(","), []byte("."), 1))
	if at := bytes.Index(cell, []byte("E+")); ok && c.isTime && at > 0 && at <= digitsOfATime {
		return json, false, fmt.Errorf("a spreadsheet has rounded the time %q under %s; format that column as a whole number and save it again", cell, c.title)
	}
	if !ok || bytes.IndexByte(cell, ',') < 0 {
		return json, false, nil
	}
	return expr.AppendJSONNumber(json, f), true, nil
}
