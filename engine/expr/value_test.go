package expr_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"weir/engine/expr"
	"weir/engine/wire"
)

func TestValuesHaveOneTextThatSurvivesStorage(t *testing.T) {
	for want, values := range map[string][]expr.Value{
		"1":                    {expr.Num(1), spelt("1.0"), spelt("1e0"), text("1")},
		"01":                   {text("01")},
		"0":                    {spelt("-0")},
		"-2.5":                 {spelt("-2.50")},
		"18446744073709551615": {spelt("18446744073709551615")},
		"true":                 {{Kind: expr.Bool, Num: 1}},
		"[1]":                  {{Kind: expr.Raw, Text: []byte("[1]")}},
		"":                     {expr.Num(math.NaN()), expr.Num(math.Inf(1))},
	} {
		for _, v := range values {
			r := wire.NewReader(v.AppendRecord(nil))
			back := expr.ReadValue(r)
			if string(v.AppendText(nil)) != want || string(back.AppendText(nil)) != want || back.Kind != v.Kind || r.Done() != nil {
				t.Errorf("%+v reads back as %+v, want text %q", v, back, want)
			}
		}
	}
}

func TestOnlyNumbersAndBooleansHaveAFloatOfTheirOwn(t *testing.T) {
	for kind, want := range map[expr.Kind]bool{expr.None: false, expr.Number: true, expr.Text: false, expr.Bool: true, expr.Raw: false} {
		if _, ok := (expr.Value{Kind: kind}).Float(); ok != want {
			t.Errorf("kind %d: got %v", kind, ok)
		}
	}
}

func TestParseNumberRoundsAsStrconvDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	samples := []string{" 21.5 ", "+3", ".5", "5.", "-1E-3", "9007199254740993"}
	for range 20_000 {
		samples = append(samples, strconv.FormatFloat(random.NormFloat64()*math.Pow10(random.IntN(16)), 'f', random.IntN(18), 64))
	}
	for _, s := range samples {
		want, _ := strconv.ParseFloat(strings.TrimSpace(s), 64)
		if got, ok := expr.ParseNumber([]byte(s)); !ok || got != want {
			t.Fatalf("%q gives %v, want %v", s, got, want)
		}
	}
	for _, s := range []string{"", "-", ".", "1e", "nan", "inf", "0x10", "1_0", "1,5", "1.2.3", "1e999", "--1"} {
		if got, ok := expr.ParseNumber([]byte(s)); ok {
			t.Errorf("%q gives %v", s, got)
		}
	}
}

func FuzzPayloadIsAlwaysOneLineOfJSON(f *testing.F) {
	for _, payload := range []string{`{"a":[1,"é"]}`, "{\n \"a\": 1\r\n}", `{"t":nan}`, "21.5\x00", "\xff\"\\\x01", "", `"\u+123"`, "\"\x12\\b\"", strings.Repeat("[", 20_000)} {
		f.Add([]byte(payload))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		out := string(expr.AppendPayload([]byte("["), payload)) + "]"
		if !json.Valid([]byte(out)) || strings.ContainsAny(out, "\r\n") {
			t.Fatalf("%q gives %q", payload, out)
		}
		var back string
		if err := json.Unmarshal(expr.AppendJSONString(nil, payload), &back); err != nil || back != string([]rune(string(payload))) {
			t.Fatalf("%q reads back as %q, %v", payload, back, err)
		}
	})
}

func TestListsMatchValuesAndRanges(t *testing.T) {
	list := expr.NewList([]string{"10.1.0.0/16", "10.0.0.0/8", "10.0.0.0/24", "192.0.2.7", "198.51.100.77/24", "2001:DB8::/32", "bob", "7", "9007199254740993"})
	for _, v := range []expr.Value{
		text("10.200.0.1"), text("10.0.0.0"), text("192.0.2.7"), text("::ffff:192.0.2.7"), text("198.51.100.255"),
		text("2001:db8:0::1"), text("bob"), text("7"), spelt("7.0"), spelt("9007199254740993"),
	} {
		if !list.Contains(v) {
			t.Errorf("%s is not found", v.Text)
		}
	}
	for _, v := range []expr.Value{text("9.255.255.255"), text("11.0.0.0"), text("192.0.2.70"), text("::1"), text("Bob"), text("07"), text(""), {}, spelt("9007199254740992")} {
		if list.Contains(v) {
			t.Errorf("%s is found", v.Text)
		}
	}
}

func BenchmarkListOf100000Ranges(b *testing.B) {
	var entries []string
	for i := range 100_000 {
		entries = append(entries, fmt.Sprintf("%d.%d.%d.0/25", 10+i>>16, i>>8&255, i&255))
	}
	list, address := expr.NewList(entries), text("10.200.3.200")
	for b.Loop() {
		list.Contains(address)
	}
}
