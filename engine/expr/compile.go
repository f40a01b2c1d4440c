package expr

import (
	"fmt"
	"slices"
	"strings"
)

// Scope is what the expressions of one rule share. Compiling adds to Fields, Aggregates and Lists.
type Scope struct {
	Params []string
	Steps  []string // the names of a pattern's steps; with any, prev is known too

	Fields     []Path // by slot
	Aggregates []Aggregate
	Lists      []string
}

// Slot returns the slot of a field, giving it the next one if it has none.
func (s *Scope) Slot(path Path) int {
	slot := slices.IndexFunc(s.Fields, func(p Path) bool { return slices.Equal(p, path) })
	if slot < 0 {
		slot, s.Fields = len(s.Fields), append(s.Fields, path)
	}
	return slot
}

// Compile compiles an expression over one reading. The error is an *Error.
func (s *Scope) Compile(source string) (*Expr, error) { return s.compile(source, false) }

// CompileWindow compiles an expression over a window, whose fields are all inside aggregates.
func (s *Scope) CompileWindow(source string) (*Expr, error) { return s.compile(source, true) }

func (s *Scope) compile(source string, window bool) (*Expr, error) {
	tree, err := parse(source)
	if err != nil {
		return nil, err
	}
	return s.build(tree, strings.TrimSpace(source), window)
}

// CompileAll compiles the argument of all(x) or all(A.x), to be computed on each reading in turn.
// step is the step that it names, or -1. For any other expression it returns nil.
func (s *Scope) CompileAll(source string) (e *Expr, step int, err error) {
	tree, err := parse(source)
	if err != nil || tree.form != call || tree.name != "all" || len(tree.args) != 1 {
		return nil, -1, err
	}
	steps := s.unqualify(tree.args[0], nil)
	if len(steps) > 1 {
		return nil, -1, &Error{Message: "all() lists the readings of one step or of the whole match", Remedy: "write all(A.x) or all(x)"}
	}
	if e, err = s.build(tree.args[0], strings.TrimSpace(source), false); err == nil && len(e.refs) > 0 {
		return nil, -1, &Error{Message: "prev cannot be used inside all()", Remedy: "write all(A.x) or all(x)"}
	}
	return e, append(steps, -1)[0], err
}

// unqualify turns each A.x into x, and adds to steps the step of each field: -1 for one with none.
func (s *Scope) unqualify(n *node, steps []int) []int {
	for _, arg := range n.args {
		steps = s.unqualify(arg, steps)
	}
	if n.form != field || s.param(n) >= 0 {
		return steps
	}
	step, ok := s.step(n)
	if !ok || step == Prev {
		return appendNew(steps, -1)
	}
	n.path, n.quoted = n.path[1:], true
	return appendNew(steps, step)
}

func (s *Scope) param(n *node) int {
	if n.quoted || len(n.path) > 1 {
		return -1
	}
	return slices.Index(s.Params, n.path[0].Name)
}

func (s *Scope) step(n *node) (int, bool) {
	if n.quoted || len(n.path) < 2 || len(s.Steps) == 0 {
		return 0, false
	}
	if n.path[0].Name == "prev" {
		return Prev, true
	}
	step := slices.Index(s.Steps, n.path[0].Name)
	return step, step >= 0
}

func (s *Scope) build(tree *node, source string, window bool) (*Expr, error) {
	c := compiler{scope: s, window: window, expr: &Expr{source: source, canonical: string(tree.appendCanonical(nil))}}
	var err error
	if c.expr.code, err = c.node(tree); err != nil {
		return nil, err
	}
	c.expr.needsPrev = s.needsPrev(tree, true)
	return c.expr, nil
}

// needsPrev reports whether n has no value without a previous reading; or at the top of a condition,
// whether it cannot be true. It does not look inside calls, which may supply a value.
func (s *Scope) needsPrev(n *node, top bool) bool {
	switch {
	case n.form == field:
		step, ok := s.step(n)
		return ok && step == Prev
	case n.form != operator || n.name == "or" || n.name == "in" || n.name == "and" && !top:
		return false
	}
	return slices.ContainsFunc(n.args, func(arg *node) bool { return s.needsPrev(arg, n.name == "and") })
}

