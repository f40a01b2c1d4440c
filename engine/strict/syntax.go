package strict

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const nullTag = "!!null"

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == nullTag }

// isBlank tells a value that was left out from one written as null.
func isBlank(n *yaml.Node) bool { return isNull(n) && n.Value == "" }

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// trap is a slip that YAML reports in its own terms, recognised by the look of the line.
type trap struct {
	pattern string
	remedy  string
}

// spaceTraps is how many of traps, from the first, are wrong even on a line that parses by itself.
const spaceTraps = 3

var traps = []trap{
	{`^ *\t|^ *-\t`, "indent with spaces, not tabs"},
	{`^[ -]*[\x{a0}\x{3000}]`, "indent with ordinary spaces; this line has non-breaking or wide ones"},
	{`^[ -]*\w+:[\x{a0}\x{3000}]`, "put an ordinary space after the colon; this one is non-breaking or wide"},
	{"^```", "remove the ``` lines round the text"},
	{`^\s*(//|/\*)`, "begin a comment with #"},
	{`[\[,] *#`, `put quotes round a topic that begins with #, as in ["#"]`},
	{`^[^"']*[\[{][^"']*\$\{`, `put quotes round "${NAME}" inside brackets or braces`},
	{`^[^"']*\[[^"'\]]*[^ ,\["']\{|^[^"']*[\[ ]\{[^ :{}]+\}[^,\]}]`, `put quotes round a value that has {braces}, as in "{device}/state"`},
	{"^[^\"']*[:\\[,] *`", "put double quotes round the whole of a value that has backticks"},
	{`^[^"']*: +[!*&@%]`, "put quotes round a value that begins with !, *, &, @ or %"},
	{`^[^"']*[\[{][^"']*\w\[\d`, `put quotes round a path such as "a[0]" inside brackets or braces`},
	{`"[^"]*\\[^"\\nt/u]`, "use single quotes round a value that has backslashes"},
	{`^[^"'\[{]*: +('[^']*'|"[^"]*") *[^ #,\]}]`, "put quotes of the other kind round the whole of a value that begins with a quote"},
	{`^[^"'\[{#]*: [^"'\[{#]*: `, "put each field on its own line, and quotes round a value that has a colon and a space"},
	{`^[ -]*\w+ *(:[^ ]|=)`, "write a colon and a space after the name"},
}

// explainSyntax rewords an error of the YAML parser, which has only its text to go by.
// No part of the line is shown, as it may hold a password.
func (d *Document) explainSyntax(err error) Error {
	e := Error{File: d.file, Line: 1, Remedy: "check the indentation, quotes and brackets here and just below"}
	problem := strings.TrimPrefix(err.Error(), "yaml: ")
	if _, err := fmt.Sscanf(problem, "line %d:", &e.Line); err == nil {
		_, problem, _ = strings.Cut(problem, ": ")
	}
	if name, ok := strings.CutPrefix(problem, "unknown anchor '"); ok {
		name, _, _ = strings.Cut(name, "'")
		e.Line = 1 + slices.IndexFunc(d.lines, func(line string) bool { return strings.Contains(line, "*"+name) })
		problem = "a value begins with *, and no anchor has that name"
	}
	e.Message = "not valid YAML or JSON: " + problem

	// The parser often names the line where the enclosing block began, or one next to the slip.
	const reach = 40
	first := min(max(e.Line-2, 0), len(d.lines))
	patterns := make([]*regexp.Regexp, len(traps))
	for i, t := range traps {
		patterns[i] = regexp.MustCompile(t.pattern)
	}
	for i, line := range d.lines[first:min(first+reach, len(d.lines))] {
		t := slices.IndexFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(line) })
		if t >= 0 && (first+i+1 == e.Line || !standsAlone(line) || t < spaceTraps) && !strings.HasPrefix(strings.TrimSpace(line), "#") {
			e.Line, e.Remedy = first+i+1, traps[t].remedy
			break
		}
	}
	return e
}

// standsAlone reports whether a line, taken by itself, is a well-formed field or item.
func standsAlone(line string) bool {
	var n yaml.Node
	return yaml.Unmarshal([]byte(line), &n) == nil && len(n.Content) > 0 && n.Content[0].Kind != yaml.ScalarNode
}

// losesText reports whether YAML took the start of an unquoted value for a tag.
// Unnoticed, that would turn the condition "! (a > 1)" into its opposite.
func (d *Document) losesText(n *yaml.Node) bool {
	if n.Style&yaml.TaggedStyle != 0 {
		return !strings.HasPrefix(n.Tag, "!!")
	}
	if n.Kind != yaml.ScalarNode || n.Line < 1 || n.Line > len(d.lines) || !strings.Contains(d.lines[n.Line-1], "!") {
		return false
	}
	line := []rune(d.lines[n.Line-1])
	return n.Column <= len(line) && line[n.Column-1] == '!'
}
