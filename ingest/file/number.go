package file

import (
	"bytes"
	"net/netip"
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
// An address such as 192.168.100.200 is no number, though its points could mark thousands.
func (n *localNumber) parse(cell []byte) bool {
	return n.split(cell) && (string(n.marks) != "..." || !isAddress(cell))
}

func isAddress(cell []byte) bool {
	_, err := netip.ParseAddr(string(cell))
	return err == nil
}

func (n *localNumber) split(cell []byte) bool {
	n.groups, n.marks = n.groups[:0], n.marks[:0]
	cell, n.negative = cutSign(cell)
	if bytes.HasPrefix(cell, []byte(",")) {
		cell = append([]byte("0"), cell...)
	}
	for {
		digits := 0
		for digits < len(cell) && isDigit(cell[digits]) {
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

func isDigit(c byte) bool { return c-'0' <= 9 }

// cutSign removes the sign of a number, in any of the ways that spreadsheets show it.
func cutSign(cell []byte) (rest []byte, negative bool) {
	last := len(cell) - 1
	switch {
	case last < 1:
		return cell, false
	case cell[0] == '-' || cell[0] == '+':
		return cell[1:], cell[0] == '-'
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
	whole := n.groups[0]
	for len(whole) > 1 && whole[0] == '0' {
		whole = whole[1:]
	}
	json = append(json, whole...)
	for i, mark := range n.marks {
		if mark == decimal {
			json = append(json, '.')
		}
		json = append(json, n.groups[i+1]...)
	}
	return json
}
