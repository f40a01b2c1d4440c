package rule

import (
	"fmt"
	"slices"

	"weir/engine/expr"
)

// checkStep refuses the shapes of pattern that have no clear meaning or could never match.
func (c *compiler) checkStep(i int) {
	p, s := c.program, c.program.Steps[i]
	switch {
	case s.Name == "":
		c.refuse("the step has no name", "add one, such as name: A", stepPath(i)...)
	case s.Name == "prev":
		c.refuse("prev stands for the match's previous reading", "call the step something else", stepPath(i, "name")...)
	case slices.Index(c.scope.Steps, s.Name) < i:
		c.refuse("an earlier step has this name", "give each step its own", stepPath(i, "name")...)
	}
	for _, f := range s.From {
		if len(p.From) > 0 && !slices.ContainsFunc(p.From, f.Overlaps) {
			c.refuse("the rule's from lets nothing through from "+f.Text, "add the topic to the rule's from, or remove that to take the steps' topics", stepPath(i, "from")...)
		}
	}
	if s.Until != nil && s.Max >= 0 {
		c.refuse("until ends an open count, and this step has none", "write times: 1+, or remove until", stepPath(i, "until")...)
	}
	c.checkRefs(i, s.Where, "where")
	c.checkRefs(i, s.Until, "until")
	if s.Not {
		c.checkNotStep(i)
	}
}

func (c *compiler) checkRefs(i int, e *expr.Expr, field string) {
	if e == nil {
		return
	}
	for _, ref := range e.Refs() {
		if ref.Step == expr.Prev {
			continue
		}
		other, name := c.program.Steps[ref.Step], c.scope.Fields[ref.Slot]
		refuse := func(problem, remedy string) {
			c.refuse(fmt.Sprintf("%s.%s %s", other.Name, name, problem), remedy, stepPath(i, field)...)
		}
		switch {
		case ref.Step == i:
			refuse("names this step itself", fmt.Sprintf("write %s for the reading being tested, or prev.%[1]s for the one before it", name))
		case ref.Step > i:
			refuse("names a later step", "move the comparison into the where of "+other.Name)
		case other.Not:
			refuse("names a not-step, which takes no reading", "name a step that takes one")
		case other.Min == 0:
			refuse("names an optional step, which may have taken no reading", fmt.Sprintf("give %s a times that starts at 1, or write prev.%s", other.Name, name))
		}
	}
	if field == "where" && i == 0 && c.program.Steps[0].Min > 0 && e.NeedsPrev() {
		c.refuse("a match's first reading has no prev, so no match could start", "write not exists(prev.v) or v > prev.v, or put a step before this one", stepPath(i, field)...)
	}
}

func (c *compiler) checkNotStep(i int) {
	steps := c.program.Steps
	s, final := steps[i], i == len(steps)-1
	if c.rule.Pattern[i].Times != "" {
		c.refuse("a not-step has no count", "remove times: one reading that fits is enough to void the match", stepPath(i, "times")...)
	}
	if s.Follows == Any {
		c.refuse("a not-step cannot follow any", "write follows: eventually to watch every reading, or next to watch one", stepPath(i, "follows")...)
	}
	if i == 0 {
		c.refuse("a pattern cannot begin with a not-step", "put the step that starts the wait first, or use a rule with silent_for", stepPath(i)...)
		return
	}
	if final && s.Follows == Next {
		c.refuse("a final not-step cannot follow next", "remove follows to watch until within ends, or write an ordinary step with follows: next and the opposite where", stepPath(i, "follows")...)
	}
	switch before := steps[i-1]; {
	case before.Not:
		c.refuse("two not-steps cannot stand together", "write one, with their conditions joined by or", stepPath(i)...)
	case before.Min == 0 || !final && steps[i+1].Min == 0:
		c.refuse("a not-step cannot stand beside an optional step", "give that step a times that starts at 1, and write a second rule without it", stepPath(i)...)
	case before.Min != before.Max && (before.Max >= 0 || final || s.Follows == Next):
		c.refuse("this not-step cannot come after the variable count of "+before.Name,
			fmt.Sprintf("give %s a fixed count such as times: %d; only a not-step that follows eventually and is not last may come after N+", before.Name, before.Min), stepPath(i)...)
	}
}
