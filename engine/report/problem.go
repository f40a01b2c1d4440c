// Package report holds the words in which weir tells its operator what is wrong:
// lasting problems, and the tally of readings that were set aside.
package report

import (
	"regexp"
	"strings"
)

// Problem is something that is wrong now. It goes away when its cause does.
// Its Message and Remedy are written as errors are, in lower case with no full stop,
// so that they can be joined to other text. InSentences is for showing them alone.
type Problem struct {
	// Code names the kind of problem in snake_case, for programs.
	Code string `json:"code"`
	// Subject is the rule, input, output or file concerned.
	Subject string `json:"subject,omitempty"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
}

// String puts the message and any remedy on one line.
func (p Problem) String() string { return strings.TrimSuffix(p.Message+"; "+p.Remedy, "; ") }

// InSentences returns the problem with its message and remedy as sentences.
func (p Problem) InSentences() Problem {
	p.Message, p.Remedy = p.sentence(p.Message), p.sentence(p.Remedy)
	return p
}

var plainWord = regexp.MustCompile(`^[a-z]+,?$`)

// sentence gives a capital only to a plain first word, since a name must keep its spelling.
func (p Problem) sentence(text string) string {
	if first, _, _ := strings.Cut(text, " "); plainWord.MatchString(first) && first != "weir" && first != p.Subject {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	if text == "" || strings.HasSuffix(text, ".") || strings.HasSuffix(text, "?") {
		return text
	}
	return text + "."
}
