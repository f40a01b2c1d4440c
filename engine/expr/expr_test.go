package expr_test

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"weir/engine/expr"
)

func text(s string) expr.Value { return expr.Value{Kind: expr.Text, Text: []byte(s)} }

func spelt(s string) expr.Value {
	f, _ := expr.ParseNumber([]byte(s))
	return expr.Value{Kind: expr.Number, Num: f, Text: []byte(s)}
}

// environment fills the scope's slots from one reading. Any other field is missing.
func environment(scope *expr.Scope) *expr.Env {
	reading := map[string]expr.Value{
		"n": expr.Num(5), "one": spelt("1.0"), "quoted": text("1"), "padded": text("01"), "nine": text("9"), "ten": text("10"),
		"user": text("Root"), "state": text("ON"), "failed": text("nan"), "open": {Kind: expr.Bool, Num: 1},
		"id": spelt("9007199254740993"), "ip": text("198.51.100.9"), "a.b[0].c": expr.Num(7), "`DS18B20-2`.T": expr.Num(90),
		"तापमान": expr.Num(31), "$topic": text("site/a"), "limit": expr.Num(-1),
	}
	env := &expr.Env{Params: []float64{30}, Lists: expr.Lists{"trusted": expr.NewList([]string{"198.51.100.0/24", "5"})}}
	for _, path := range scope.Fields {
		env.Values = append(env.Values, reading[path.String()])
	}
	env.Steps = [][]expr.Value{env.Values, nil}
	return env
}

func newScope() *expr.Scope { return &expr.Scope{Params: []string{"limit"}, Steps: []string{"A", "B"}} }

func TestExpressionsGiveTheRightValue(t *testing.T) {
	for want, sources := range map[string][]string{
		"true": {
			"n == 5", "n = 5", "n <> 4", "n >= 5 AND n <= 5", "n > 9 || n < 9", "not n > 9", "!(n > 9) && TRUE",
			"true or false and false", "quoted == 1", "one == '1'", "padded == 1", "padded != quoted", "nine < ten", "user < 'a'",
			"state == true", "state and true", "open == 'ON'", "user != 1", "id == 9007199254740993", "id != 9007199254740992",
			"n in (1, 5)", "quoted in [1]", "n NOT IN (1, 2)", `ip in list("trusted")`, "n in list('trusted')", "ip not in list('other')",
			"gone > 1 or n == 5", "exists(n)", "not exists(gone)", "A.n == n", "not exists(prev.n) and not exists(B.n)",
			"contains(user, 'oo') and starts_with($topic, 'site/') and ends_with(user, 't')", `matches(ip, '^198\.\d+')`,
			`'it''s' == "it's" and 'a\'b' == "a'b"`,
		},
		"false": {"gone > 1 and n == 4", "user == 'root'", "user == 1", "n in (1, 2)", "exists(gone)"},
		"null": {
			"gone", "gone == 1", "gone != 1", "gone != 'x'", "not gone > 1", "gone > 1 and n == 5", "gone > 1 or n == 4", "gone + 1",
			"gone in (1)", "n not in (1, gone)", "gone not in list('trusted')", "n / 0", "n / 0 > 1", "n % 0", "sqrt(-1)", "1e308 * 10",
			"user > 1", "failed != 1", "failed > nine", "pow(gone, 0)", "max(gone, 1)", "lower(gone)", "concat(user, gone)", "if(gone, 1, 2)", "prev.n",
		},
		"7": {
			"1 + 2 * 3", "(1 + 2.5) * 2", "10 - 2 - 1", "2 - -n", "15 % 8", "a.b[0].c", "quoted + 6", "abs(-7)", "round(6.5)", "floor(7.9)",
			"max(1, n, 7)", "min(7, 9)", "len('温度') + n", "coalesce(gone, 7)", "if(open, 7, 0)", "bit(n, 2) + bit(n, 1) + 6", ".7e1", "ABS(7)",
		},
		"90":     {"`DS18B20-2`.T", "limit * 3", "तापमान + 59", "`limit` + 91"},
		"1.23":   {"round(1.2345, 2)"},
		`"root"`: {"lower(user)", "trim(' root ')", "substr('a根root', 2)", "concat('r', substr(user, 1, 2), 't')"},
	} {
		for _, source := range sources {
			scope := newScope()
			e, err := scope.Compile(source)
			if err != nil {
				t.Errorf("%s: %v", source, err)
			} else if got := string(e.Eval(environment(scope)).AppendJSON(nil)); got != want {
				t.Errorf("%s = %s, want %s", source, got, want)
			}
		}
	}
}

