package forward

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxTemplate = 1024
	// maxHoleText keeps a filled topic under MQTT's 65,535 bytes however many holes it has.
	maxHoleText = 256
)

// holes are the texts that fill an MQTT topic's holes.
type holes struct{ rule, key, severity, gateway string }

// fill returns the topic that template names for h.
func (h holes) fill(template string) string {
	return replaceHoles(template, func(name string) string {
		switch name {
		case "rule":
			return levelText(h.rule)
		case "key":
			return levelText(h.key)
		case "severity":
			return levelText(h.severity)
		case "gateway":
			return levelText(h.gateway)
		}
		return "{" + name + "}"
	})
}

func replaceHoles(template string, text func(name string) string) string {
	var topic strings.Builder
	for {
		before, after, _ := strings.Cut(template, "{")
		name, rest, closed := strings.Cut(after, "}")
		if !closed {
			return topic.String() + template
		}
		topic.WriteString(before)
		topic.WriteString(text(name))
		template = rest
	}
}

// levelText percent-encodes what would add a level or a wildcard, or make a broker drop the connection.
func levelText(text string) string {
	if text == "" {
		return "_"
	}
	var level strings.Builder
	for len(text) > 0 && level.Len() < maxHoleText {
		r, size := utf8.DecodeRuneInString(text)
		if strings.ContainsRune("/+#$%", r) || !fitForTopic(r) {
			for _, b := range []byte(text[:size]) {
				fmt.Fprintf(&level, "%%%02X", b)
			}
		} else {
			level.WriteRune(r)
		}
		text = text[size:]
	}
	return level.String()
}

func fitForTopic(r rune) bool {
	return r != utf8.RuneError && !unicode.IsControl(r) && !unicode.Is(unicode.Noncharacter_Code_Point, r)
}

func checkTemplate(template string) error {
	topic := holes{}.fill(template)
	switch {
	case len(template) > maxTemplate:
		return fmt.Errorf("it is longer than %d bytes", maxTemplate)
	case strings.ContainsAny(topic, "{}"):
		return fmt.Errorf("%q has an unknown hole; the holes are {rule}, {key}, {severity} and {gateway}", template)
	case strings.ContainsAny(topic, "+#"):
		return fmt.Errorf("%q holds a wildcard, which is only for subscribing; write a hole such as {rule} instead", template)
	case strings.ContainsFunc(topic, func(r rune) bool { return !fitForTopic(r) }):
		return errors.New("it holds a control character; write it on one line")
	}
	return nil
}

// glob returns a pattern for path.Match that covers every topic that a gateway makes of template.
func glob(template, gateway string) string {
	quote := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace
	return replaceHoles(quote(template), func(name string) string {
		if name == "gateway" {
			return quote(levelText(gateway))
		}
		return "*"
	})
}
