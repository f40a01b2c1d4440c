package strict

import (
	"strconv"
	"strings"
)

// expand replaces each ${NAME} in text, and $${ with ${. It works on parsed scalars,
// so nothing in a variable can change the structure of the document.
func (d *Document) expand(text string) (string, error) {
	if d.Getenv == nil {
		return text, nil
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "${")
		out.WriteString(before)
		switch {
		case !found:
			return out.String(), nil
		case strings.HasSuffix(before, "$"):
			out.WriteByte('{')
			text = after
			continue
		}
		name, rest, closed := strings.Cut(after, "}")
		if !closed || !isVariable(name) {
			return "", Mistake("${ does not begin a variable", "write ${NAME} with letters, digits and _ only, or $${ for the characters themselves")
		}
		value, set := d.Getenv(name)
		if !set {
			return "", Mistake("the environment variable "+name+" is not set", "set it for this command, or write the value here")
		}
		d.hide(name, value)
		out.WriteString(value)
		text = rest
	}
}

func isVariable(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
	})
}

// hide keeps a variable's value out of errors, where it may appear as it is or quoted.
func (d *Document) hide(name, value string) {
	const shortest = 4 // anything shorter would match inside ordinary words
	if len(value) >= shortest {
		quoted := strconv.Quote(value)
		d.secrets = append(d.secrets, value, "${"+name+"}", quoted[1:len(quoted)-1], "${"+name+"}")
	}
}
