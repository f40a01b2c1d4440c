package expr

import (
	"bytes"
	"math"
)

func compileOperator(n *node, args []code) (code, error) {
	switch n.name {
	case "==":
		return testCode(equality(n, args)), nil
	case "!=":
		return negation(equality(n, args)), nil
	case "<", "<=", ">", ">=":
		return ordering(n.name, args[0], args[1]), nil
	case "in":
		return inValues(args[0], args[1:]), nil
	case "not":
		return negation(args[0].test), checkNumeric(n.args)
	case "and", "or":
		return junction(n.name, args[0].test, args[1].test), checkNumeric(n.args)
	case "negate":
		x := args[0].number
		return numberCode(func(env *Env) float64 { return -x(env) }), checkNumeric(n.args)
	}
	return numberCode(arithmetic(n.name, args[0].number, args[1].number)), checkNumeric(n.args)
}

func arithmetic(name string, x, y func(*Env) float64) func(*Env) float64 {
	switch name {
	case "+":
		return func(env *Env) float64 { return finite(x(env) + y(env)) }
	case "-":
		return func(env *Env) float64 { return finite(x(env) - y(env)) }
	case "*":
		return func(env *Env) float64 { return finite(x(env) * y(env)) }
	case "/":
		return func(env *Env) float64 { return finite(x(env) / y(env)) }
	}
	return func(env *Env) float64 { return math.Mod(x(env), y(env)) }
}

// finite turns the infinities of an overflow or a division by zero into no value.
func finite(f float64) float64 {
	if math.Abs(f) > math.MaxFloat64 {
		return math.NaN()
	}
	return f
}

func negation(x func(*Env) truth) code {
	return testCode(func(env *Env) truth { return yes - x(env) })
}

func junction(name string, x, y func(*Env) truth) code {
	if name == "and" {
		return testCode(func(env *Env) truth {
			if t := x(env); t != no {
				return min(t, y(env))
			}
			return no
		})
	}
	return testCode(func(env *Env) truth {
		if t := x(env); t != yes {
			return max(t, y(env))
		}
		return yes
	})
}

// equality has short ways for a field against a literal, the commonest of all conditions.
func equality(n *node, args []code) func(*Env) truth {
	slot, want := args[0].slot, n.args[1].value
	switch {
	case slot >= 0 && want.Kind == Number && math.Abs(want.Num) < maxExact:
		return func(env *Env) truth {
			v := &env.Values[slot]
			if v.Kind == Number {
				return truthOf(v.Num == want.Num)
			}
			if f, ok := v.convert(); ok {
				return truthOf(f == want.Num)
			}
			return equal(*v, want)
		}
	case slot >= 0 && want.Kind == Text:
		return func(env *Env) truth {
			if v := &env.Values[slot]; v.Kind == Text {
				return truthOf(bytes.Equal(v.Text, want.Text))
			}
			return equal(env.Values[slot], want)
		}
	}
	x, y := args[0].value, args[1].value
	return func(env *Env) truth { return equal(x(env), y(env)) }
}

// equal compares text with text by its bytes, and anything else as numbers.
func equal(a, b Value) truth {
	if a.Kind == None || b.Kind == None {
		return unknown
	}
	if a.Kind == b.Kind && (a.Kind == Text || a.Kind == Raw) {
		return truthOf(bytes.Equal(a.Text, b.Text))
	}
	a.Num, b.Num = a.number(), b.number()
	switch {
	case a.Num != b.Num && (a.spellsNoValue() || b.spellsNoValue()):
		return unknown
	case a.Num == b.Num && a.isLongInteger() && b.isLongInteger():
		return truthOf(bytes.Equal(a.Text, b.Text))
	}
	return truthOf(a.Num == b.Num)
}

// spellsNoValue reports whether v is what a device that quotes its numbers sends for a failed one.
func (v Value) spellsNoValue() bool {
	return v.Kind == Text && (len(v.Text) == 0 || isWord(v.Text, "nan"))
}

// ordering compares numbers, numeric text among them. Two texts that are neither numeric go by their bytes.
func ordering(name string, x, y code) code {
	less, same, greater := truthOf(name[0] == '<'), truthOf(len(name) == 2), truthOf(name[0] == '>')
	outcome := [...]truth{less, same, greater}
	if x.kind == Number || y.kind == Number {
		a, b := x.number, y.number
		return testCode(func(env *Env) truth { return order(a(env), b(env), &outcome) })
	}
	return testCode(func(env *Env) truth {
		a, b := x.value(env), y.value(env)
		f, g := a.number(), b.number()
		if a.Kind == Text && b.Kind == Text && math.IsNaN(f) && math.IsNaN(g) && !a.spellsNoValue() && !b.spellsNoValue() {
			return outcome[1+bytes.Compare(a.Text, b.Text)]
		}
		return order(f, g, &outcome)
	})
}

func order(a, b float64, outcome *[3]truth) truth {
	switch {
	case a < b:
		return outcome[0]
	case a == b:
		return outcome[1]
	case a > b:
		return outcome[2]
	}
	return unknown
}

func inValues(item code, choices []code) code {
	return testCode(func(env *Env) truth {
		v, found := item.value(env), no
		for i := 0; i < len(choices) && found != yes; i++ {
			found = max(found, equal(v, choices[i].value(env)))
		}
		return found
	})
}

func inList(item code, name string) code {
	return testCode(func(env *Env) truth {
		v := item.value(env)
		if v.Kind == None {
			return unknown
		}
		return truthOf(env.Lists[name].Contains(v))
	})
}
