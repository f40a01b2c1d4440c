package rule

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"weir/engine/expr"
	"weir/engine/strict"
)

const (
	defaultOutOfOrder = 10 * time.Second
	maxName           = 128
)

var (
	formats    = []string{"json", "influx", "senml", "sparkplug"}
	severities = []string{"info", "warning", "critical"}
)

// Compile builds the program for a rule. Of two tweaks with the same key and name the later wins,
// and a key's setting beats the rule's. The error is strict.Errors.
func Compile(r *Rule, tweaks []Tweak) (*Program, error) {
	p, err := compile(r, tweaks)
	return p, strict.Collect(err)
}

// compiler builds one Program, and gathers mistakes instead of stopping at the first.
type compiler struct {
	rule    *Rule
	program *Program
	scope   expr.Scope
	errs    []error
}

func compile(r *Rule, tweaks []Tweak) (*Program, error) {
	p := &Program{Rule: r, ID: r.ID, Name: r.Name, Labels: r.Labels, Kind: r.Kind(), Params: sortedKeys(r.Params)}
	c := compiler{rule: r, program: p, scope: expr.Scope{Params: p.Params}}
	for _, step := range r.Pattern {
		c.scope.Steps = append(c.scope.Steps, step.Name)
	}
	c.check(CheckName(r.ID), "id")
	p.Severity = severities[c.choice(cmp.Or(r.Severity, "warning"), severities, "severity")]
	c.checkKind()
	c.checkParams()
	c.source()
	c.keyAndTime()
	c.expressions()
	c.timing()
	c.pattern()
	c.expect()
	c.settings(tweaks)
	if p.Fields = c.scope.Fields; len(c.errs) == 0 {
		p.Shape = p.shape()
	}
	c.message()
	if len(c.errs) > 0 {
		return nil, errors.Join(c.errs...)
	}
	p.Fields, p.Aggregates, p.Lists = c.scope.Fields, c.scope.Aggregates, c.scope.Lists
	return p, nil
}

// check records err, if there is one, at a path within the rule.
func (c *compiler) check(err error, path ...string) {
	if mistake := (*expr.Error)(nil); errors.As(err, &mistake) {
		err = strict.Mistake(mistake.Message, mistake.Remedy)
	}
	if err != nil {
		c.errs = append(c.errs, strict.At(err, path...))
	}
}

func (c *compiler) refuse(message, remedy string, path ...string) {
	c.check(strict.Mistake(message, remedy), path...)
}

// choice finds a word among choices, in any letter case. No word is the first choice.
func (c *compiler) choice(word string, choices []string, path ...string) int {
	i := slices.Index(choices, strings.ToLower(strings.TrimSpace(word)))
	if i < 0 && word != "" {
		c.refuse(fmt.Sprintf("%.48q is not one of the choices", word), strict.Suggest(word, choices), path...)
	}
	return max(i, 0)
}

// CheckName reports whether a rule or a list may have this name, which goes into topics and URLs.
func CheckName(name string) error {
	odd := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && !strings.ContainsRune("-_.:", r)
	}
	switch {
	case name == "":
		return strict.Mistake("this is missing", "give it a short name such as overheat")
	case len(name) > maxName || strings.ContainsFunc(name, odd) || strings.Trim(name, ".") == "":
		return strict.Mistake(fmt.Sprintf("%.48q cannot be used as an id", name), fmt.Sprintf("use up to %d bytes of letters, digits and - _ . :", maxName))
	}
	return nil
}

func (c *compiler) checkParams() {
	for _, name := range c.program.Params {
		switch {
		case !expr.IsName(name):
			c.refuse("an expression could not use this name", "begin with a letter, and use letters, digits and _", "params", name)
		case slices.Contains(builtinSettings, name):
			c.refuse("a setting has this name", "call the param something else", "params", name)
		}
	}
}

func (c *compiler) source() {
	r, p := c.rule, c.program
	p.From = c.filters(r.From, "from")
	p.Format = formats[c.choice(r.Format, formats, "format")]
	var err error
	if r.Each != "" {
		p.Each, err = expr.ParsePath(r.Each)
		c.check(err, "each")
		if p.Format != "json" {
			c.refuse("each applies to JSON only", "remove it: every record of "+p.Format+" is a reading already", "each")
		}
	}
	if r.Timezone != "" {
		p.Zone, err = ParseZone(r.Timezone)
		c.check(err, "timezone")
	}
}

func (c *compiler) filters(texts []string, path ...string) []Filter {
	var filters []Filter
	for i, text := range texts {
		f, err := ParseFilter(text)
		c.check(strict.At(err, strconv.Itoa(i)), path...)
		if err == nil {
			filters = appendFilter(filters, f)
		}
	}
	return filters
}

