package engine_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"weir/engine"
	"weir/engine/alarm"
	"weir/engine/expr"
	"weir/engine/report"
	"weir/engine/rule"
)

// t0 is a multiple of every window size in these tests but 7m.
var t0 = time.Date(2027, 1, 2, 10, 0, 0, 0, time.UTC)

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

type fields = map[string]any

// sent is an alert as an output gets it.
type sent struct {
	ID, Alarm, Rule, Status, Message, Reason, By, Note string
	Key                                                map[string]string
	Start, End                                         time.Time
	Value, Above                                       float64
	Count, Revision                                    int
	raw                                                []byte
}

// brief is "status start-end value×count", with times counted from t0.
func (a sent) brief() string {
	text := fmt.Sprintf("%s %v-%v %v×%d", a.Status, a.Start.Sub(t0), a.End.Sub(t0), a.Value, a.Count)
	if a.Revision > 0 {
		text += fmt.Sprintf(" r%d", a.Revision)
	}
	return text
}

type records map[string][]byte

func (r records) Put(key, value []byte) { r[string(key)] = slices.Clone(value) }
func (r records) Delete(key []byte)     { delete(r, string(key)) }
func (r records) DeletePrefix(prefix []byte) {
	maps.DeleteFunc(r, func(key string, _ []byte) bool { return strings.HasPrefix(key, string(prefix)) })
}

// rig is an engine with a clock, a disk and outputs, as a gateway gives it.
type rig struct {
	*engine.Engine
	t       failer
	options engine.Options
	set     *rule.Set
	disk    records
	input   uint8
	wall    time.Time
	uptime  time.Duration
	alerts  []sent
	asides  []report.Aside
	// recorded, if set, is the arrival that a message brings with it, as a Kafka record does.
	recorded time.Time
}

func newRig(t failer, rules string, options ...func(*engine.Options)) *rig {
	t.Helper()
	r := &rig{t: t, disk: records{}, wall: t0, set: compile(t, rules)}
	for _, option := range options {
		option(&r.options)
	}
	r.start()
	return r
}

func replaying(o *engine.Options) { o.Replay = true }

// compile takes the items of a rules list, one to a line.
func compile(t failer, rules string) *rule.Set {
	t.Helper()
	if rules == "" {
		return &rule.Set{}
	}
	file, err := rule.ParseFile("test.yaml", []byte("rules: ["+strings.ReplaceAll(rules, "\n", ",")+"]"))
	if err != nil {
		t.Fatalf("%v", err)
	}
	set, err := file.Set()
	if err != nil {
		t.Fatalf("%v", err)
	}
	return set
}

func (r *rig) start() {
	r.options.Nonce++
	r.Engine, r.uptime = engine.New(r.options, (*outputs)(r)), 0
	restorer := r.Restore(r.set)
	for _, key := range slices.Sorted(maps.Keys(r.disk)) {
		if err := restorer.Record([]byte(key), r.disk[key]); err != nil {
			r.t.Fatalf("record %q: %v", key, err)
		}
	}
	if err := restorer.Done(); err != nil {
		r.t.Fatalf("%v", err)
	}
	if !r.options.Replay {
		r.SetTime(r.wall.UnixNano(), 0)
		r.input = r.Input("test", []string{"#"})
		r.SetFlowing(r.input, true)
	}
	r.Apply(r.set)
}

func (r *rig) restart() {
	r.Save(r.disk)
	r.start()
}

func (r *rig) edit(rules string) {
	r.set = compile(r.t, rules)
	r.Apply(r.set)
}

// wait lets time pass, waking for each timer as the gateway does.
func (r *rig) wait(d time.Duration) {
	for {
		step := d
		if next, ok := r.NextTimer(); ok {
			step = max(0, min(d, next))
		}
		r.wall, r.uptime, d = r.wall.Add(step), r.uptime+step, d-step
		r.Tick(r.wall.UnixNano(), int64(r.uptime))
		if d == 0 {
			return
		}
	}
}

// step sets the gateway's clock.
func (r *rig) step(by time.Duration) {
	r.wall = r.wall.Add(by)
	r.wait(0)
}

// read gives the key "s" a temperature, stamped t0+at.
func (r *rig) read(at time.Duration, temperature float64) {
	r.send(fields{"id": "s", "t": temperature, "timestamp": t0.Add(at).UnixMilli()})
}

func (r *rig) send(message fields) {
	payload, err := json.Marshal(message)
	if err == nil {
		err = json.Unmarshal(payload, &message)
	}
	if err != nil {
		r.t.Fatalf("%v", err)
	}
	for i, p := range r.Programs() {
		reading := engine.Reading{Time: r.wall.UnixNano(), Arrival: r.wall.UnixNano(), Stamped: true, Input: r.input, Payload: payload}
		if !r.recorded.IsZero() {
			reading.Time, reading.Arrival, reading.Stamped = r.recorded.UnixNano(), r.recorded.UnixNano(), false
		}
		for _, path := range p.Fields {
			var v expr.Value
			switch field := message[path.String()].(type) {
			case float64:
				v = expr.Num(field)
			case string:
				v = expr.Value{Kind: expr.Text, Text: []byte(field)}
			}
			reading.Values = append(reading.Values, v)
		}
		if ms, ok := message["timestamp"].(float64); ok && p.Time >= 0 {
			reading.Time, reading.Stamped = int64(ms)*1e6, false
		}
		r.Add(i, &reading)
	}
}

// expect checks and clears the alerts so far.
func (r *rig) expect(want ...string) []sent {
	r.t.Helper()
	alerts := r.alerts
	r.alerts = nil
	var got []string
	for _, a := range alerts {
		got = append(got, a.brief())
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("alerts:\n got %q\nwant %q", got, want)
	}
	return alerts
}

// expectAsides checks and clears the reasons for what was set aside so far.
func (r *rig) expectAsides(want ...report.Reason) {
	r.t.Helper()
	var got []report.Reason
	for _, a := range r.asides {
		got = append(got, a.Reason)
	}
	if r.asides = nil; !slices.Equal(got, want) {
		r.t.Fatalf("set aside %q, want %q", got, want)
	}
}

func (r *rig) act(action engine.Action) {
	r.t.Helper()
	if err := r.Act(action); err != nil {
		r.t.Fatalf("%v", err)
	}
}

type outputs rig

func (o *outputs) Alert(a *alarm.Alert) {
	parsed := sent{raw: a.AppendJSON(nil)}
	if err := json.Unmarshal(parsed.raw, &parsed); err != nil {
		o.t.Fatalf("%v in %s", err, parsed.raw)
	}
	o.alerts = append(o.alerts, parsed)
}

func (o *outputs) Result(*engine.Result) {}

func (o *outputs) Aside(a *report.Aside) { o.asides = append(o.asides, *a) }

func equal[T comparable](t failer, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}
