package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"weir/ingest/servertest"
)

// replayed is the outcome of weir replay.
type replayed struct {
	t      *testing.T
	status int
	alerts []received
	stderr string
}

func oneRule(fields string) string { return "rules:\n  - {id: r, timezone: UTC, " + fields + "}\n" }

func tempFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	servertest.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func tryReplay(t *testing.T, rules, stdin string, args ...string) replayed {
	t.Helper()
	var stdout, stderr bytes.Buffer
	root := rootCommand()
	root.SetArgs(append([]string{"replay", "--rules", tempFile(t, "rules.yaml", rules)}, args...))
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	status := execute(t.Context(), root)
	return replayed{t, status, parseAlerts(t, stdout.String()), stderr.String()}
}

func mustReplay(t *testing.T, rules, stdin string, args ...string) replayed {
	t.Helper()
	r := tryReplay(t, rules, stdin, args...)
	if r.status != 0 {
		t.Fatalf("exit status %d: %s", r.status, r.stderr)
	}
	return r
}

func (r replayed) withStatus(status string) []received {
	return slices.DeleteFunc(slices.Clone(r.alerts), func(a received) bool { return a.Status != status })
}

func (r replayed) expectSaid(parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		if !strings.Contains(r.stderr, part) {
			r.t.Errorf("standard error lacks %q:\n%s", part, r.stderr)
		}
	}
}

// expectAlerts compares the alerts, each as its status, its start and its value.
func (r replayed) expectAlerts(want ...string) {
	r.t.Helper()
	var got []string
	for _, a := range r.alerts {
		got = append(got, fmt.Sprint(a.Status, a.Start.Format(" Jan 2 15:04 "), a.Value))
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("alerts are %q, want %q\n%s", got, want, r.stderr)
	}
}

var hourlySum = oneRule("window: 1h, value: sum(v), above: 10")

const threeHours = "timestamp,v\n2026-03-14 09:00,4\n2026-03-14 10:00,5\n2026-03-14 10:30,7\n2026-03-14 11:00,3\n"

func TestReplayAllPrintsEveryWindow(t *testing.T) {
	r := mustReplay(t, hourlySum, threeHours, "--all")
	r.alerts = slices.DeleteFunc(r.alerts, func(a received) bool { return a.Status == "resolved" })
	r.expectAlerts("ok Mar 14 09:00 4", "firing Mar 14 10:00 12", "ok Mar 14 11:00 3")
	r.expectSaid("Read 4 messages", "r: 3 windows, 1 firing, 1 resolved")
}

func TestReplayCarriesWindowsAcrossInputs(t *testing.T) {
	first := tempFile(t, "a.csv", "timestamp,v\n2026-03-14 10:00,5\n")
	mustReplay(t, hourlySum, `{"timestamp":"2026-03-14 10:30","v":7}`, first, "-").expectAlerts("firing Mar 14 10:00 12")
}

func TestReplayAppliesFromOnlyWithATopic(t *testing.T) {
	rules := oneRule(`from: "a/{id}", window: 1h, value: sum(v), above: 10`)
	for topic, want := range map[string]int{"": 1, "a/1": 1, "b/1": 0} {
		if r := mustReplay(t, rules, threeHours, "--topic", topic); len(r.withStatus("firing")) != want {
			t.Errorf("--topic %q gives %v, want %d firing", topic, r.alerts, want)
		}
	}
}

func TestReplayAppliesNoStepsFromWithoutATopic(t *testing.T) {
	rules := oneRule("within: 2h, pattern: [{name: A, from: a, where: v == 4}, {name: B, from: b, where: v == 7}]")
	mustReplay(t, rules, threeHours).expectAlerts("firing Mar 14 09:00 0")
}

