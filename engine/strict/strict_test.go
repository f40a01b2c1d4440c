package strict_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"weir/engine/strict"
)

type item struct {
	Name  string        `yaml:"name"`
	Limit *float64      `yaml:"limit"`
	Every time.Duration `yaml:"every"`
}

func (i item) Validate() error {
	if i.Limit == nil {
		return errors.New("limit is missing; add it")
	}
	if *i.Limit <= 0 {
		return strict.At(strict.Mistake("too small", "raise it"), "limit")
	}
	return nil
}

type sample struct {
	Text   string            `yaml:"text"`
	Count  int               `yaml:"count"`
	On     bool              `yaml:"on"`
	Size   strict.Size       `yaml:"size"`
	Topics []string          `yaml:"topics"`
	Labels map[string]string `yaml:"labels"`
	Items  []item            `yaml:"items"`
}

func decode(source string) (sample, error) {
	var s sample
	d, err := strict.Parse("f.yaml", []byte(source))
	if err != nil {
		return s, err
	}
	d.Getenv = func(name string) (string, bool) { return "hunter2\n#: \"x", name == "SECRET" }
	err = d.Decode(&s)
	return s, err
}

func TestScalarsAreReadAsTheyWereTyped(t *testing.T) {
	two := 2.0
	for source, want := range map[string]sample{
		"":                                       {},
		"text: no\ncount: 010\non: ON":           {Text: "no", Count: 10, On: true},
		"text: 1.10\ncount: '1e3'":               {Text: "1.10", Count: 1000},
		"labels: {1.10: 010, no: 2027-01-02}":    {Labels: map[string]string{"1.10": "010", "no": "2027-01-02"}},
		"topics: a/#\nsize: 1.5 KiB":             {Topics: []string{"a/#"}, Size: 1536},
		"topics: [a/#, +/b] # comment":           {Topics: []string{"a/#", "+/b"}},
		"\ufeff---\r\ntext: a\r\n---\r\n":        {Text: "a"},
		"\xff\xfeo\x00n\x00:\x00 \x001\x00":      {On: true},
		"\t{\n\t\"text\":\"\\ud83d\\ude00\\/\"}": {Text: "😀/"},
		"text: null":                             {},
		"text: a${SECRET}$${b}$c":                {Text: "ahunter2\n#: \"x${b}$c"},
		"items:\n- &a {name: a, limit: 2}\n- {<<: *a, name: b, every: 5 min}": {
			Items: []item{{Name: "a", Limit: &two}, {Name: "b", Limit: &two, Every: 5 * time.Minute}},
		},
	} {
		if got, err := decode(source); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %+v, %v", source, got, err)
		}
	}
}

func TestEachSlipGivesOneErrorWithItsLineAndRemedy(t *testing.T) {
	for _, c := range []struct {
		source string
		line   int
		want   string
	}{
		{"text: a\ncuont: 1", 2, "did you mean count?"},
		{"items:\n- name: a\n  limt: 1", 3, "did you mean limit?"},
		{"items:\n- name: a\n  limit: 30,5", 3, "items[a].limit: \"30,5\" is not a number; write decimals with a point"},
		{"items:\n- {limit: 30,5}", 2, "a comma ends an entry"},
		{"items:\n- {limit: 1, name:hunter2}", 2, "space after the colon"},
		{"items:\n- name: a\n  limit: .nan", 3, "not a number"},
		{"items:\n- name: a\n  limit: 0", 3, "too small; raise it"},
		{"items:\n- name: a", 2, "limit is missing; add it"},
		{"items:\n- {limit: 1, every: 300}", 2, "has no unit"},
		{"count: 1\ntext: a\ncount: 2", 3, "already set on line 1"},
		{"{\n\"count\": 1,\n\"count\": 2}", 3, "already set on line 2"},
		{"count: 1.5", 1, "whole number"},
		{"on: maybe", 1, "true or false"},
		{"size: 1,5MB", 1, "not a size"},
		{"text: a\n---\ntext: b", 2, "second document"},
		{"text: a\nlabels:\n\ta: b", 3, "spaces, not tabs"},
		{"count: 1\ntopics: #", 2, "needs quotes"},
		{"count: 1\ntopics: [#]\ntext: a", 2, `["#"]`},
		{"count: 1\ntopics: [tele/{device}/x]", 2, "{braces}"},
		{"count: 1\ntext: {device}/x", 2, "{braces}"},
		{"count: 1\ntext: {device}", 2, "{braces}"},
		{"count: 1\ntext: `a-b`.c", 2, "backticks"},
		{"count: 1\ntext: 'a' == b", 2, "begins with a quote"},
		{"count: 1\ntext: hot: very", 2, "colon and a space"},
		{"count: 1\ntext: ! (a > 1)", 2, "drops a !"},
		{"count: 1\ntext: !hunter2", 2, "drops a !"},
		{"count: 1\ntext: *hunter2", 2, "put quotes"},
		{"count: 1\nlabels: {a: ${SECRET}}", 2, `quotes round "${NAME}"`},
		{"count: 1\ntext: caf\xe9", 2, "UTF-8"},
		{"```yaml\ntext: a\n```", 1, "remove the ```"},
		{"// note\n{\"text\": \"a\"}", 1, "comment with #"},
		{"count: 1\ntext:\u00a0a\non: true", 2, "non-breaking"},
		{"items:\n  - id:\u00a0 a\n    name: b", 2, "non-breaking"},
		{"text: ${UNSET}", 1, "UNSET is not set"},
		{"count: ${SECRET}", 1, "does not fit"},
		{"labels: &a {<<: *a}", 0, "aliases"},
	} {
		_, err := decode(c.source)
		var errs strict.Errors
		if !errors.As(err, &errs) || len(errs) != 1 || errs[0].Line != c.line || errs[0].Remedy == "" ||
			!strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want line %d and %q", c.source, err, c.line, c.want)
		}
	}
}

func TestAliasBombIsRefused(t *testing.T) {
	source := "items:\n- &a0 {limit: 1}\n"
	for i := range 20 {
		source += fmt.Sprintf("- &a%d {<<: [%s]}\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	if _, err := decode(source); err == nil || !strings.Contains(err.Error(), "aliases") {
		t.Errorf("got %v", err)
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]string{
		"5m": "5m", "5 min": "5m", " 1h30m ": "1h30m", "1 hour 30 Minutes": "1h30m", "1.5h": "1h30m", "1d": "1d", "2w": "14d",
		"7500ms": "7s500ms", "0": "0s", "0.1s": "100ms",
	} {
		if d, err := strict.ParseDuration(text); err != nil || strict.FormatDuration(d) != want {
			t.Errorf("%q gives %v, %v", text, d, err)
		}
	}
	for _, text := range []string{"", "5", "1h30", "-5m", "m", "5M", "1,5h", "1.2.3s", "1e3s", "5 parsecs", "00:05:00", "99999999999999999999d"} {
		if d, err := strict.ParseDuration(text); err == nil {
			t.Errorf("%q gives %v", text, d)
		}
	}
}

func FuzzDuration(f *testing.F) {
	for _, text := range []string{"5m", "1 h 30.5 min", "1d1ns", "0"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := strict.ParseDuration(text)
		if err != nil {
			return
		}
		if again, err := strict.ParseDuration(strict.FormatDuration(d)); err != nil || again != d || d < 0 || d > strict.MaxDuration {
			t.Fatalf("%q gives %v, and then %v, %v", text, d, again, err)
		}
	})
}