func TestMistakesSayWhatToWrite(t *testing.T) {
	for source, want := range map[string]string{
		"a-b": "`a-b` in backticks", "DS18B20-2.T": "`DS18B20-2`", "x > 30,5": "with a point", "x > 5m": "no unit", "1 < x < 5": "join them with and",
		"x is null": "exists(x)", "x == null": "exists(x)", "x like 'a%'": "contains", "x ^ 2": "pow", "x == 'a": "closing '", "(x": "ends where )",
		"x == “a”": "straight quotes", "sqr(x)": "did you mean sqrt", "avg(x)": "has a window", "pow(x)": "pow(x, power)", "x in y": "list(",
		"'temp' * 2": "`temp`", "exists('x')": "without quotes", "$limit": "$topic and $key", "a[-1]": "counted from 0", "matches(x, '(')": "RE2",
		"": "ends where", strings.Repeat("(", 2000): "nested", strings.Repeat("1+", expr.MaxSource): "longer than",
	} {
		if _, err := newScope().Compile(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", source, err, want)
		}
	}
}

func TestWindowsShareEqualAggregates(t *testing.T) {
	scope := newScope()
	e, err := scope.CompileWindow("(max(t) - MIN( t )) / max(t) + count(*) - count() + limit")
	if err != nil {
		t.Fatal(err)
	}
	if got, ok := e.Number(&expr.Env{Aggregates: []float64{10, 5, 3}, Params: []float64{1}}); len(scope.Aggregates) != 3 || got != 1.5 || !ok {
		t.Errorf("got %v from %d aggregates", got, len(scope.Aggregates))
	}
	if _, ok := e.Number(&expr.Env{Aggregates: []float64{math.NaN(), 5, 3}, Params: []float64{1}}); ok {
		t.Error("an aggregate with no value gave a number")
	}
	for _, source := range []string{"t", "avg(t) - t", "avg(max(t))", "avg()", "avg('t')"} {
		if _, err := scope.CompileWindow(source); err == nil {
			t.Errorf("%s was accepted", source)
		}
	}
}

var usualConditions = []string{"n", "n == 1", "quoted == 1", "n > 1 and user != 'root'", "n - A.n < 3", "ip in list('trusted')"}

func TestUsualConditionsDoNotAllocate(t *testing.T) {
	for _, source := range usualConditions {
		e, env := mustCompile(t, source)
		if n := testing.AllocsPerRun(10, func() { e.True(env) }); n > 0 {
			t.Errorf("%s allocates %v times", source, n)
		}
	}
}

func mustCompile(t testing.TB, source string) (*expr.Expr, *expr.Env) {
	scope := newScope()
	e, err := scope.Compile(source)
	if err != nil {
		t.Fatal(err)
	}
	return e, environment(scope)
}

func BenchmarkTrue(b *testing.B) {
	for _, source := range usualConditions {
		e, env := mustCompile(b, source)
		b.Run(source, func(b *testing.B) {
			for b.Loop() {
				e.True(env)
			}
		})
	}
}

func FuzzExpression(f *testing.F) {
	for _, source := range append(usualConditions, "if(open, substr(user, 1, 2), -bit(n, 2)) not in ['a', 1e3]", "all(A.n)", "avg(a.b[0].c) % count(*)", "-010000000000000000") {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		_, _ = newScope().CompileWindow(source) // these two must only not panic
		_, _, _ = newScope().CompileAll(source)
		scope := newScope()
		e, err := scope.Compile(source)
		if err != nil {
			if !errors.As(err, new(*expr.Error)) {
				t.Fatalf("error of type %T", err)
			}
			return
		}
		env := environment(scope)
		v := e.Eval(env)
		want, wantOK := v.Float()
		if got, ok := e.Number(env); ok != wantOK || ok && got != want || e.True(env) != (ok && got != 0) || !json.Valid(v.AppendJSON(nil)) {
			t.Fatalf("Eval gives %+v, Number %v %v, True %v", v, got, ok, e.True(env))
		}
	})
}

func TestAMisspeltAggregateIsNamed(t *testing.T) {
	for source, want := range map[string]string{"mean(v)": "did you mean avg?", "stdev(v) * 2": "did you mean stddev?", "median(v)": "no function median"} {
		if _, err := newScope().CompileWindow(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}

func TestPaths(t *testing.T) {
	got, err := expr.ParsePath(" params.`temperature:0`[2].温度 ")
	if want := (expr.Path{{Name: "params", Index: -1}, {Name: "temperature:0", Index: -1}, {Index: 2}, {Name: "温度", Index: -1}}); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, source := range []string{"", "a.", "a..b", "a b", "device-id", "a[x]", "a[1", "`a", "1a", "$topic.x"} {
		if _, err := expr.ParsePath(source); err == nil {
			t.Errorf("%q was accepted", source)
		}
	}
}

func FuzzPath(f *testing.F) {
	for _, source := range []string{"a.b[0].c", "`a``b`.in", "$topic", "[0].x", "温度"} {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		path, err := expr.ParsePath(source)
		if err != nil {
			return
		}
		if again, err := expr.ParsePath(path.String()); err != nil || !slices.Equal(path, again) {
			t.Fatalf("%q is spelt %q, which reads as %v, %v", source, path, again, err)
		}
	})
}
