// Package strict reads YAML and JSON that people wrote into typed structs, and reports
// every mistake at once, each with its file, line and remedy.
//
// Scalars are read from their text, by the type of the field that they fill, so YAML's own guesses
// (no as false, 010 as eight, 1.10 as 1.1) never apply. Fields are named by `yaml:"name"` tags, and
// `yaml:",inline"` merges a struct into its parent. A pointer is optional, and a slice takes a lone item.
// A struct with a method Validate() error has it called; errors.Join returns several mistakes,
// and At places one at a field.
package strict

import (
	"fmt"
	"strconv"
	"strings"
)

// Error is one mistake in something that a person wrote.
type Error struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
}

// Mistake makes an Error that has no place yet.
func Mistake(message, remedy string) error { return Error{Message: message, Remedy: remedy} }

func (e Error) Error() string {
	var b strings.Builder
	switch {
	case e.File != "" && e.Line > 0:
		fmt.Fprintf(&b, "%s:%d: ", e.File, e.Line)
	case e.File != "":
		fmt.Fprintf(&b, "%s: ", e.File)
	case e.Line > 0:
		fmt.Fprintf(&b, "line %d: ", e.Line)
	}
	b.WriteString(e.Message)
	if e.Remedy != "" {
		b.WriteString("; " + e.Remedy)
	}
	return b.String()
}

// Errors is all the mistakes in a file, in order of their lines.
type Errors []Error

func (e Errors) Error() string {
	lines := make([]string, len(e))
	for i, mistake := range e {
		lines[i] = mistake.Error()
	}
	return strings.Join(lines, "\n")
}

// placedError is a mistake at a path below the value that reports it.
type placedError struct {
	path []string
	err  error
}

// At places err, which may be several joined, at a field name, map key or list index
// below the struct being validated. It returns nil for nil.
func At(err error, path ...string) error {
	if err == nil {
		return nil
	}
	return &placedError{path: path, err: err}
}

func (e *placedError) Error() string { return strings.Join(e.path, ".") + ": " + e.err.Error() }
func (e *placedError) Unwrap() error { return e.err }

// quote shows what a person wrote, cut short if it is long.
func quote(text string) string {
	if short := fmt.Sprintf("%.48s", text); short != text {
		text = short + "…"
	}
	return strconv.Quote(text)
}
