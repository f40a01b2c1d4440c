package expr

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"unicode/utf8"

	"weir/engine/strict"
)

// function is something that an expression can call.
type function struct {
	usage       string // its arguments, for error messages
	least, most int
	numeric     bool // every argument is a number
	build       func(args []code) code
}

const unbounded = math.MaxInt

var functions = map[string]function{
	"abs":   ofNumber(math.Abs),
	"ceil":  ofNumber(math.Ceil),
	"floor": ofNumber(math.Floor),
	"trunc": ofNumber(math.Trunc),
	"sign":  ofNumber(sign),
	"sqrt":  ofNumber(math.Sqrt),
	"exp":   ofNumber(math.Exp),
	"ln":    ofNumber(math.Log),
	"log":   ofNumber(math.Log),
	"log2":  ofNumber(math.Log2),
	"log10": ofNumber(math.Log10),
	"sin":   ofNumber(math.Sin),
	"cos":   ofNumber(math.Cos),
	"tan":   ofNumber(math.Tan),
	"round": ofNumbers("x[, decimals]", 1, 2, round),
	"pow":   ofNumbers("x, power", 2, 2, math.Pow),
	"mod":   ofNumbers("x, divisor", 2, 2, math.Mod),
	"bit":   ofNumbers("x, place", 2, 2, bit),

	"min":      ofNumbers("a, b, …", 2, unbounded, math.Min),
	"max":      ofNumbers("a, b, …", 2, unbounded, math.Max),
	"least":    ofNumbers("a, b, …", 2, unbounded, math.Min),
	"greatest": ofNumbers("a, b, …", 2, unbounded, math.Max),
	"number":   ofNumber(finite),

	"text":        ofText(func(text []byte) []byte { return text }),
	"lower":       ofText(bytes.ToLower),
	"upper":       ofText(bytes.ToUpper),
	"trim":        ofText(bytes.TrimSpace),
	"contains":    ofTwoTexts(bytes.Contains),
	"starts_with": ofTwoTexts(bytes.HasPrefix),
	"ends_with":   ofTwoTexts(bytes.HasSuffix),
	"startswith":  ofTwoTexts(bytes.HasPrefix),
	"endswith":    ofTwoTexts(bytes.HasSuffix),
	"len":         {usage: "text", least: 1, most: 1, build: length},
	"length":      {usage: "text", least: 1, most: 1, build: length},
	"substr":      {usage: "text, start[, length]", least: 2, most: 3, build: substring},
	"concat":      {usage: "a, b, …", least: 1, most: unbounded, build: concat},
	"matches":     {usage: "text, 'regular expression'", least: 2, most: 2}, // built by compileMatches

	"exists":   {usage: "field", least: 1, most: 1, build: exists},
	"coalesce": {usage: "a, b, …", least: 2, most: unbounded, build: coalesce},
	"if":       {usage: "condition, then, otherwise", least: 3, most: 3, build: choose},
}

// Functions lists the names that an expression can call, aggregates included.
func Functions() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(funcNames), maps.Keys(functions)))))
}

func isFunction(name string) bool {
	_, known := functions[name]
	return known
}

func compileCall(n *node, args []code) (code, error) {
	switch f := functions[n.name]; {
	case len(args) < f.least || len(args) > f.most:
		return code{}, &Error{
			Message: fmt.Sprintf("%s() has the wrong number of arguments", n.name),
			Remedy:  fmt.Sprintf("write %s(%s)", n.name, f.usage),
		}
	case n.name == "matches":
		return compileMatches(args[0], n.args[1])
	case n.name == "exists" && n.args[0].form == literal:
		return code{}, &Error{Message: "exists() of a constant is always true", Remedy: "name the field without quotes, as in exists(temperature)"}
	case f.numeric:
		return f.build(args), checkNumeric(n.args)
	default:
		return f.build(args), nil
	}
}

func unknownFunction(name string) error {
	switch name {
	case "list":
		return &Error{Message: "list() can only follow in", Remedy: `write x in list("name")`}
	case "all":
		return &Error{Message: "all() can only be a whole entry of a pattern's select", Remedy: "write select: {ids: all(id)}"}
	case "mean", "average":
		return &Error{Message: "there is no function " + name, Remedy: "did you mean avg?"}
	}
	return &Error{Message: "there is no function " + excerpt(name), Remedy: strict.Suggest(name, Functions())}
}

func ofNumber(f func(float64) float64) function {
	return function{usage: "x", least: 1, most: 1, numeric: true, build: func(args []code) code {
		x := args[0].number
		return numberCode(func(env *Env) float64 { return finite(f(x(env))) })
	}}
}