func appendFilter(filters []Filter, f Filter) []Filter {
	if slices.ContainsFunc(filters, func(g Filter) bool { return g.Text == f.Text }) {
		return filters
	}
	return append(filters, f)
}

func (c *compiler) keyAndTime() {
	r, p := c.rule, c.program
	for i, name := range r.Key {
		if strings.Contains(name, ",") && !strings.Contains(name, "`") {
			c.refuse("this looks like several fields", "put them in brackets, as in key: [site, unit]", "key")
			continue
		}
		slot := c.slot(name, "key", strconv.Itoa(i))
		if slot >= 0 && slices.Contains(p.Key, slot) {
			c.refuse(name+" is in the key twice", "remove one", "key")
		}
		p.Key, p.KeyNames = append(p.Key, slot), append(p.KeyNames, strings.TrimSpace(name))
	}
	switch name := strings.TrimSpace(r.Time); {
	case name == Arrival:
		p.Time = -1
	case strings.HasPrefix(name, "$") && name != expr.KeyField:
		c.refuse(fmt.Sprintf("%.48q is not a time", name), "write a field, or "+Arrival+" for the time of arrival", "time")
	default:
		p.Time = c.slot(cmp.Or(name, DefaultTime), "time")
	}
}

func (c *compiler) slot(source string, path ...string) int {
	field, err := expr.ParsePath(source)
	if c.check(err, path...); err != nil {
		return -1
	}
	return c.scope.Slot(field)
}

// condition compiles a where or an until. It is nil if absent or wrong.
func (c *compiler) condition(source string, path ...string) *expr.Expr {
	if source == "" {
		return nil
	}
	e, err := c.scope.Compile(source)
	c.check(err, path...)
	if e != nil && e.Kind() == expr.Text {
		c.refuse("this is text, not a condition", "compare it with something, as in state == 'open'", path...)
	}
	return e
}

func (c *compiler) expressions() {
	r, p := c.rule, c.program
	if p.Where = c.condition(r.Where, "where"); p.Where != nil && len(p.Where.Refs()) > 0 {
		c.refuse("the rule's where sees one reading, before any step does", "move the part that names a step or prev into a step's where", "where")
	}
	if r.Value == "" || p.Kind == Pattern {
		return
	}
	build := c.scope.Compile
	if p.Kind == Window {
		build = c.scope.CompileWindow
	}
	value, err := build(r.Value)
	switch {
	case err != nil:
		c.check(err, "value")
	case p.Kind == Window && len(c.scope.Aggregates) == 0:
		c.refuse("this uses no aggregate, so it is the same for every window", "write one such as avg(temperature) or count()", "value")
	case value.Kind() == expr.Text && len(value.Slots()) == 0:
		c.refuse("this is text in quotes, not a field", "write the field bare, or in backticks if it has spaces or signs", "value")
	default:
		p.Value, p.ValueSlots = value, value.Slots()
	}
}

func (c *compiler) timing() {
	r, p := c.rule, c.program
	p.Slide, p.AllowedLateness, p.Repeat, p.MinCount = r.Slide.or(0), r.AllowedLateness.or(0), r.Repeat.or(0), r.MinCount
	if p.Time >= 0 && p.Kind.takes("out_of_order") {
		p.OutOfOrder = r.OutOfOrder.or(defaultOutOfOrder)
	}
	if r.Slide != nil && p.Slide < time.Millisecond {
		c.refuse(r.Slide.String()+" is too short", "write 1ms or more, or remove it for windows that do not overlap", "slide")
	}
	if r.MinCount < 0 {
		c.refuse("a count cannot be negative", "write the fewest readings that a window needs", "min_count")
	}
}

func (c *compiler) expect() {
	r, p := c.rule, c.program
	switch {
	case r.Expect == nil || p.Kind != Silence:
	case len(r.Key) == 0:
		c.refuse("the rule has no key to expect", "add key: [field], naming the field that tells devices apart", "expect")
	case r.Expect.List != "":
		if p.ExpectList = r.Expect.List; CheckName(p.ExpectList) != nil {
			c.refuse("this is not the name of a list", "write keys in brackets, as in expect: [pump-1, pump-2]", "expect")
		} else if !slices.Contains(c.scope.Lists, p.ExpectList) {
			c.scope.Lists = append(c.scope.Lists, p.ExpectList)
		}
	default:
		p.Expect = r.Expect.Keys
		for i, key := range p.Expect {
			c.check(r.checkKey(key), "expect", strconv.Itoa(i))
		}
	}
}
