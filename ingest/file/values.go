package file

import (
	"bytes"
	"errors"
	"io"

	"weir/engine/report"
	"weir/ingest"
)

// values splits JSON that is not one message to a line: an array, or objects that are spread over lines.
// It only follows brackets and quotes, and leaves it to the decoder to judge each value.
type values struct {
	reader *Reader
	value  []byte
	limit  int // on a value, in bytes

	depth             int
	inString, escaped bool
	// keepArrays makes an outermost array one value, as a SenML pack must be.
	keepArrays bool
	inArray    bool
}

func (v *values) next(m *ingest.Message) error {
	lines := &v.reader.lines
	for v.value = v.value[:0]; ; {
		if _, err := lines.in.Peek(1); err != nil {
			return v.finish(m, err)
		}
		text, _ := lines.in.Peek(lines.in.Buffered()) // cannot fail
		used, whole := v.split(text)
		lines.number += bytes.Count(text[:used], []byte{lines.end})
		_, _ = lines.in.Discard(used) // likewise
		if whole && len(v.value) > v.limit {
			v.reader.setAside(report.TooLarge, errLongLine.Error(), v.value)
			v.value = v.value[:0]
		} else if whole {
			m.Payload = v.value
			return nil
		}
	}
}

func (v *values) finish(m *ingest.Message, err error) error {
	switch {
	case !errors.Is(err, io.EOF):
		return err
	case v.depth > 0 || v.inString || v.inArray:
		return errors.New("the JSON ends before a bracket or quote is closed: the file is cut short or damaged")
	case len(v.value) == 0:
		return io.EOF
	}
	m.Payload = v.value
	return nil
}

// split adds the start of text to the value in hand, and reports how much it used and whether the value is whole.
func (v *values) split(text []byte) (used int, whole bool) {
	start := 0
	for ; used < len(text) && !whole; used++ {
		switch c := text[used]; {
		case v.inString:
			v.inString = v.escaped || c != '"'
			v.escaped = !v.escaped && c == '\\'
		case c == '"':
			v.inString = true
		case v.depth == 0 && v.between(c):
			v.keep(text[start:used])
			start, whole = used+1, len(v.value) > 0
		case c == '{' || c == '[':
			v.depth++
		case v.depth > 0 && (c == '}' || c == ']'):
			v.depth--
			whole = v.depth == 0
		}
	}
	v.keep(text[start:used])
	return used, whole
}

// between reports whether c comes between values, and notes the outer array's brackets.
func (v *values) between(c byte) bool {
	switch {
	case c == '[' && !v.inArray && !v.keepArrays, c == ']' && v.inArray:
		v.inArray = !v.inArray
		return true
	default:
		return c == ',' || c <= ' '
	}
}

func (v *values) keep(text []byte) {
	if len(v.value) <= v.limit {
		v.value = append(v.value, text...)
	}
}
