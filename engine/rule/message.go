package rule

import (
	"fmt"
	"slices"
	"strings"

	"weir/engine/expr"
)

// Part is a piece of a rule's message: literal Text, or a {Hole}.
type Part struct {
	Text string
	Hole string
	// Slot is the payload field that fills the hole. It is -1 for text, and for the holes that
	// the engine fills: those of the alert itself, key fields, params and selections.
	Slot int
}

var alertHoles = []string{"rule", "name", "key", "value", "above", "below", "count", "start", "end", "severity", "gateway"}

func (c *compiler) message() {
	p := c.program
	var text strings.Builder
	flush := func() {
		if text.Len() > 0 {
			p.Message = append(p.Message, Part{Text: text.String(), Slot: -1})
			text.Reset()
		}
	}
	for rest := strings.TrimRight(c.rule.Message, "\n"); rest != ""; {
		switch {
		case strings.HasPrefix(rest, "{{"), strings.HasPrefix(rest, "}}"):
			text.WriteByte(rest[0])
			rest = rest[2:]
		case rest[0] != '{':
			text.WriteByte(rest[0])
			rest = rest[1:]
		default:
			hole, after, closed := strings.Cut(rest[1:], "}")
			if !closed {
				c.refuse("a { is never closed", "add the }, or write {{ for the brace itself", "message")
				return
			}
			flush()
			p.Message, rest = append(p.Message, c.hole(strings.TrimSpace(hole))), after
		}
	}
	flush()
}

func (c *compiler) hole(name string) Part {
	_, selected := c.rule.Select[name]
	if selected || slices.Contains(alertHoles, name) || slices.Contains(c.program.KeyNames, name) || slices.Contains(c.program.Params, name) {
		return Part{Hole: name, Slot: -1}
	}
	path, err := expr.ParsePath(name)
	switch {
	case err != nil:
		c.refuse(fmt.Sprintf("{%.48s} is not a field", name),
			"a hole holds one field, with backticks round a name that has spaces or signs; write {{ for the brace itself", "message")
	case len(path) > 1 && slices.Contains(c.scope.Steps, path[0].Name):
		c.refuse(fmt.Sprintf("{%s} names a step", name), fmt.Sprintf("add select: {x: %s} and write {x}", name), "message")
	}
	return Part{Hole: name, Slot: c.scope.Slot(path)}
}
