package rule

import (
	"fmt"
	"slices"

	"weir/engine/strict"
)

// kindField is a field that only some kinds of rule take.
type kindField struct {
	name    string
	kinds   []Kind
	present func(*Rule) bool
	remedy  string
}

const (
	limitRemedy   = "limits belong to window and reading rules; remove it, or put the condition in where"
	holdRemedy    = "it belongs to window and reading rules; remove it"
	windowRemedy  = "it belongs to window rules; add window, or remove it"
	patternRemedy = "it belongs to pattern rules; add pattern, or remove it"
)

var kindFields = []kindField{
	{"window", []Kind{Window}, func(r *Rule) bool { return r.Window != nil }, "a pattern's time span is within"},
	{"silent_for", []Kind{Silence}, func(r *Rule) bool { return r.SilentFor != nil }, "watch for silence in a rule of its own"},
	{"within", []Kind{Pattern}, func(r *Rule) bool { return r.Within != nil }, "it belongs to pattern rules; add pattern, or write window"},
	{"value", []Kind{Window, Reading, Silence}, func(r *Rule) bool { return r.Value != "" }, "put conditions in a step's where, and results in select"},
	{"above", []Kind{Window, Reading}, func(r *Rule) bool { return r.Above != nil }, limitRemedy},
	{"below", []Kind{Window, Reading}, func(r *Rule) bool { return r.Below != nil }, limitRemedy},
	{"clear_margin", []Kind{Window, Reading}, func(r *Rule) bool { return r.ClearMargin != nil }, holdRemedy},
	{"for", []Kind{Window, Reading}, func(r *Rule) bool { return r.For != nil }, holdRemedy},
	{"clear_for", []Kind{Window, Reading}, func(r *Rule) bool { return r.ClearFor != nil }, holdRemedy},
	{"slide", []Kind{Window}, func(r *Rule) bool { return r.Slide != nil }, windowRemedy},
	{"min_count", []Kind{Window}, func(r *Rule) bool { return r.MinCount != 0 }, windowRemedy},
	{"allowed_lateness", []Kind{Window}, func(r *Rule) bool { return r.AllowedLateness.or(0) != 0 }, "only a window can be revised; remove it (a pattern waits for out_of_order)"},
	{"out_of_order", []Kind{Window, Pattern}, func(r *Rule) bool { return r.OutOfOrder.or(0) != 0 }, "it takes readings as they arrive, and none is late; remove it"},
	{"after_match", []Kind{Pattern}, func(r *Rule) bool { return r.AfterMatch != "" }, patternRemedy},
	{"select", []Kind{Pattern}, func(r *Rule) bool { return len(r.Select) > 0 }, "it belongs to pattern rules; name fields in message instead"},
	{"expect", []Kind{Silence}, func(r *Rule) bool { return r.Expect != nil }, "it belongs to silence rules; add silent_for, or remove it"},
}

// takes reports whether a rule of this kind may have the named field.
func (k Kind) takes(name string) bool {
	i := slices.IndexFunc(kindFields, func(f kindField) bool { return f.name == name })
	return i < 0 || slices.Contains(kindFields[i].kinds, k)
}

// checkKind refuses the fields of other kinds of rule, and asks for those that this kind needs.
func (c *compiler) checkKind() {
	r, kind := c.rule, c.program.Kind
	for _, f := range kindFields {
		if f.present(r) && !slices.Contains(f.kinds, kind) {
			c.check(strict.Mistake(fmt.Sprintf("this does not apply to a %s rule", kind), f.remedy), f.name)
		}
	}
	switch {
	case kind == Pattern && r.Within == nil:
		c.refuse("a pattern needs within", "add the time that a match may span, such as within: 60s")
	case kind == Window && r.Value == "":
		c.refuse("a window rule needs value", "add what to compute, such as value: avg(temperature) or value: count()")
	case kind == Reading && r.Value == "":
		c.refuse("the rule has nothing to watch", "add value with above or below, or pattern, or silent_for")
	}
	if (kind == Window || kind == Reading) && r.Value != "" && !r.hasLimit() {
		c.refuse("the rule has no limit, so it could never alert", "add above or below; for a value that is true or false, above: 0 alerts on true")
	}
}

func (r *Rule) hasLimit() bool {
	for _, o := range r.Overrides {
		if o.Above != nil || o.Below != nil {
			return true
		}
	}
	return r.Above != nil || r.Below != nil
}
