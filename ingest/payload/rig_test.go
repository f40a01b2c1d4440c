package payload

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/engine"
	"weir/engine/report"
	"weir/engine/rule"
	"weir/ingest"
)

// now is the gateway's clock in tests.
var now = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC).UnixNano()

// compile makes a program of each text, which is the inside of a rule in YAML's flow style.
func compile(t testing.TB, rules ...string) (programs []*rule.Program) {
	t.Helper()
	for i, text := range rules {
		r, err := rule.ParseRule("rule", fmt.Appendf(nil, "{id: r%d, above: 0, %s}", i, text))
		if err != nil {
			t.Fatal(err)
		}
		p, err := rule.Compile(r, nil)
		if err != nil {
			t.Fatal(err)
		}
		programs = append(programs, p)
	}
	return programs
}

// rig is a Decoder, and a sink that writes down what it gives.
type rig struct {
	*Decoder
	t        testing.TB
	said     []string
	readings []engine.Reading // without their values
}

func newRig(t testing.TB, rules ...string) *rig {
	t.Helper()
	return newRigWith(t, Options{Zone: time.UTC}, rules...)
}

func newRigWith(t testing.TB, o Options, rules ...string) *rig {
	t.Helper()
	r := &rig{t: t}
	r.Decoder = NewDecoder(o, r)
	r.SetPrograms(compile(t, rules...))
	return r
}

// Add notes the rule's fields, but for its time, in the order of their names.
func (r *rig) Add(program int, reading *engine.Reading) {
	p := r.programs[program]
	var fields []string
	for slot, path := range p.Fields {
		if slot != p.Time {
			fields = append(fields, path.String()+"="+string(reading.Values[slot].AppendJSON(nil)))
		}
	}
	slices.Sort(fields)
	r.said = append(r.said, p.ID+" "+strings.Join(fields, " "))
	kept := *reading
	kept.Values, kept.Payload = nil, slices.Clone(reading.Payload)
	r.readings = append(r.readings, kept)
}

func (r *rig) Aside(a *report.Aside) { r.said = append(r.said, string(a.Reason)) }

func (r *rig) send(m *ingest.Message, at int64) {
	r.said, r.readings = nil, nil
	r.Decode(m, 0, at)
}

// expect decodes a message and compares what comes of it.
func (r *rig) expect(topic, payload string, want ...string) {
	r.t.Helper()
	if r.send(&ingest.Message{Topic: topic, Payload: []byte(payload)}, now); !slices.Equal(r.said, want) {
		r.t.Errorf("%s %.200q\n got %q\nwant %q", topic, payload, r.said, want)
	}
}

// expectTimes compares the times of the last message's readings.
func (r *rig) expectTimes(want ...string) {
	r.t.Helper()
	var got []string
	for _, reading := range r.readings {
		got = append(got, time.Unix(0, reading.Time).UTC().Format(time.RFC3339Nano))
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("times are %q, want %q", got, want)
	}
}

func (r *rig) expectProblems(want ...string) {
	r.t.Helper()
	problems := r.Problems()
	if !slices.EqualFunc(problems, want, func(p report.Problem, part string) bool {
		return strings.Contains(fmt.Sprint(p.Code, " ", p.Message, " ", p.Remedy), part)
	}) {
		r.t.Errorf("problems are %v, want %q", problems, want)
	}
}
