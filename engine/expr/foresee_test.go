package expr_test

import (
	"testing"

	"weir/engine/expr"
)

func TestMayBeTrueRulesOutOnlyWhatTheReadingDecides(t *testing.T) {
	for source, want := range map[string]bool{
		"v == 1":                     true,
		"v == 2":                     false,
		"v > A.v":                    true,
		"v == 1 and v > A.v":         true,
		"v > A.v and v == 2":         false,
		"v == 2 or v > prev.v":       true,
		"not (v == 1 or v > prev.v)": false,
		"exists(prev.v)":             true,
		"not exists(prev.v)":         true,
		"coalesce(A.v, 0) > 5":       true,
	} {
		scope := expr.Scope{Steps: []string{"A"}}
		e, err := scope.Compile(source)
		if err != nil {
			t.Fatal(err)
		}
		if got := e.MayBeTrue(&expr.Env{Values: []expr.Value{expr.Num(1)}}); got != want {
			t.Errorf("%s with v = 1: got %v, want %v", source, got, want)
		}
	}
}