func TestReplayReadsANewestFirstExportFromItsEnd(t *testing.T) {
	const export = "timestamp,v\n2026-03-14 11:00,3\n2026-03-14 10:30,7\n2026-03-14 10:00,5\n2026-03-14 09:00,4\n"
	r := mustReplay(t, hourlySum, export)
	r.expectAlerts("firing Mar 14 10:00 12", "resolved Mar 14 11:00 3")
	r.expectSaid("newest first")
	mustReplay(t, hourlySum, export, "--order", "as-is").expectSaid("1 late", "--order reverse")
}

func TestReplaySettlesAmbiguousDates(t *testing.T) {
	const rows = "timestamp,v\n03/04/2026 10:00,11\n"
	r := tryReplay(t, hourlySum, rows)
	if r.expectSaid("input:2", "03/04/2026", "--dates dmy"); r.status != exitFailed || len(r.alerts) > 0 {
		t.Errorf("status %d and alerts %v, want a refusal", r.status, r.alerts)
	}
	mustReplay(t, hourlySum, rows, "--dates", "mdy").expectAlerts("firing Mar 4 10:00 11")
	mustReplay(t, hourlySum, rows, "--dates", "dmy").expectAlerts("firing Apr 3 10:00 11")
	mustReplay(t, hourlySum, rows+"13/04/2026 10:00,12\n").expectAlerts("firing Apr 3 10:00 11", "firing Apr 13 10:00 12")
}

func TestReplayGivesATimelessReadingItsNeighboursTime(t *testing.T) {
	const lines = `{"v":1}` + "\n" + `{"v":4,"timestamp":"2026-03-14 10:00"}` + "\n" + `{"v":6,"timestamp":41}`
	mustReplay(t, hourlySum, lines).expectAlerts("firing Mar 14 10:00 11")
}

func TestReplayWithNoTimeAtAll(t *testing.T) {
	const lines = `{"v":11,"when":"2026-03-14 10:00"}`
	for _, rules := range []string{hourlySum, oneRule("silent_for: 1m")} {
		r := tryReplay(t, rules, lines)
		if r.expectSaid("no time in the field timestamp", "v, when"); r.status != exitFailed {
			t.Errorf("status %d, want %d", r.status, exitFailed)
		}
	}
	if r := mustReplay(t, oneRule("value: v, above: 10"), lines); len(r.alerts) != 1 {
		t.Errorf("a reading rule gives %v, want one alert", r.alerts)
	}
	mustReplay(t, oneRule("value: v, above: 10, for: 1m"), lines).expectSaid("count as simultaneous")
}

func TestReplaySaysWhatItSetAside(t *testing.T) {
	const capture = `{"tst":1773482400,"topic":"a","retain":1,"payload":{"v":50}}
{"tst":1773482401,"topic":"a","retain":0,"payload":"online"}
{"tst":1773482402,"topic":"a","retain":0,"payload":{"v":11}}
{"tst":1773482403,"topic":"a","retain":0,"payl`
	r := mustReplay(t, hourlySum, capture)
	r.expectAlerts("firing Mar 14 10:00 11")
	r.expectSaid("Read 4 messages", "1 retained", "2 bad_payload")
}

func TestReplayTakesTheConfiguredZoneAndLimits(t *testing.T) {
	const rules = "rules: [{id: r, value: v, above: 0}]"
	large := fmt.Sprintf(`{"timestamp":"2026-03-14 10:00","v":1,"note":%q}`, strings.Repeat("x", 8<<20))
	mustReplay(t, rules, large).expectSaid("1 too_large")
	configuration := tempFile(t, "weir.yaml", "timezone: Asia/Tokyo\nlimits: {payload: 9MiB}\n")
	mustReplay(t, rules, large, "--config", configuration).expectAlerts("firing Mar 14 01:00 1")
}

