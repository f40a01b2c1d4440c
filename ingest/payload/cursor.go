package payload

import (
	"bytes"
	"strings"
)

// cursor is a place in the text of a time. After a fault it carries on harmlessly, and failed is set.
type cursor struct {
	text   []byte
	at     int
	failed bool
}

// The names that may stand in a time. Each may be cut to three letters or more.
const (
	months    = "january february march april may june july august september october november december"
	weekdays  = "monday tuesday wednesday thursday friday saturday sunday"
	halves    = "am pm"
	universal = "utc gmt"
)

// name reads one of names and returns its place among them, from 1. If the word is not there it returns 0,
// which is a fault unless the word could still be a month.
func (p *cursor) name(names string) int {
	end := p.at
	for end < len(p.text) && isLetter(p.text[end]) {
		end++
	}
	word, place := p.text[p.at:end], 0
	for name := range strings.SplitSeq(names, " ") {
		place++
		if len(word) >= min(3, len(name)) && len(word) <= len(name) && strings.EqualFold(string(word), name[:len(word)]) {
			p.at = end
			return place
		}
	}
	p.failed = p.failed || names != weekdays
	return 0
}

func (p *cursor) digits() int { return digitsEnd(p.text, p.at) - p.at }

func (p *cursor) number(least, most int) int {
	n, i := 0, p.at
	for end := min(i+most, len(p.text)); i < end && isDigit(p.text[i]); i++ {
		n = n*10 + int(p.text[i]-'0')
	}
	p.failed = p.failed || i-p.at < least
	p.at = i
	return n
}

func (p *cursor) take(c byte) bool {
	if is(p.text, p.at, c) {
		p.at++
		return true
	}
	return false
}

// skipAny skips one of chars and the spaces after it.
func (p *cursor) skipAny(chars string) bool {
	for i := range len(chars) {
		if p.take(chars[i]) {
			p.at = skipSpace(p.text, p.at)
			return true
		}
	}
	return false
}

func (p *cursor) separator() {
	if !p.skipAny("-/., ") && !p.skipText("年") && !p.skipText("月") {
		p.failed = true
	}
}

func (p *cursor) skipText(text string) bool {
	if !is(p.text, p.at, text[0]) || !bytes.HasPrefix(p.text[p.at:], []byte(text)) {
		return false
	}
	p.at += len(text)
	return true
}

// space skips spaces, and the narrow one that newer systems put before AM and PM.
func (p *cursor) space() {
	p.at = skipSpace(p.text, p.at)
	p.skipText("\u202f")
}
