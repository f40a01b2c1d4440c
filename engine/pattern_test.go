package engine_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/engine"
	"weir/engine/report"
	"weir/engine/rule"
	"weir/ingest"
	"weir/ingest/payload"
)

// published is one line of a capture.
type published struct {
	Topic   string
	Payload json.RawMessage
}

// publish takes a message through the decoder.
func (r *rig) publish(topic string, body []byte) {
	decoder := payload.NewDecoder(payload.Options{Replay: r.options.Replay}, r.Engine)
	decoder.SetPrograms(r.Programs())
	decoder.Decode(&ingest.Message{Topic: topic, Payload: body}, r.input, r.wall.UnixNano())
}

// jsonValues reads JSON values that follow one another.
func jsonValues[T any](t *testing.T, data []byte) []T {
	t.Helper()
	var values []T
	for decoder := json.NewDecoder(bytes.NewReader(data)); decoder.More(); {
		var value T
		if err := decoder.Decode(&value); err != nil {
			t.Fatal(err)
		}
		values = append(values, value)
	}
	return values
}

type numbered struct{ N int }

// flinkMatch is an alert as the conformance cases give it.
type flinkMatch struct {
	Key    fields // may hold numbers, which print as an alert spells them
	Events map[string][]int
}

type flinkPatternCase struct {
	Name     string
	Rule     json.RawMessage
	Readings []published
	Alerts   []flinkMatch
	Late     []int
}

func TestPatternsAgreeWithFlink(t *testing.T) {
	data, err := os.ReadFile("testdata/patterns.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	cases := jsonValues[flinkPatternCase](t, data)
	equal(t, "the number of cases", len(cases), 374)
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) { c.run(t, func(*rig) {}) })
		t.Run(c.Name+" with restarts", func(t *testing.T) { c.run(t, (*rig).restart) })
	}
}

func (c *flinkPatternCase) run(t *testing.T, between func(*rig)) {
	r := newRig(t, string(c.Rule))
	r.wall = time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC) // so that no reading is doubted as far ahead
	r.wait(0)
	for _, reading := range c.Readings {
		r.publish(reading.Topic, reading.Payload)
		between(r)
	}
	r.Finish()

	var got, want []string
	for _, a := range r.alerts {
		alert := jsonValues[struct {
			Key    fields
			Events map[string][]numbered
		}](t, a.raw)[0]
		match := flinkMatch{alert.Key, map[string][]int{}}
		for step, payloads := range alert.Events {
			for _, p := range payloads {
				match.Events[step] = append(match.Events[step], p.N)
			}
		}
		got = append(got, fmt.Sprint(match))
	}
	for _, match := range c.Alerts {
		want = append(want, fmt.Sprint(match))
	}
	slices.Sort(got)
	slices.Sort(want)
	equal(t, "the alerts", fmt.Sprint(got), fmt.Sprint(want))

	var late []int
	for _, aside := range r.asides {
		if aside.Reason != report.NoRule { // some readings are on a topic that the rule does not take
			equal(t, "the reason", aside.Reason, report.Late)
			late = append(late, jsonValues[numbered](t, aside.Payload)[0].N)
		}
	}
	equal(t, "the late readings", fmt.Sprint(late), fmt.Sprint(c.Late))
}

// includes reports whether got is want, but for further members in its objects.
func includes(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		object, ok := got.(map[string]any)
		for name := range want {
			ok = ok && includes(object[name], want[name])
		}
		return ok
	case []any:
		list, ok := got.([]any)
		return ok && slices.EqualFunc(list, want, includes)
	}
	return reflect.DeepEqual(got, want)
}

func TestPatternGuideShowsTheAlertsThatItsExamplesRaise(t *testing.T) {
	guide, err := os.ReadFile("../docs/patterns.md")
	if err != nil {
		t.Fatal(err)
	}
	examples := regexp.MustCompile("```yaml\n([^`]*)```\\s*```jsonl\n([^`]*)```\\s*```json\n([^`]*)```").FindAllSubmatch(guide, -1)
	equal(t, "the number of examples", len(examples), bytes.Count(guide, []byte("## Example")))
	for _, example := range examples {
		file, err := rule.ParseFile("patterns.md", example[1])
		if err != nil {
			t.Fatal(err)
		}
		r := newRig(t, "", replaying)
		if r.set, err = file.Set(); err != nil {
			t.Fatal(err)
		}
		r.Apply(r.set)
		for _, line := range jsonValues[published](t, example[2]) {
			r.publish(line.Topic, line.Payload)
		}
		r.Finish()
		var got []byte
		for _, a := range r.alerts {
			got = append(got, a.raw...)
		}
		if !includes(jsonValues[any](t, got), jsonValues[any](t, example[3])) {
			t.Errorf("the guide shows\n%s\nbut the alerts are\n%s", example[3], got)
		}
		r.expectAsides()
	}
}

func loginRule(settings string) string {
	return `{id: login, key: [src_ip, hostname], ` + settings + `, pattern: [` +
		`{name: A, from: failures, where: login_type == 1, times: 2+}, {name: B, from: successes, where: login_type == 2, times: 1+}]}`
}

// login sends a failure or a success from "address/host", stamped t0+at. The user is named after that time.
func (r *rig) login(topic, from string, at time.Duration) {
	address, host, _ := strings.Cut(from, "/")
	kind := map[string]string{"failures": `"1"`, "successes": `2`}[topic]
	r.publish(topic, fmt.Appendf(nil, `{"src_ip":%q,"hostname":%q,"login_type":%s,"user":"u%v","timestamp":%d}`,
		address, host, kind, at, t0.Add(at).UnixMilli()))
}

