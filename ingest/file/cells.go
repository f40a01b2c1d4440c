package file

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// splitter splits CSV into rows of cells. It stands in for encoding/csv, which must either refuse
// a stray quote or let an unclosed one swallow the rest of the file without a word, at any size.
type splitter struct {
	lines     *lines
	delimiter byte
	line      []byte   // the last line of the row, valid until the next
	cells     [][]byte // trimmed
	text      []byte   // the quoted cells
}

// next reads a row, which takes several lines if a quoted cell does.
func (s *splitter) next() (err error) {
	if s.line, err = s.lines.next(); err != nil {
		return err
	}
	s.cells, s.text = s.cells[:0], s.text[:0]
	rest := s.line
	if bytes.IndexByte(rest, '"') >= 0 {
		s.text = append(s.text, rest...) // reading on would overwrite the line
		rest, s.line = s.text, s.text
	}
	for more := true; more; {
		var cell []byte
		if quoted, ok := bytes.CutPrefix(bytes.TrimLeft(rest, " "), []byte(`"`)); ok {
			if cell, rest, err = s.quoted(quoted); err != nil {
				return err
			}
			var after []byte
			if after, rest, more = bytes.Cut(rest, []byte{s.delimiter}); len(after) > 0 {
				cell = append(cell[:len(cell):len(cell)], after...)
			}
		} else {
			cell, rest, more = bytes.Cut(rest, []byte{s.delimiter})
		}
		s.cells = append(s.cells, bytes.TrimSpace(cell))
	}
	return nil
}

// quoted reads a cell from after its opening quote, and returns what follows the closing one.
func (s *splitter) quoted(text []byte) (cell, rest []byte, err error) {
	start, opened := len(s.text), s.lines.number
	for {
		part, after, closed := bytes.Cut(text, []byte(`"`))
		s.text = append(s.text, part...)
		if closed && !bytes.HasPrefix(after, []byte(`"`)) {
			end := len(s.text)
			if s.lines.number > opened { // the rest is in the line buffer, which a later cell may overwrite
				if trimmed := bytes.TrimSpace(after); len(trimmed) > 0 && after[0] != s.delimiter && trimmed[0] != s.delimiter {
					return nil, nil, unclosed(opened)
				}
				s.text = append(s.text, after...)
				after = s.text[end:]
			}
			return s.text[start:end], after, nil
		}
		if closed {
			s.text, text = append(s.text, '"'), after[1:]
			continue
		}
		s.text = append(s.text, '\n')
		text, err = s.lines.next()
		if errors.Is(err, io.EOF) || errors.Is(err, errLongLine) || len(s.text) > 2*s.lines.limit {
			return nil, nil, unclosed(opened)
		} else if err != nil {
			return nil, nil, err
		}
	}
}

func unclosed(line int) error {
	return fmt.Errorf("the quote that opens a cell on line %d is never closed", line)
}
