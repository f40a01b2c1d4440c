package payload

import (
	"errors"
	"fmt"

	"weir/engine/expr"
)

// scanner checks JSON and picks out the wanted fields, in one pass and without allocating.
//
// It is stricter and looser than the JSON libraries in the ways that devices need. It checks the
// parts that it skips, so a damaged message is never half read. It keeps each number's spelling.
// It takes nan and inf for null, and lets numbers have leading zeros and strings control characters.
//
// Its methods take the index at which something starts and return the index after it.
// On a fault they return a negative number: the complement of the fault's index.
type scanner struct {
	maxDepth int
	tooDeep  bool
	// Wanted fields go to their slots in values or, if that is nil, to the end of cells.
	values []expr.Value
	cells  []cell
	// text holds strings that had to be unescaped.
	text []byte
}

// cell is a value that waits to be put in its slot.
type cell struct {
	slot  int
	value expr.Value
}

var errCutShort = errors.New("the JSON is cut short")

// scan reads all of data, which has no space around it, as one value.
func (s *scanner) scan(data []byte, f *field) error {
	return s.check(data, s.value(data, 0, f, 0))
}

// check turns the index at which a scan stopped into its error.
func (s *scanner) check(data []byte, end int) error {
	switch {
	case end == len(data):
		return nil
	case s.tooDeep:
		s.tooDeep = false
		return fmt.Errorf("nesting is %w of %d levels", errTooLarge, s.maxDepth)
	case ^end >= len(data):
		return errCutShort
	}
	at := max(end, ^end)
	return fmt.Errorf("not valid JSON at byte %d: %q", at+1, data[at:min(at+16, len(data))])
}

// store puts a value in f's slot.
func (s *scanner) store(f *field, kind expr.Kind, num float64, text []byte) {
	if s.values == nil {
		s.cells = append(s.cells, cell{f.slot, expr.Value{Kind: kind, Num: num, Text: text}})
		return
	}
	v := &s.values[f.slot]
	v.Kind, v.Num, v.Text = kind, num, text
}

// value reads any value. F is nil if nothing in it is wanted.
func (s *scanner) value(data []byte, i int, f *field, depth int) int {
	if i >= len(data) {
		return ^i
	}
	wanted := f != nil && f.wanted
	switch data[i] {
	case '"':
		end, escaped := stringEnd(data, i+1)
		if wanted && end > 0 {
			s.store(f, expr.Text, 0, s.unescaped(data[i+1:end-1], escaped))
		}
		return end
	case '{', '[':
		end := s.container(data, i, f, depth+1)
		if wanted && end > 0 {
			s.store(f, expr.Raw, 0, data[i:end])
		}
		return end
	}
	end := numberEnd(data, i)
	if end < 0 {
		return s.word(data, i, f)
	}
	if wanted {
		if num, ok := expr.ParseNumber(data[i:end]); ok {
			s.store(f, expr.Number, num, data[i:end])
		} else {
			s.store(f, expr.None, 0, nil) // beyond a float's range
		}
	}
	return end
}

func (s *scanner) word(data []byte, i int, f *field) int {
	end, v := wordEnd(data, i)
	if end > 0 && f != nil && f.wanted {
		s.store(f, v.Kind, v.Num, nil)
	}
	return end
}

func (s *scanner) container(data []byte, i int, f *field, depth int) int {
	if depth > s.maxDepth {
		s.tooDeep = true
		return ^i
	}
	if data[i] == '{' {
		return s.object(data, i, f, depth)
	}
	index := -1
	return items(data, i, func(start int) int {
		index++
		return s.value(data, start, f.item(index), depth)
	})
}

// object is members, spelled out because nearly all of a decoder's time is spent here.
func (s *scanner) object(data []byte, i int, f *field, depth int) int {
	if i = skipSpace(data, i+1); is(data, i, '}') {
		return i + 1
	}
	for {
		if !is(data, i, '"') {
			return ^i
		}
		end, escaped := stringEnd(data, i+1)
		if end < 0 {
			return end
		}
		var member *field
		if f != nil {
			member = f.member(s.unescaped(data[i+1:end-1], escaped))
		}
		if i = skipSpace(data, end); !is(data, i, ':') {
			return ^i
		}
		if i = s.value(data, skipSpace(data, i+1), member, depth); i < 0 {
			return i
		}
		if i = skipSpace(data, i); !is(data, i, ',') {
			return closing(data, i, '}')
		}
		i = skipSpace(data, i+1)
	}
}

// items walks the array or object at i. Read is given the start of each item and returns its end.
func items(data []byte, i int, read func(start int) int) int {
	closer := byte(']')
	if data[i] == '{' {
		closer = '}'
	}
	if i = skipSpace(data, i+1); is(data, i, closer) {
		return i + 1
	}
	for {
		if i = read(i); i < 0 {
			return i
		}
		if i = skipSpace(data, i); !is(data, i, ',') {
			return closing(data, i, closer)
		}
		i = skipSpace(data, i+1)
	}
}

// members calls visit with the name and the JSON of each member of an object that has been checked.
func (s *scanner) members(object []byte, visit func(name, value []byte)) {
	items(object, 0, func(i int) int {
		nameEnd, escaped := stringEnd(object, i+1)
		start := skipSpace(object, skipSpace(object, nameEnd)+1)
		end := s.value(object, start, nil, 0)
		visit(s.unescaped(object[i+1:nameEnd-1], escaped), object[start:end])
		return end
	})
}

func closing(data []byte, i int, closer byte) int {
	if is(data, i, closer) {
		return i + 1
	}
	return ^i
}

func (s *scanner) unescaped(text []byte, escaped bool) []byte {
	if escaped {
		return s.unescape(text)
	}
	return text
}

func (s *scanner) unescape(text []byte) []byte {
	start := len(s.text)
	s.text = appendUnescaped(s.text, text)
	return s.text[start:]
}
