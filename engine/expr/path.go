package expr

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The fields that come from the message's envelope. Each is a path of one segment.
const (
	TopicField = "$topic"
	KeyField   = "$key"
)

// Segment is one step into a payload: a name, or a place in an array.
type Segment struct {
	Name  string
	Index int // -1 for a name
}

// Path leads to a field, such as a.b[0].c.
type Path []Segment

// Field is the path of a field at the top of a payload.
func Field(name string) Path { return Path{{Name: name, Index: -1}} }

// ParsePath reads a path that stands alone.
func ParsePath(source string) (Path, error) {
	s := scanner{source: strings.TrimSpace(source)}
	if s.source == "" {
		return nil, &Error{Message: "the field name is empty", Remedy: "write a path such as a.b[0].c"}
	}
	path, err := s.path()
	if err == nil && s.rest() != "" {
		return nil, s.needsBackticks(s.source)
	}
	return path, err
}

// String spells the path so that ParsePath reads it back.
func (p Path) String() string {
	var b strings.Builder
	for i, segment := range p {
		if segment.Index >= 0 {
			fmt.Fprintf(&b, "[%d]", segment.Index)
			continue
		}
		if i > 0 {
			b.WriteByte('.')
		}
		if IsName(segment.Name) || len(p) == 1 && isEnvelope(segment.Name) {
			b.WriteString(segment.Name)
		} else {
			b.WriteString(backticked(segment.Name))
		}
	}
	return b.String()
}

func backticked(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func isEnvelope(name string) bool { return name == TopicField || name == KeyField }

// IsName reports whether an expression can use name without backticks.
func IsName(name string) bool {
	return startsName(name) && nameLength(name) == len(name) && !isKeyword(name)
}

func isKeyword(name string) bool {
	return slices.Contains([]string{"and", "or", "not", "in", "true", "false", "null"}, strings.ToLower(name))
}

func startsName(s string) bool {
	r, _ := utf8.DecodeRuneInString(s)
	return r == '_' || unicode.IsLetter(r)
}

// nameLength measures the letters and digits at the start of s.
// Marks count as letters, or Hindi and Thai names would need quoting.
func nameLength(s string) int {
	return len(s) - len(strings.TrimLeftFunc(s, func(r rune) bool {
		return r == '_' || unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit)
	}))
}

func (s *scanner) path() (Path, error) {
	if strings.HasPrefix(s.rest(), "$") {
		return s.envelopeField()
	}
	var path Path
	for {
		next := s.name
		switch {
		case s.take("["):
			next = s.index
		case len(path) > 0 && !s.take("."):
			return path, nil
		}
		segment, err := next()
		if err != nil {
			return nil, err
		}
		path = append(path, segment)
	}
}

func (s *scanner) envelopeField() (Path, error) {
	name := s.rest()[:1+nameLength(s.rest()[1:])]
	if !isEnvelope(name) {
		return nil, s.fail("there is no field "+name,
			"$topic and $key are the only names with a $; a param needs none, and a payload's field needs backticks")
	}
	s.at += len(name)
	return Field(name), nil
}

func (s *scanner) index() (Segment, error) {
	digits, _, closed := strings.Cut(s.rest(), "]")
	index, err := strconv.ParseUint(strings.TrimSpace(digits), 10, 31)
	if err != nil || !closed {
		return Segment{}, s.fail("[ ] after a field takes a place in an array, counted from 0",
			"write a[0], or a.`odd name` for a name")
	}
	s.at += len(digits) + 1
	return Segment{Index: int(index)}, nil
}

func (s *scanner) name() (Segment, error) {
	rest := s.rest()
	if strings.HasPrefix(rest, "`") {
		name, err := s.quoted()
		return Segment{Name: name, Index: -1}, err
	}
	if rest == "" {
		return Segment{}, s.fail("a name is missing after the dot", "write a path such as a.b[0].c")
	}
	if !startsName(rest) {
		return Segment{}, s.needsBackticks(rest)
	}
	n := nameLength(rest)
	if after, ok := strings.CutPrefix(rest[n:], "-"); ok && nameLength(after) > 0 {
		left, right := rest[:n], after[:nameLength(after)]
		return Segment{}, s.fail(left+"-"+right+" is ambiguous",
			fmt.Sprintf("write `%s-%s` in backticks for a field of that name, or %[1]s - %[2]s with spaces to subtract", left, right))
	}
	s.at += n
	return Segment{Name: rest[:n], Index: -1}, nil
}

func (s *scanner) needsBackticks(text string) error {
	return s.fail(fmt.Sprintf("%q is not a field path", excerpt(text)),
		"put backticks round a name that has spaces or signs or starts with a digit, as in values.`Supply Air`")
}
