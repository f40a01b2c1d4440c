package rule

import (
	"fmt"
	"slices"
	"strings"

	"weir/engine/expr"
	"weir/engine/strict"
)

// Filter selects topics as an MQTT subscription does. A Kafka topic's name is a filter of one level.
type Filter struct {
	Text     string
	Levels   []string // with + for each {name}
	Captures []Capture
}

// Capture is a {name} level, which makes that level of the topic a field.
type Capture struct {
	Name  string
	Level int
}

// ParseFilter reads a topic filter.
func ParseFilter(text string) (Filter, error) {
	fail := func(problem, remedy string) (Filter, error) {
		return Filter{}, strict.Mistake(fmt.Sprintf("the topic %.80q %s", text, problem), remedy)
	}
	switch {
	case strings.TrimSpace(text) == "":
		return fail("is empty", `write a filter such as sensors/#, or "#" for every topic`)
	case strings.Contains(text, ", "):
		return fail("looks like several", "put them in brackets, as in [a, b]")
	case strings.TrimSpace(text) != text || strings.ContainsAny(text, "\x00\n"):
		return fail("has a space at one end, or a control character", "remove it")
	}
	f := Filter{Text: text, Levels: strings.Split(text, "/")}
	for i, level := range f.Levels {
		name, isCapture := captureName(level)
		switch {
		case isCapture && slices.ContainsFunc(f.Captures, func(c Capture) bool { return c.Name == name }):
			return fail("names "+level+" twice", "give each level its own name")
		case isCapture && !expr.IsName(name):
			return fail("has a level with an unusable name", "use letters, digits and _, as in {device_id}")
		case isCapture:
			f.Levels[i], f.Captures = "+", append(f.Captures, Capture{Name: name, Level: i})
		case level == "#" && i < len(f.Levels)-1:
			return fail("goes on after #", "write + for one level; # matches all the rest")
		case level != "#" && level != "+" && strings.ContainsAny(level, "#+{}"):
			return fail("has a wildcard in part of a level", "+, # and {name} each stand for a whole level between slashes")
		case strings.Contains(level, "*"):
			return fail("has a *, which is no wildcard", "write + for one level, or # for all the rest")
		}
	}
	return f, nil
}

func captureName(level string) (string, bool) {
	name, opens := strings.CutPrefix(level, "{")
	name, closes := strings.CutSuffix(name, "}")
	return name, opens && closes
}

func isWildcard(level string) bool { return level == "+" || level == "#" }

// hides reports whether the rule of MQTT applies that a leading wildcard does not match a leading $.
func (f Filter) hides(topic string) bool {
	return strings.HasPrefix(topic, "$") && isWildcard(f.Levels[0])
}

// Match reports whether the filter selects topic.
func (f Filter) Match(topic string) bool {
	if f.hides(topic) {
		return false
	}
	more := true
	for _, want := range f.Levels {
		if want == "#" {
			return true
		}
		if !more {
			return false
		}
		var level string
		level, topic, more = strings.Cut(topic, "/")
		if want != "+" && want != level {
			return false
		}
	}
	return !more
}

// Overlaps reports whether some topic matches both filters.
func (f Filter) Overlaps(g Filter) bool {
	if f.hides(g.Text) || g.hides(f.Text) {
		return false
	}
	for a, b := f.Levels, g.Levels; len(a) > 0 || len(b) > 0; a, b = a[1:], b[1:] {
		if takesRest(a) || takesRest(b) {
			return true
		}
		if len(a) == 0 || len(b) == 0 || a[0] != b[0] && a[0] != "+" && b[0] != "+" {
			return false
		}
	}
	return true
}

// Covers reports whether f matches every topic that g does.
func (f Filter) Covers(g Filter) bool {
	if f.hides(g.Text) {
		return false
	}
	a, b := f.Levels, g.Levels
	if takesRest(b) { // every topic has a first level
		b = []string{"+", "#"}
	}
	for ; len(a) > 0 || len(b) > 0; a, b = a[1:], b[1:] {
		if takesRest(a) {
			return true
		}
		if len(a) == 0 || len(b) == 0 || takesRest(b) || a[0] != b[0] && a[0] != "+" {
			return false
		}
	}
	return true
}

func takesRest(levels []string) bool { return len(levels) > 0 && levels[0] == "#" }

// Feeds reports whether an input that takes topics could deliver a message that from matches.
func Feeds(topics []string, from []Filter) bool {
	return slices.ContainsFunc(topics, func(topic string) bool {
		taken, err := ParseFilter(topic)
		return len(from) == 0 || err != nil || slices.ContainsFunc(from, taken.Overlaps)
	})
}
