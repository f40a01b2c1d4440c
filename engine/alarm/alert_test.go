package alarm_test

import (
	"bytes"
	"maps"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"weir/engine/alarm"
	"weir/engine/rule"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func program(text string) *rule.Program {
	return must(rule.Compile(must(rule.ParseRule("test", []byte(text))), nil))
}

func TestAlertsAndTheirSchemaHaveTheSameMembers(t *testing.T) {
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema := must(compiler.Compile("../../docs/schemas/alert.schema.json"))
	full := alarm.Alert{
		Program: program(`{id: r, name: N, key: [a, b], value: v, above: 1, labels: {x: "\"\n"}}`), Status: alarm.Shelved, Key: "1\\,\xff,2",
		Reason: "r", By: "b", Note: "</script>", Acknowledged: true, Fields: []byte(`{}`), Events: []byte(`{"A":[1]}`),
	}
	bare := alarm.Alert{
		Program: program(`{id: r, silent_for: 1m}`), Status: alarm.Firing,
		Sample: alarm.Sample{Value: math.NaN()}, Above: math.Inf(1), Below: math.Inf(-1),
	}
	for alert, members := range map[*alarm.Alert][]string{&full: slices.Collect(maps.Keys(schema.Properties)), &bare: schema.Required} {
		parsed := must(jsonschema.UnmarshalJSON(bytes.NewReader(alert.AppendJSON(nil))))
		if err := schema.Validate(parsed); err != nil {
			t.Error(err)
		}
		if got := slices.Sorted(maps.Keys(parsed.(map[string]any))); !slices.Equal(got, slices.Sorted(slices.Values(members))) {
			t.Errorf("the alert has %q, the schema %q", got, members)
		}
	}
	_, example, _ := bytes.Cut(must(os.ReadFile("../../docs/alarms.md")), []byte("```json"))
	example, _, _ = bytes.Cut(example, []byte("```"))
	if err := schema.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(example)))); err != nil {
		t.Errorf("the manual's example: %v", err)
	}
}

func TestAMessageRoundsItsValueWithoutHidingTheBreach(t *testing.T) {
	p := program(`{id: r, value: v, above: 30}`)
	for value, want := range map[float64]string{31.23456: "v 31.235 is above 30", 30.0001: "v 30.0001 is above 30"} {
		a := alarm.Alert{Program: p, Status: alarm.Firing, Sample: alarm.Sample{Value: value}, Above: 30}
		if a.Word(p.Settings, nil); string(a.Message) != want {
			t.Errorf("got %q, want %q", a.Message, want)
		}
	}
}

func TestPreviewCountsAlertsAndEpisodes(t *testing.T) {
	var samples []alarm.Sample
	for i, v := range []float64{31, 32, 29, 31, 20, 31} {
		samples = append(samples, alarm.Sample{Start: int64(i) * 60e9, End: int64(i+1) * 60e9, Value: v})
	}
	for text, want := range map[string][2]int{
		`{id: r, window: 1m, value: avg(v), above: 30}`: {4, 3},
		`{id: r, value: v, above: 30}`:                  {3, 3},
		`{id: r, value: v, above: 30, clear_margin: 2}`: {2, 2},
	} {
		p := program(text)
		if alerts, episodes := alarm.Preview(p, p.Settings, samples); [2]int{alerts, episodes} != want {
			t.Errorf("%s: %d alerts in %d episodes, want %v", text, alerts, episodes, want)
		}
	}
}
