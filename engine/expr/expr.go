package expr

import (
	"math"
	"slices"
)

// Env is what an expression reads.
type Env struct {
	Values     []Value   // the reading, by slot
	Params     []float64 // in the order of Scope.Params
	Aggregates []float64 // in the order of Scope.Aggregates; NaN is no value
	Steps      [][]Value // for each step of a pattern, the last reading that it took, or nil
	Prev       []Value   // the match's previous reading, or nil
	Lists      Lists
	Lookups    []byte // if not nil, what Expr.AppendLookups found for this reading; it overrides Lists
}

// Ref is a field of an earlier reading of a match.
type Ref struct {
	Step int // Prev for the previous reading
	Slot int
}

// Prev is the Step of a Ref that reads the match's previous reading.
const Prev = -1

// Expr is a compiled expression.
type Expr struct {
	code      code
	source    string
	canonical string
	slots     []int
	refs      []Ref
	needsPrev bool
	lookups   []code // the tests of the current reading against a list
}

// Eval computes the expression. The result may point into env.
func (e *Expr) Eval(env *Env) Value { return e.code.value(env) }

// Number computes the expression as a finite number, if it has one.
func (e *Expr) Number(env *Env) (float64, bool) {
	f := e.code.number(env)
	return f, f-f == 0
}

// True reports whether the expression holds. What is unknown does not.
func (e *Expr) True(env *Env) bool { return e.code.test(env) == yes }

// StumblesOnText reports, of an expression that has given no number, whether text is the cause:
// the reading has all of its fields, and one of them holds words.
func (e *Expr) StumblesOnText(env *Env) (found bool) {
	for _, slot := range e.slots {
		v := env.Values[slot]
		if v.Kind == None || v.spellsNoValue() {
			return false
		}
		found = found || v.IsWords()
	}
	return found
}

// String returns the source.
func (e *Expr) String() string { return e.source }

// Canonical is the same for expressions that differ only in spacing and spelling, and empty for nil.
func (e *Expr) Canonical() string {
	if e == nil {
		return ""
	}
	return e.canonical
}

// Slots lists the slots of the current reading that the expression reads, inside aggregates too.
func (e *Expr) Slots() []int { return e.slots }

// Refs lists the fields of earlier readings that the expression reads.
func (e *Expr) Refs() []Ref { return e.refs }

// NeedsPrev reports whether the expression is never true without a previous reading.
func (e *Expr) NeedsPrev() bool { return e.needsPrev }

// Kind is the kind of value that the expression gives, or None if that depends on the reading.
func (e *Expr) Kind() Kind { return e.code.kind }

// Func is a way to sum up a window.
type Func uint8

// The aggregate functions.
const (
	Avg Func = iota
	Min
	Max
	Sum
	Count
	First
	Last
	Stddev
)

var funcNames = []string{"avg", "min", "max", "sum", "count", "first", "last", "stddev"}

func (f Func) String() string { return funcNames[f] }

// Aggregate is one running result that a window must keep.
type Aggregate struct {
	Func Func
	Arg  *Expr // nil for count()
}

// truth is a result in three-valued logic, ordered so that and is min and or is max.
type truth uint8

const (
	no truth = iota
	unknown
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

func (t truth) value() Value {
	if t == unknown {
		return Value{}
	}
	return Value{Kind: Bool, Num: float64(t / yes)}
}

// code is a compiled node, in each of the forms that its parent may want, so that
// arithmetic and logic never build a Value. As a number, no value is NaN.
type code struct {
	kind   Kind
	slot   int // the slot of a bare field of the current reading, else -1
	value  func(*Env) Value
	number func(*Env) float64
	test   func(*Env) truth
	// foresee is set only on a node that reads earlier readings. It is test as far as the current
	// reading alone decides it, and unknown beyond that.
	foresee func(*Env) truth
}

func (v Value) number() float64 {
	if f, ok := v.Float(); ok {
		return f
	}
	return math.NaN()
}

func numberTest(number func(*Env) float64) func(*Env) truth {
	return func(env *Env) truth {
		f := number(env)
		if f-f != 0 {
			return unknown
		}
		return truthOf(f != 0)
	}
}

func valueCode(kind Kind, value func(*Env) Value) code {
	number := func(env *Env) float64 { return value(env).number() }
	return code{kind: kind, slot: -1, value: value, number: number, test: numberTest(number)}
}

func numberCode(number func(*Env) float64) code {
	value := func(env *Env) Value { return Num(number(env)) }
	return code{kind: Number, slot: -1, value: value, number: number, test: numberTest(number)}
}

func testCode(test func(*Env) truth) code {
	c := valueCode(Bool, func(env *Env) Value { return test(env).value() })
	c.test = test
	return c
}

func literalCode(v Value) code {
	c, f := valueCode(v.Kind, func(*Env) Value { return v }), v.number()
	c.number = func(*Env) float64 { return f }
	return c
}

func slotCode(slot int) code {
	number := func(env *Env) float64 {
		v := &env.Values[slot]
		if v.Kind == Number {
			return v.Num
		}
		return v.number()
	}
	value := func(env *Env) Value { return env.Values[slot] }
	return code{slot: slot, value: value, number: number, test: numberTest(number)}
}

func refCode(ref Ref) code {
	c := valueCode(None, func(env *Env) Value {
		values := env.Prev
		if ref.Step != Prev {
			values = env.Steps[ref.Step]
		}
		if values == nil {
			return Value{}
		}
		return values[ref.Slot]
	})
	c.foresee = unforeseeable
	return c
}

func appendNew[T comparable](items []T, item T) []T {
	if slices.Contains(items, item) {
		return items
	}
	return append(items, item)
}