func TestTextInPlaceOfANumberIsReportedWhateverTheOtherFieldsHold(t *testing.T) {
	const lines = `{"timestamp":"2026-03-14 10:00","a":1,"b":2}
{"timestamp":"2026-03-14 10:01","a":3,"b":"21,5"}
{"timestamp":"2026-03-14 10:02","a":5,"b":"nan"}
{"timestamp":"2026-03-14 10:03","a":7}`
	for fields, want := range map[string]string{
		"window: 1h, value: sum(a) + sum(b)":  "firing Mar 14 10:00 18",
		"window: 1h, value: sum(b) + count()": "firing Mar 14 10:00 5",
		"window: 1h, value: sum(b)":           "firing Mar 14 10:00 2",
		"value: a + b":                        "firing Mar 14 10:00 3",
	} {
		r := mustReplay(t, oneRule(fields+", above: 0"), lines)
		r.expectAlerts(want)
		r.expectSaid("1 not_a_number", `input:2: b is "21,5"`)
	}
	if r := mustReplay(t, oneRule("window: 1h, value: sum(a) + count(b), above: 0"), lines); strings.Contains(r.stderr, "not_a_number") {
		t.Errorf("text that is only counted is reported:\n%s", r.stderr)
	}
}

func TestReplayMeasuresSilenceByMessagesThatNoRuleReads(t *testing.T) {
	const heard = `{"tst":1800000000,"topic":"a","payload":{"timestamp":1773482400}}` + "\n"
	for other, want := range map[string][]string{
		`{"topic":"b","payload":{"timestamp":1773483001}}`:  {"firing Mar 14 10:00 0"},
		`{"topic":"b","payload":{"timestamp":1773482999}}`:  nil,
		`{"tst":1800000601,"topic":"b","payload":"online"}`: {"firing Mar 14 10:00 0"},
		`{"tst":1800000599,"topic":"b","payload":{"v":1}}`:  nil,
		`{"topic":"b","payload":{"v":1}}`:                   nil,
	} {
		mustReplay(t, oneRule("from: a, silent_for: 10m"), heard+other).expectAlerts(want...)
	}
}

func TestReplayExitStatus(t *testing.T) {
	input := tempFile(t, "in.csv", threeHours)
	for _, c := range []struct {
		said, rules, stdin string
		args               []string
		status             int
	}{
		{"Read 0 messages", hourlySum, "", nil, 0},
		{"abvoe", oneRule("value: v, abvoe: 1"), "", nil, exitUsage},
		{"capture|csv|jsonl", hourlySum, "", []string{"--format", "xml"}, exitUsage},
		{"would overwrite", hourlySum, "", []string{"--late", input, input}, exitUsage},
		{"not both", hourlySum, hourlySum, []string{"--rules", "-"}, exitUsage},
		{"no such file", hourlySum, "", []string{input, input + ".old"}, exitFailed},
		{"no message could be read", hourlySum, threeHours, []string{"--format", "capture"}, exitFailed},
		{"columns seen are when, level", hourlySum, "when,level\n1,2\n", nil, exitFailed},
	} {
		r := tryReplay(t, c.rules, c.stdin, c.args...)
		if r.expectSaid(c.said); r.status != c.status || len(r.alerts) > 0 {
			t.Errorf("%s: status %d and alerts %v, want %d and none", c.said, r.status, r.alerts, c.status)
		}
	}
}

// Each recipe is a heading, a rules file, captured messages and the alert that they raise.
func TestDeviceRecipes(t *testing.T) {
	page, err := os.ReadFile("../../docs/devices.md")
	servertest.Must(t, err)
	recipe := regexp.MustCompile("(?s)\n### ([^\n]+).*?```yaml\n(.*?)```.*?```json\n(.*?)```\\s+Fires with `([^\n]*)`")
	var names []string
	for _, part := range recipe.FindAllStringSubmatch(string(page), -1) {
		names = append(names, part[1])
		t.Run(part[1], func(t *testing.T) {
			expectReadings(t, mustReplay(t, part[2], part[3]).withStatus("firing"), []received{fromJSON[received](t, []byte(part[4]))})
		})
	}
	expectSameSet(t, names, []string{
		"Zigbee2MQTT", "Tasmota", "Shelly", "ESPHome", "The Things Stack", "ChirpStack",
		"Telegraf", "Telegraf with line protocol", "Neuron", "SenML", "Sparkplug B",
	})
}
