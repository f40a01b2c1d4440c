package file

import (
	"bufio"
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	delimiters = ",;\t|"
	// headRows is how many rows are searched for the header, and then for the layout of those under it.
	headRows = 500
	// No table has this many rows, and no epoch time is this small.
	maxRowNumber = 1e8
)

// layout is where a table's header is and what is under it.
type layout struct {
	delimiter byte
	skipped   int // rows above the header
	titles    []string
	rows      [][]string // a sample
	matches   int        // titles that rules name
}

// findHeader tries each delimiter, and takes the row in which the rules find most of their fields.
// That passes over titles and notes, whatever they look like.
func (r *Reader) findHeader(head []byte) (layout, error) {
	wanted := map[string]bool{}
	for _, p := range r.options.Programs {
		for _, path := range p.Fields {
			wanted[fold(flat(path))] = true
		}
	}
	var best layout
	for _, delimiter := range []byte(delimiters) {
		rows := sampleRows(head, delimiter, r.lines.end)
		for i, row := range rows {
			l := layout{delimiter: delimiter, skipped: i, titles: row, rows: rows[i+1:]}
			for _, title := range row {
				if wanted[fold(title)] {
					l.matches++
				}
			}
			if l.beats(&best) {
				best = l
			}
		}
	}
	if best.matches == 0 {
		return best, fmt.Errorf("read as CSV, it has no column that a rule names (--format names another kind of file); the columns seen are %.400s",
			strings.ToValidUTF8(strings.Join(best.titles, ", "), "\uFFFD"))
	}
	return best, nil
}

// beats reports whether l is the likelier header. Between equals the wider row wins,
// except that a row below the first may have one cell more and still be data.
func (l *layout) beats(other *layout) bool {
	if l.matches != other.matches {
		return l.matches > other.matches
	}
	if l.skipped > other.skipped && l.delimiter == other.delimiter && l.matches == 0 {
		return len(l.titles) > len(other.titles)+1
	}
	return len(l.titles) > len(other.titles)
}

func sampleRows(head []byte, delimiter, end byte) (rows [][]string) {
	if last := bytes.LastIndexByte(head, end); len(head) == headSize && last > 0 {
		head = head[:last]
	}
	s := splitter{lines: &lines{in: bufio.NewReader(bytes.NewReader(head)), end: end, limit: headSize}, delimiter: delimiter}
	for len(rows) < headRows && s.next() == nil { // a fault is reported when the row is read for real
		row := make([]string, len(s.cells))
		for i, cell := range s.cells {
			row[i] = string(cell)
		}
		rows = append(rows, row)
	}
	return rows
}

// hasRowNumbers reports whether the rows begin with a number for which the header has no title, as R writes them.
// A decimal comma also makes a cell too many, so the first column must count upwards.
func (l *layout) hasRowNumbers() bool {
	previous, filled := int64(-1), false
	for _, row := range l.rows {
		if len(row) < len(l.titles) || strings.Join(row, "") == "" {
			continue
		}
		number, err := strconv.ParseInt(row[0], 10, 64)
		if err != nil || number <= previous || number > maxRowNumber || len(row) != len(l.titles)+1 {
			return false
		}
		previous, filled = number, filled || row[len(row)-1] != ""
	}
	return filled
}

// splitTime finds a time that is spread over two columns, the date and then the time of day, of which
// the rules name one. Read alone, the date would put a whole day's readings at midnight. It returns the date's column, or -1.
func (l *layout) splitTime(columns []column) int {
	date := regexp.MustCompile(`^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ]\w+[-/. ]\d{2,4})$`)
	timeOfDay := regexp.MustCompile(`^\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[AaPp][Mm])?$`)
	for i := range len(columns) - 1 {
		isSplit := func(row []string) bool {
			return len(row) > i+1 && date.MatchString(row[i]) && timeOfDay.MatchString(row[i+1])
		}
		if (columns[i].isTime || columns[i+1].isTime) && slices.ContainsFunc(l.rows, isSplit) {
			return i
		}
	}
	return -1
}
