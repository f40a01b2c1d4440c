package rule_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/engine/expr"
	"weir/engine/rule"
	"weir/engine/strict"
)

const everyKind = `
rules:
  - id: overheat
    from: [sensors/#, readings]
    key: sensorId
    window: 5 min
    slide: 1m
    value: avg(temperature) * gain
    above: "30"
    params: {gain: 1}
    message: "{sensorId} in {room.name} at {value} {{ok}}"
    overrides:
      freezer-1: {above: -15, gain: 2}
      1.10: {params: {gain: 3}}
  - id: brute-force
    key: [src_ip, hostname]
    time: $arrival
    where: src_ip not in list("trusted")
    within: 60s
    pattern:
      - {name: A, from: one, where: login_type == 1, times: 2+}
      - {name: B, from: two, times: 1..3, follows: next}
    select: {ids: all(id), own: all(B.id), user: A.user}
    labels: {on: no, "null": "~", "<<": "a\n b "}
  - {id: boiler, from: "tele/{device}/SENSOR", key: device, value: t, above: 90, for: 30s, timezone: Asia/Kolkata}
  - {id: offline, key: sensorId, silent_for: 10m, expect: trusted}
  - {id: missing, key: [a, b], silent_for: 1d, expect: ["x,010"]}
lists:
  trusted: [192.0.2.7, 010]
  empty:
`