func TestPatternKeysNeverMix(t *testing.T) {
	r := newRig(t, loginRule("within: 60s"))
	r.login("failures", "ab/c", 2*time.Second)
	r.login("failures", "ab/c", time.Second)
	r.login("successes", "ab/d", 3*time.Second)
	r.login("successes", "a/bc", 3*time.Second)
	r.wait(5 * time.Second)
	r.restart()
	r.login("successes", "ab/c", 7*time.Second)
	r.expect()
	r.wait(11 * time.Second)
	equal(t, "the host", r.expect("firing 1s-7s 0×3")[0].Key["hostname"], "c")
	r.wait(time.Hour)
	r.expect()
	r.expectAsides()
}

func TestPatternOnArrivalAlertsAtOnce(t *testing.T) {
	r := newRig(t, loginRule("within: 60s, time: $arrival"))
	r.login("failures", "a/b", time.Hour)
	r.login("failures", "a/b", -time.Hour)
	r.wait(time.Second)
	r.login("successes", "a/b", 0)
	r.expect("firing 0s-1s 0×3")
}

func TestPatternMatchesMessagesWithNoTime(t *testing.T) {
	r := newRig(t, loginRule("within: 60s"))
	for _, m := range []published{
		{"failures", []byte(`{"src_ip":"a","hostname":"b","login_type":1}`)},
		{"failures", []byte(`{"src_ip":"a","hostname":"b","login_type":1}`)},
		{"successes", []byte(`{"src_ip":"a","hostname":"b","login_type":2}`)},
	} {
		r.publish(m.Topic, m.Payload)
		r.wait(time.Second)
	}
	r.wait(10 * time.Second)
	r.expect("firing 0s-2s 0×3")
}

func TestQuietKeyFiresFinalNotStepOnceAcrossRestarts(t *testing.T) {
	r := newRig(t, `{id: door, key: [id], within: 10m, pattern: [{name: A, where: t == 1}, {name: B, where: t == 0, not: true}]}`)
	r.read(0, 1)
	r.wait(6 * time.Minute)
	r.restart()
	r.wait(4 * time.Minute)
	r.expect()
	r.wait(11 * time.Second)
	r.expect("firing 0s-0s 0×1")
	r.restart()
	r.read(9*time.Minute, 0)
	r.expectAsides(report.Late)
	r.wait(time.Hour)
	r.expect()
}

// Had the success been taken without a word, nothing would show that it came too late for its failures.
func TestBacklogForAPartialMatchThatExpiredInQuietIsReportedLate(t *testing.T) {
	r := newRig(t, loginRule("within: 60s"))
	r.login("failures", "a/b", 0)
	r.login("failures", "a/b", time.Second)
	r.wait(10 * time.Minute)
	r.login("successes", "a/b", 30*time.Second)
	r.expectAsides(report.Late)
	r.login("failures", "a/b", 62*time.Second)
	r.login("failures", "a/b", 63*time.Second)
	r.login("successes", "a/b", 64*time.Second)
	r.wait(11 * time.Second)
	r.expect("firing 1m2s-1m4s 0×3")
	r.expectAsides()
}

func TestPartialMatchSurvivesAnEditOfSettings(t *testing.T) {
	r := newRig(t, loginRule("within: 60s"))
	r.login("failures", "a/b", 0)
	r.login("failures", "a/b", time.Second)
	r.wait(30 * time.Second)
	r.edit(loginRule(`within: 5m, severity: critical, message: "{user} got in"`))
	r.restart()
	r.wait(time.Minute)
	r.login("successes", "a/b", 90*time.Second)
	r.wait(time.Minute)
	equal(t, "the message", r.expect("firing 0s-1m30s 0×3")[0].Message, "u1m30s got in")
}

func TestPatternMessageNamesTheMatchNotALaterReading(t *testing.T) {
	r := newRig(t, loginRule(`within: 60s, message: "{user} got in after {tried}", select: {tried: A.user}`))
	r.login("failures", "a/b", 0)
	r.login("failures", "a/b", time.Second)
	r.login("successes", "a/b", 2*time.Second)
	r.restart()
	r.login("failures", "a/b", 20*time.Second)
	equal(t, "the message", r.expect("firing 0s-2s 0×3")[0].Message, "u2s got in after u1s")
}

func TestExplodingPatternIsReportedAndSparesOtherRules(t *testing.T) {
	r := newRig(t, loginRule("within: 60s")+"\n"+
		`{id: wild, within: 60s, after_match: no_skip, pattern: [{name: A, times: 2+, repeats: any}, {name: B, where: login_type == 3}]}`,
		func(o *engine.Options) { o.Limits.Pattern.Attempts = 500 })
	for i := range 200 {
		r.login("failures", "a/b", time.Duration(i)*time.Millisecond)
	}
	r.login("successes", "a/b", time.Second)
	r.wait(time.Minute)
	r.expect("firing 0s-1s 0×201")
	if len(r.asides) == 0 || slices.ContainsFunc(r.asides, func(a report.Aside) bool { return a.Rule != "wild" }) {
		t.Errorf("set aside %v, want reports for the rule wild alone", r.asides)
	}
}