// ofNumbers folds f over the arguments from the left. A lone argument is paired with 0.
func ofNumbers(usage string, least, most int, f func(a, b float64) float64) function {
	return function{usage: usage, least: least, most: most, numeric: true, build: func(args []code) code {
		if len(args) == 1 {
			args = append(args, literalCode(Num(0)))
		}
		return numberCode(func(env *Env) float64 {
			result := args[0].number(env)
			for i := 1; i < len(args); i++ {
				next := args[i].number(env)
				if math.IsNaN(result) || math.IsNaN(next) {
					return math.NaN()
				}
				result = finite(f(result, next))
			}
			return result
		})
	}}
}

func sign(x float64) float64 {
	if x == 0 || math.IsNaN(x) {
		return x
	}
	return math.Copysign(1, x)
}

func round(x, decimals float64) float64 {
	scale := math.Pow(10, math.Trunc(decimals))
	if math.Abs(x*scale) >= maxExact {
		return x
	}
	return math.Round(x*scale) / scale
}

// bit reads one bit of a whole number in two's complement. Place 0 is the lowest.
func bit(x, place float64) float64 {
	if place < 0 || place > 63 || math.Abs(x) > maxExact {
		return math.NaN()
	}
	return float64(int64(x) >> int(place) & 1)
}

// textOf computes an argument as text. It is false for no value.
func textOf(arg *code, env *Env) ([]byte, bool) {
	v := arg.value(env)
	return v.text(), v.Kind != None
}

func textValue(text []byte, ok bool) Value {
	if !ok {
		return Value{}
	}
	return Value{Kind: Text, Text: text}
}

func ofText(f func([]byte) []byte) function {
	return function{usage: "text", least: 1, most: 1, build: func(args []code) code {
		return valueCode(Text, func(env *Env) Value {
			text, ok := textOf(&args[0], env)
			return textValue(f(text), ok)
		})
	}}
}

func ofTwoTexts(f func(text, part []byte) bool) function {
	return function{usage: "text, part", least: 2, most: 2, build: func(args []code) code {
		return testCode(func(env *Env) truth {
			text, ok := textOf(&args[0], env)
			part, partOK := textOf(&args[1], env)
			if !ok || !partOK {
				return unknown
			}
			return truthOf(f(text, part))
		})
	}}
}

func compileMatches(arg code, pattern *node) (code, error) {
	if pattern.value.Kind != Text {
		return code{}, &Error{Message: "matches() needs its regular expression in quotes", Remedy: "write matches(user, '^adm')"}
	}
	re, err := regexp.Compile(string(pattern.value.Text))
	if err != nil {
		return code{}, &Error{Message: err.Error(), Remedy: "matches() takes a regular expression in RE2 syntax"}
	}
	return testCode(func(env *Env) truth {
		if text, ok := textOf(&arg, env); ok {
			return truthOf(re.Match(text))
		}
		return unknown
	}), nil
}

func length(args []code) code {
	return numberCode(func(env *Env) float64 {
		v := args[0].value(env)
		if v.Kind == None || v.Kind == Raw {
			return math.NaN()
		}
		return float64(utf8.RuneCount(v.text()))
	})
}

// substring counts characters from 0, as paths count places in an array.
func substring(args []code) code {
	if len(args) == 2 {
		args = append(args, literalCode(Num(maxExact)))
	}
	return valueCode(Text, func(env *Env) Value {
		text, ok := textOf(&args[0], env)
		start, count := args[1].number(env), args[2].number(env)
		text = text[runeOffset(text, start):]
		return textValue(text[:runeOffset(text, count)], ok && start >= 0 && count >= 0)
	})
}

func runeOffset(text []byte, runes float64) int {
	offset := 0
	for ; runes >= 1 && offset < len(text); runes-- {
		_, size := utf8.DecodeRune(text[offset:])
		offset += size
	}
	return offset
}

func concat(args []code) code {
	return valueCode(Text, func(env *Env) Value {
		var text []byte
		for i := range args {
			v := args[i].value(env)
			if v.Kind == None {
				return v
			}
			text = v.AppendText(text)
		}
		return Value{Kind: Text, Text: text}
	})
}

func exists(args []code) code {
	return testCode(func(env *Env) truth { return truthOf(args[0].value(env).Kind != None) })
}

func coalesce(args []code) code {
	return valueCode(None, func(env *Env) Value {
		for i := range args {
			if v := args[i].value(env); v.Kind != None {
				return v
			}
		}
		return Value{}
	})
}

// choose gives no value for an unknown condition, so that a missing field clears no alarm.
func choose(args []code) code {
	return valueCode(None, func(env *Env) Value {
		switch args[0].test(env) {
		case yes:
			return args[1].value(env)
		case no:
			return args[2].value(env)
		default:
			return Value{}
		}
	})
}
