package rule

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"weir/engine/expr"
	"weir/engine/strict"
)

// The most steps in a pattern, and the greatest number in times.
const (
	MaxSteps = 32
	MaxTimes = 1_000_000
)

// Gap says what may lie between a reading of a match and the one taken before it.
type Gap uint8

// The gaps.
const (
	Eventually Gap = iota // anything that does not fit the step
	Next                  // nothing
	Any                   // anything
)

var gaps = []string{"eventually", "next", "any"}

func (g Gap) String() string { return gaps[g] }

// AfterMatch says which other matches an alert discards.
type AfterMatch uint8

// The strategies.
const (
	SkipPastLast AfterMatch = iota // those that start at or before its last reading
	SkipToNext                     // those with the same start
	NoSkip                         // none
)

var strategies = []string{"skip_past_last", "skip_to_next", "no_skip"}

func (a AfterMatch) String() string { return strategies[a] }

// Step is a compiled step of a pattern.
type Step struct {
	Name    string
	From    []Filter   // empty: any of the rule's topics
	Where   *expr.Expr // nil if absent
	Until   *expr.Expr // nil if absent
	Min     int
	Max     int // -1: no bound
	Follows Gap
	Repeats Gap
	Not     bool // takes nothing; Min and Max are 1
}

// Selection is one field of a match's alert.
type Selection struct {
	Name string
	// Expr is computed once, on the match's last reading and its steps; or with All, on each reading in turn.
	Expr *expr.Expr
	All  bool
	Step int // with All, the step whose readings are listed; -1 for the whole match
}

func (c *compiler) pattern() {
	r, p := c.rule, c.program
	switch {
	case p.Kind != Pattern:
		return
	case len(r.Pattern) == 0:
		c.refuse("the pattern has no steps", "list them, as in - {name: A, where: state == 'open'}", "pattern")
		return
	case len(r.Pattern) > MaxSteps:
		c.refuse(fmt.Sprintf("the pattern has more than %d steps", MaxSteps), "use times for steps that repeat", "pattern")
		return
	}
	p.AfterMatch = AfterMatch(c.choice(r.AfterMatch, strategies, "after_match"))
	for i := range r.Pattern {
		p.Steps = append(p.Steps, c.step(i))
	}
	for i := range p.Steps {
		c.checkStep(i)
	}
	if !slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Min > 0 && !s.Not }) {
		c.refuse("no step has to take a reading, so a match could be empty", "give one step a times that starts at 1, such as 1+", "pattern")
	}
	if len(p.From) == 0 {
		p.From = stepTopics(p.Steps)
	}
	for _, name := range sortedKeys(r.Select) {
		p.Select = append(p.Select, c.selection(name))
	}
}

func stepPath(i int, field ...string) []string {
	return append([]string{"pattern", strconv.Itoa(i)}, field...)
}

func (c *compiler) step(i int) Step {
	d := c.rule.Pattern[i]
	s := Step{
		Name:    d.Name,
		Not:     d.Not,
		From:    c.filters(d.From, stepPath(i, "from")...),
		Where:   c.condition(d.Where, stepPath(i, "where")...),
		Until:   c.condition(d.Until, stepPath(i, "until")...),
		Follows: Gap(c.choice(d.Follows, gaps, stepPath(i, "follows")...)),
		Repeats: Gap(c.choice(d.Repeats, gaps, stepPath(i, "repeats")...)),
	}
	var err error
	s.Min, s.Max, err = parseTimes(d.Times)
	c.check(err, stepPath(i, "times")...)
	return s
}

// parseTimes reads N, N+ or N..M. On an error it gives 1+, which leads to no further mistake.
func parseTimes(text string) (least, most int, err error) {
	if text == "" {
		return 1, 1, nil
	}
	low, open := strings.CutSuffix(strings.TrimSpace(text), "+")
	low, high, ranged := strings.Cut(low, "..")
	if !ranged {
		high = low
	}
	least, lowErr := strconv.Atoi(strings.TrimSpace(low))
	most, highErr := strconv.Atoi(strings.TrimSpace(high))
	switch {
	case lowErr != nil || highErr != nil || least < 0 || open && ranged:
		err = strict.Mistake(fmt.Sprintf("%.48q is not a count", text), "write 3 for exactly three, 2+ for two or more, or 0..1 for a range")
	case most > MaxTimes:
		err = strict.Mistake(fmt.Sprintf("%d is more than %d", most, MaxTimes), "count so many readings with a window rule and count()")
	case open:
		return least, -1, nil
	case most < least:
		err = strict.Mistake("the range runs backwards", fmt.Sprintf("write %d..%d", max(most, 0), least))
	case most == 0:
		err = strict.Mistake("a step cannot take no readings at all", "write not: true to forbid a reading, or 0..1 to make it optional")
	default:
		return least, most, nil
	}
	return 1, -1, err
}

// stepTopics is the topics of all steps, or none if any step takes every topic.
func stepTopics(steps []Step) []Filter {
	var filters []Filter
	for _, s := range steps {
		if len(s.From) == 0 {
			return nil
		}
		for _, f := range s.From {
			filters = appendFilter(filters, f)
		}
	}
	return filters
}

func (c *compiler) selection(name string) Selection {
	source := c.rule.Select[name]
	e, step, err := c.scope.CompileAll(source)
	all := e != nil
	if !all && err == nil {
		e, err = c.scope.Compile(source)
	}
	if c.check(err, "select", name); err != nil {
		return Selection{}
	}
	for _, ref := range append([]expr.Ref{{Step: step}}, e.Refs()...) {
		if ref.Step >= 0 && c.program.Steps[ref.Step].Not {
			c.refuse(c.program.Steps[ref.Step].Name+" is a not-step, which takes no reading", "name another step", "select", name)
		}
	}
	if usesPrev(e) {
		c.refuse("prev has no meaning once a match is complete", "name a step, as in A.v", "select", name)
	}
	return Selection{Name: name, Expr: e, All: all, Step: step}
}

func usesPrev(e *expr.Expr) bool {
	return e != nil && slices.ContainsFunc(e.Refs(), func(ref expr.Ref) bool { return ref.Step == expr.Prev })
}