// compiler builds one Expr.
type compiler struct {
	scope  *Scope
	expr   *Expr
	window bool
}

func (c *compiler) node(n *node) (code, error) {
	switch {
	case n.form == literal:
		return literalCode(n.value), nil
	case n.form == field:
		return c.field(n)
	case n.form == call && slices.Contains(funcNames, n.name) && !isScalarExtreme(n):
		return c.aggregate(n)
	case n.form == call && !isFunction(n.name): // before its arguments, whose mistakes may follow from this one
		return code{}, unknownFunction(n.name)
	}
	args := make([]code, len(n.args))
	for i, arg := range n.args {
		var err error
		if args[i], err = c.node(arg); err != nil {
			return code{}, err
		}
	}
	result, err := c.apply(n, args)
	result.foresee = foresight(n, args)
	return result, err
}

func (c *compiler) apply(n *node, args []code) (code, error) {
	if n.form == call {
		return compileCall(n, args)
	}
	if n.name == "in list" {
		name := string(n.args[1].value.Text)
		c.scope.Lists = appendNew(c.scope.Lists, name)
		return c.lookup(args[0], name), nil
	}
	return compileOperator(n, args)
}

// isScalarExtreme tells min(a, b) from the aggregate min(a).
func isScalarExtreme(n *node) bool { return len(n.args) > 1 && (n.name == "min" || n.name == "max") }

func (c *compiler) field(n *node) (code, error) {
	if i := c.scope.param(n); i >= 0 {
		return numberCode(func(env *Env) float64 { return env.Params[i] }), nil
	}
	if c.window {
		return code{}, &Error{
			Message: fmt.Sprintf("%s has many values in a window", n.path),
			Remedy:  fmt.Sprintf("put it inside an aggregate, such as avg(%s) or last(%[1]s), or declare it under params", n.path),
		}
	}
	if step, ok := c.scope.step(n); ok {
		ref := Ref{Step: step, Slot: c.scope.Slot(n.path[1:])}
		c.expr.refs = appendNew(c.expr.refs, ref)
		return refCode(ref), nil
	}
	slot := c.scope.Slot(n.path)
	c.expr.slots = appendNew(c.expr.slots, slot)
	return slotCode(slot), nil
}

func (c *compiler) aggregate(n *node) (code, error) {
	a := Aggregate{Func: Func(slices.Index(funcNames, n.name))}
	switch {
	case !c.window:
		return code{}, &Error{
			Message: n.name + "() sums up a window, and cannot be used on one reading",
			Remedy:  "use it in the value of a rule that has a window, outside any other aggregate",
		}
	case len(n.args) == 1:
		var err error
		if a.Arg, err = c.scope.build(n.args[0], string(n.args[0].appendCanonical(nil)), false); err != nil {
			return code{}, err
		}
		if a.Func != Count && n.args[0].form == literal && a.Arg.Kind() == Text {
			return code{}, textAsNumber(n.args[0])
		}
		for _, slot := range a.Arg.slots {
			c.expr.slots = appendNew(c.expr.slots, slot)
		}
	case len(n.args) > 1 || a.Func != Count:
		return code{}, &Error{Message: n.name + "() takes one argument", Remedy: "write " + n.name + "(temperature), for example"}
	}
	i := slices.IndexFunc(c.scope.Aggregates, func(b Aggregate) bool {
		return a.Func == b.Func && a.Arg.Canonical() == b.Arg.Canonical()
	})
	if i < 0 {
		i, c.scope.Aggregates = len(c.scope.Aggregates), append(c.scope.Aggregates, a)
	}
	return numberCode(func(env *Env) float64 { return env.Aggregates[i] }), nil
}

// checkNumeric refuses quoted words where a number is needed: they could never give a value.
func checkNumeric(args []*node) error {
	for _, arg := range args {
		if _, ok := arg.value.Float(); arg.form == literal && !ok {
			return textAsNumber(arg)
		}
	}
	return nil
}

func textAsNumber(n *node) error {
	text := excerpt(string(n.value.Text))
	return &Error{
		Message: fmt.Sprintf("%q is text, where a number or condition is needed", text),
		Remedy:  fmt.Sprintf("write %s in backticks for a field of that name, or join text with concat()", backticked(text)),
	}
}
