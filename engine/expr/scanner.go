package expr

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Error is a mistake in an expression or a path.
type Error struct {
	Message string
	Remedy  string
	Column  int // counted in characters from 1; 0 if the mistake has no one place
}

func (e *Error) Error() string {
	if e.Remedy == "" {
		return e.Message
	}
	return e.Message + "; " + e.Remedy
}

// scanner is a position in source text.
type scanner struct {
	source string
	at     int
}

func (s *scanner) rest() string { return s.source[s.at:] }

func (s *scanner) fail(message, remedy string) error {
	return &Error{Message: message, Remedy: remedy, Column: utf8.RuneCountInString(s.source[:s.at]) + 1}
}

func (s *scanner) skipSpace() {
	s.at = len(s.source) - len(strings.TrimLeftFunc(s.rest(), unicode.IsSpace))
}

// take passes over text if it comes next.
func (s *scanner) take(text string) bool {
	if !strings.HasPrefix(s.rest(), text) {
		return false
	}
	s.at += len(text)
	return true
}

// token passes over spaces and then the first of tokens that comes next, and returns it.
// A token of letters is a whole word in any letter case.
func (s *scanner) token(tokens ...string) string {
	s.skipSpace()
	for _, token := range tokens {
		if !startsName(token) {
			if s.take(token) {
				return token
			}
		} else if word := s.word(); strings.EqualFold(word, token) {
			s.at += len(word)
			return token
		}
	}
	return ""
}

// word returns the letters and digits that come next.
func (s *scanner) word() string { return s.rest()[:nameLength(s.rest())] }

// quoted reads from the quote that comes next to its partner. A doubled quote stands for itself.
// In text a backslash escapes a quote or a backslash, and otherwise stays, as regular expressions need.
func (s *scanner) quoted() (string, error) {
	rest := s.rest()
	quote := rest[0]
	var text []byte
	for i := 1; i < len(rest); i++ {
		c, more := rest[i], i+1 < len(rest)
		escapes := c == '\\' && quote != '`'
		switch {
		case more && (c == quote || escapes) && rest[i+1] == quote, more && escapes && rest[i+1] == '\\':
			i++
		case c == quote:
			s.at += i + 1
			return string(text), nil
		}
		text = append(text, rest[i])
	}
	return "", s.fail(excerpt(rest)+" is never closed", fmt.Sprintf("add the closing %c", quote))
}

// excerpt shortens text for an error message.
func excerpt(text string) string {
	if short := fmt.Sprintf("%.32s", text); short != text {
		return short + "…"
	}
	return text
}