func parse(t *testing.T, source string) *rule.File {
	t.Helper()
	f, err := rule.ParseFile("rules.yaml", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func compile(t *testing.T, fields string) *rule.Program {
	t.Helper()
	set, err := parse(t, "rules: [{id: r, "+fields+"}]").Set()
	if err != nil {
		t.Fatal(err)
	}
	return set.Programs[0]
}

func TestEveryKindCompiles(t *testing.T) {
	set, err := parse(t, everyKind).Set()
	if err != nil {
		t.Fatal(err)
	}
	window, pattern, reading, silence := set.Programs[0], set.Programs[1], set.Programs[2], set.Programs[3]
	_, offset := time.Unix(0, 0).In(reading.Zone).Zone()
	message := []rule.Part{
		{Hole: "sensorId", Slot: -1}, {Text: " in ", Slot: -1}, {Hole: "room.name", Slot: 3},
		{Text: " at ", Slot: -1}, {Hole: "value", Slot: -1}, {Text: " {ok}", Slot: -1},
	}
	for name, c := range map[string][2]any{
		"kinds":          {[]rule.Kind{window.Kind, pattern.Kind, reading.Kind, silence.Kind}, []rule.Kind{rule.Window, rule.Pattern, rule.Reading, rule.Silence}},
		"out of order":   {[]time.Duration{window.OutOfOrder, pattern.OutOfOrder}, []time.Duration{10 * time.Second, 0}},
		"overrides":      {[]float64{window.SettingsFor("freezer-1").Params[0], window.SettingsFor("1.10").Params[0], window.SettingsFor("x").Params[0]}, []float64{2, 3, 1}},
		"message":        {window.Message, message},
		"steps' topics":  {len(pattern.From), 2},
		"times":          {[]int{pattern.Steps[0].Min, pattern.Steps[0].Max, pattern.Steps[1].Min, pattern.Steps[1].Max}, []int{2, -1, 1, 3}},
		"select":         {[]any{pattern.Select[0].Step, pattern.Select[1].Step, pattern.Select[1].All, pattern.Select[2].All}, []any{-1, 1, true, false}},
		"captures":       {reading.From[0].Captures, []rule.Capture{{Name: "device", Level: 1}}},
		"zone":           {offset, 19800},
		"expected list":  {silence.Lists, []string{"trusted"}},
		"entries as put": {set.Lists["trusted"].Entries(), []string{"192.0.2.7", "010"}},
	} {
		if !reflect.DeepEqual(c[0], c[1]) {
			t.Errorf("%s: got %v, want %v", name, c[0], c[1])
		}
	}
}

func FuzzWhatIsAcceptedIsExportedUnchanged(f *testing.F) {
	f.Add(everyKind)
	f.Add(`{"rules": [{"id": "a", "value": "x", "below": 1e-9}]}`)
	f.Fuzz(func(t *testing.T, source string) {
		file, err := rule.ParseFile("rules.yaml", []byte(source))
		if err != nil {
			return
		}
		again := parse(t, string(file.YAML()))
		for i, r := range file.Rules {
			stored, _ := json.Marshal(r)
			exported, _ := json.Marshal(again.Rules[i])
			back, err := rule.ParseRule("", stored)
			if err != nil || string(stored) != string(exported) || string(back.YAML()) != string(r.YAML()) {
				t.Fatalf("%s became %s, %v", stored, exported, err)
			}
		}
	})
}

func TestAllMistakesAreReportedAtOnce(t *testing.T) {
	_, err := rule.ParseFile("rules.yaml", []byte(`rules:
  - id: a
    windw: 5m
    value: avg(t)
    above: 30C
  - id: a
    window: 300
    value: avg(t
    above: 1
    severity: critcal
lists:
  bad: [10.0.0.0/33]
`))
	var errs strict.Errors
	errors.As(err, &errs)
	var lines []int
	for _, e := range errs {
		lines = append(lines, e.Line)
	}
	if !slices.Equal(lines, []int{3, 5, 6, 7, 8, 10, 12}) {
		t.Errorf("got\n%v", err)
	}
}

func TestRefusalsSayWhatToWriteInstead(t *testing.T) {
	const (
		reading = "value: t, above: 1, "
		window  = "value: avg(t), above: 1, window: 5m, "
		steps   = "within: 1m, pattern: "
	)
	for fields, want := range map[string]string{
		"key: a":                                                    "nothing to watch",
		"value: t":                                                  "add above or below",
		"value: avg(t), above: 1":                                   "has a window",
		"window: 5m, value: t, above: 1":                            "avg(t)",
		"window: 0s, value: count(), above: 1":                      "too short",
		"silent_for: 1m, above: 1":                                  "does not apply to a silence rule",
		"silent_for: 1m, key: a, expect: fleet":                     "add it under lists",
		reading + "slide: 1m":                                       "add window",
		reading + "out_of_order: 5s":                                "none is late",
		reading + "below: 2":                                        "outside a band",
		reading + "below: 0, clear_margin: 0.6":                     "could clear",
		reading + "clear_margin: -1":                                "0 or more",
		reading + "key: 'a, b'":                                     "[site, unit]",
		reading + "key: device-id":                                  "`device-id`",
		reading + "from: 'a/*'":                                     "write + for one level",
		reading + "from: a/#/b":                                     "write + for one level",
		reading + "format: sparkplugb":                              "did you mean sparkplug",
		reading + "timezone: Berlin":                                "Europe/Berlin",
		reading + "params: {above: 1}":                              "something else",
		reading + "message: '{a'":                                   "{{",
		reading + "where: a in list('x')":                           `no list "x"`,
		reading + "where: a == '" + strings.Repeat("x", 4096) + "'": "limits.expression",
		reading + "overrides: {a: {above: 2}}":                      "no key fields",
		reading + "key: [a, b], overrides: {x: {above: 2}}":         "put a comma",
		reading + "key: [a, b], overrides: {'x, y': {above: 2}}":    "no space",
		reading + "key: a, overrides: {x: {abvoe: 2}}":              "did you mean above",
		reading + "key: a, overrides: {x: {window: 1m}}":            "no such setting",
		window + "slide: 6m":                                        "at least as long",
		window + "slide: 1ms":                                       "lengthen the slide",
		window + "slide: 1m, key: a, overrides: {x: {window: 30s}}": "at least as long",

		"pattern: [{name: A}]":                                                           "within: 60s",
		steps + "[]":                                                                     "no steps",
		steps + "[{name: A, times: 0+}]":                                                 "starts at 1",
		steps + "[{name: A, times: 2-3}]":                                                "0..1 for a range",
		steps + "[{name: A}, {name: A}]":                                                 "its own",
		steps + "[{name: A, from: a}], from: b":                                          "add the topic",
		steps + "[{name: A, where: v > B.v}, {name: B}]":                                 "into the where of B",
		steps + "[{name: A, where: v > A.v}]":                                            "prev.v",
		steps + "[{name: A, where: v > prev.v, times: 3}]":                               "not exists(prev.v)",
		steps + "[{name: A, times: 0..1}, {name: B, where: v > A.v}]":                    "starts at 1",
		steps + "[{name: A}, {name: N, not: true}, {name: B, where: N.v}]":               "takes one",
		steps + "[{name: A, until: v}]":                                                  "times: 1+",
		steps + "[{name: N, not: true}, {name: A}]":                                      "silent_for",
		steps + "[{name: A}, {name: N, not: true, times: 1}]":                            "remove times",
		steps + "[{name: A}, {name: N, not: true, follows: any}]":                        "follows: eventually",
		steps + "[{name: A}, {name: N, not: true, follows: next}]":                       "opposite where",
		steps + "[{name: A}, {name: N, not: true}, {name: M, not: true}]":                "joined by or",
		steps + "[{name: A}, {name: N, not: true}, {name: B, times: 0..1}]":              "second rule",
		steps + "[{name: A, times: 2+}, {name: N, not: true}]":                           "times: 2",
		steps + "[{name: A, times: 1..2}, {name: N, not: true}, {name: B}]":              "times: 1",
		steps + "[{name: A, times: 1+}, {name: N, not: true, follows: next}, {name: B}]": "times: 1",
		steps + "[{name: A}], where: A.v > 1":                                            "a step's where",
		steps + "[{name: A}], select: {x: prev.v}":                                       "A.v",
	} {
		f, err := rule.ParseFile("rules.yaml", []byte("rules: [{id: r, "+fields+"}]"))
		if err == nil {
			_, err = f.Set()
		}
		var errs strict.Errors
		if !errors.As(err, &errs) || len(errs) != 1 || errs[0].Line != 1 || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100s: got %v, want %q", fields, err, want)
		}
	}
}

func TestFilesThatAreNotRulesFilesAreRefused(t *testing.T) {
	for source, want := range map[string]string{
		"# nothing": "has no rules", "- id: a": "not under rules", "id: a": "not under rules", "rules: [{id: weir, silent_for: 1m}]": "own alerts",
		"rules: [{id: a, silent_for: 1m}, {id: b, silent_for: 1m}]": "limits.rules",
	} {
		if _, err := (rule.Limits{Rules: 1}).ParseFile("", []byte(source)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}

func TestAKeysSettingBeatsTheRulesAndALaterOneAnEarlier(t *testing.T) {
	r := parse(t, everyKind).Rules[0]
	p, err := rule.Compile(r, []rule.Tweak{
		{Key: "s1", Name: "above", Value: "1"}, {Name: "above", Value: "35"}, {Name: "above", Value: "40"},
		{Name: "window", Value: "7m"}, {Key: "freezer-1", Name: "enabled", Value: "false"},
	})
	if err != nil {
		t.Fatal(err)
	}
	for key, above := range map[string]float64{"s1": 1, "s2": 40, "freezer-1": -15, "1.10": 40} {
		if s := p.SettingsFor(key); s.Above != above || s.Window != 7*time.Minute || s.Enabled == (key == "freezer-1") {
			t.Errorf("%s has %+v", key, s)
		}
	}
}

func TestTweaksAreCanonicalOrRefused(t *testing.T) {
	r := parse(t, everyKind).Rules[0]
	for written, want := range map[string]string{
		"above=28.0": "28", "window=420 sec": "7m", "enabled=OFF": "false", "params.gain=1e3": "1000",
		"above=NaN": "", "above=inf": "", "window=0": "", "window=30s": "", "window=7": "", "within=1m": "", "slide=1m": "",
	} {
		name, value, _ := strings.Cut(written, "=")
		got, err := r.CheckTweak(rule.Tweak{Name: name, Value: value})
		if want == "" && !errors.As(err, new(strict.Errors)) || want != "" && (err != nil || got.Value != want) {
			t.Errorf("%s gives %+v, %v", written, got, err)
		}
	}
}

func TestATweakForAKeyWithASpaceAtItsCommaIsRefused(t *testing.T) {
	r := compile(t, "key: [site, unit], value: t, above: 1").Rule
	for key, sound := range map[string]bool{"a,b": true, `Smith\, J,b c`: true, `a\\,b`: true, "a, b": false, "a ,b": false, `a\\, b`: false} {
		if _, err := r.CheckTweak(rule.Tweak{Key: key, Name: "above", Value: "2"}); (err == nil) != sound {
			t.Errorf("%q gives %v", key, err)
		}
	}
}

func TestShapeFollowsOnlyWhatIsComputed(t *testing.T) {
	base := compile(t, "from: [a, b], value: avg(t), where: x == 1, window: 5m, above: 1")
	same := compile(t, "from: [b, a], value: AVG( t ), where: x=1.0, window: 1m, below: 2, time: timestamp, min_count: 2, message: '{room}', severity: info")
	if base.Shape != same.Shape || !reflect.DeepEqual(base.Fields, same.Fields[:len(base.Fields)]) {
		t.Error("settings and spelling changed the shape")
	}
	shapes := map[string]bool{}
	for _, change := range []string{"name: n", "key: t", "slide: 1m", "from: a", "where: t > 1", "where: t > 2", "time: $arrival", "each: e", "format: senml", "timezone: UTC", "params: {p: 1}"} {
		shape := compile(t, "value: avg(t), window: 5m, above: 1, "+change).Shape
		if shapes[shape] {
			t.Errorf("%s did not change the shape", change)
		}
		shapes[shape] = true
	}
}

// Stored state is filed under a rule's shape, so an upgrade that changed one would lose that state.
func TestShapesStayTheSameFromReleaseToRelease(t *testing.T) {
	set, err := parse(t, everyKind).Set()
	if err != nil {
		t.Fatal(err)
	}
	if got := set.Programs[0].Shape + " " + set.Programs[1].Shape; got != "6abab853da20e3db ba9522613a5c6aed" {
		t.Errorf("the shapes are now %s", got)
	}
}

func TestCompositeKeysNeverCollide(t *testing.T) {
	p := compile(t, "key: [a, b], silent_for: 1m")
	parts := []string{"", "a", "ab", "b", ",", `\`, `a\`, `\,`, "a,b"}
	for _, a := range parts {
		for _, b := range parts {
			key, missing := p.AppendKey(nil, []expr.Value{{Kind: expr.Text, Text: []byte(a)}, {Kind: expr.Text, Text: []byte(b)}})
			if got := p.SplitKey(string(key)); missing != -1 || !slices.Equal(got, []string{a, b}) {
				t.Errorf("%q and %q came back as %q", a, b, got)
			}
		}
	}
	if _, missing := p.AppendKey(nil, []expr.Value{expr.Num(1), {}}); missing != 1 {
		t.Errorf("missing is %d", missing)
	}
}

func TestOverlapsAndCoversAgreeWithMatch(t *testing.T) {
	topics := strings.Fields("a b c $s a/a a/b a/c b/a b/b c/b c/c $s/a $s/c a/b/c a/a/a a/c/c b/b/c c/c/c a/b/c/d")
	var filters []rule.Filter
	for text, matches := range map[string]int{"#": 16, "+": 3, "+/#": 16, "a": 1, "a/#": 8, "a/+": 3, "{x}/b": 3, "+/+": 7, "a/b/#": 3, "$s/#": 3} {
		f, err := rule.ParseFilter(text)
		if got := slices.DeleteFunc(slices.Clone(topics), func(s string) bool { return !f.Match(s) }); err != nil || len(got) != matches {
			t.Fatalf("%s matches %v, %v", text, got, err)
		}
		filters = append(filters, f)
	}
	for _, f := range filters {
		for _, g := range filters {
			overlaps := slices.ContainsFunc(topics, func(s string) bool { return f.Match(s) && g.Match(s) })
			covers := !slices.ContainsFunc(topics, func(s string) bool { return !f.Match(s) && g.Match(s) })
			if f.Overlaps(g) != overlaps || f.Covers(g) != covers {
				t.Errorf("%s and %s: want overlaps %v, covers %v", f.Text, g.Text, overlaps, covers)
			}
		}
	}
}
