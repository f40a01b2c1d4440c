package pattern_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"weir/engine/expr"
	"weir/engine/pattern"
	"weir/engine/rule"
)

const (
	ms     = int64(time.Millisecond)
	second = int64(time.Second)
)

// event is a reading with the fields that the tests' rules name. N identifies it.
type event struct {
	N, Type, V int
	Time       int64
	Topic      string
	Padding    string
}

func (e event) values(p *rule.Program) []expr.Value {
	values := make([]expr.Value, len(p.Fields))
	for slot, path := range p.Fields {
		switch path[0].Name {
		case "n":
			values[slot] = expr.Num(float64(e.N))
		case "type":
			values[slot] = expr.Num(float64(e.Type))
		case "v":
			values[slot] = expr.Num(float64(e.V))
		case "padding":
			values[slot] = expr.Value{Kind: expr.Text, Text: []byte(e.Padding)}
		}
	}
	return values
}

// payload is the reading's number, so that the events of a match read like {"A":[0,1],"B":[2]}.
func (e event) payload() []byte { return append(strconv.AppendInt(nil, int64(e.N), 10), e.Padding...) }

// compile takes the fields of a rule but for its id, in YAML's flow style.
func compile(t testing.TB, fields string) *rule.Program {
	t.Helper()
	r, err := rule.ParseRule("test", []byte("{id: r, "+fields+"}"))
	if err != nil {
		t.Fatalf("%s: %v", fields, err)
	}
	p, err := rule.Compile(r, nil)
	if err != nil {
		t.Fatalf("%s: %v", fields, err)
	}
	return p
}

type alert struct {
	Start, End, Count int64
	Events, Fields    string
}

// rig plays the engine for one key.
type rig struct {
	t       testing.TB
	program *rule.Program
	limits  pattern.Limits
	matcher *pattern.Matcher
	key     *pattern.Key
	context pattern.Context
	clock   int64

	alerts    []alert
	overflows int
	records   map[string][]byte
}

func newRig(t testing.TB, fields string, limits pattern.Limits) *rig {
	t.Helper()
	p := compile(t, fields)
	r := &rig{
		t: t, program: p, limits: limits, matcher: pattern.New(p, limits),
		key: &pattern.Key{}, clock: math.MinInt64, records: map[string][]byte{},
	}
	r.context = pattern.Context{
		Within: p.Settings.Within,
		Params: p.Settings.Params,
		Emit: func(m *pattern.Match) {
			r.alerts = append(r.alerts, alert{m.Start, m.End, m.Count, string(m.Events), string(m.Fields)})
		},
		Overflow: func(string) { r.overflows++ },
	}
	return r
}

// send drops a late reading, and reports whether e was in time.
func (r *rig) send(e event) bool {
	if e.Time < r.clock {
		return false
	}
	r.matcher.Add(r.key, &r.context, e.Time, e.Topic, e.values(r.program), e.payload())
	r.advance(e.Time - int64(r.program.OutOfOrder))
	return true
}

// sendTypes sends a reading of each type, a second apart and numbered by their second.
func (r *rig) sendTypes(from int, types ...int) {
	for i, kind := range types {
		r.send(event{N: from + i, Type: kind, Time: int64(from+i) * second})
	}
}

func (r *rig) advance(clock int64) {
	r.clock = max(r.clock, clock)
	r.matcher.Advance(r.key, &r.context, r.clock)
}

func (r *rig) finish() {
	r.t.Helper()
	r.advance(math.MaxInt64)
	if !r.key.Empty() {
		r.t.Error("the key is not empty at the end of input")
	}
}

// save returns the number of bytes written.
func (r *rig) save() (written int) {
	r.matcher.Save(r.key, func(sub, value []byte) {
		r.records[string(sub)] = slices.Clone(value)
		written += len(sub) + len(value)
	}, func(sub []byte) {
		if _, ok := r.records[string(sub)]; !ok {
			r.t.Errorf("deleted %q, which was never put", sub)
		}
		delete(r.records, string(sub))
		written += len(sub)
	})
	return written
}

// restart saves the key and carries on with what can be restored.
func (r *rig) restart() {
	r.t.Helper()
	r.save()
	released := r.key.Released()
	r.matcher, r.key = pattern.New(r.program, r.limits), &pattern.Key{}
	for _, sub := range slices.Sorted(maps.Keys(r.records)) {
		if err := r.matcher.Restore(r.key, []byte(sub), r.records[sub]); err != nil {
			r.t.Fatal(err)
		}
	}
	if err := r.matcher.Restored(r.key); err != nil {
		r.t.Fatal(err)
	}
	if got := r.key.Released(); got != released {
		r.t.Errorf("Released is %d after a restart, was %d", got, released)
	}
}

func (r *rig) events() []string {
	var events []string
	for _, a := range r.alerts {
		events = append(events, a.Events)
	}
	return events
}

func (r *rig) wantEvents(want ...string) {
	r.t.Helper()
	if got := r.events(); !slices.Equal(got, want) {
		r.t.Errorf("got matches %v, want %v", got, want)
	}
}

func decode[T any](t testing.TB, text string) T {
	t.Helper()
	var value T
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %.200s", err, text)
	}
	return value
}

// ends lists the first and last 50 of the numbers from first to last, as an alert does.
func ends(first, last int) string {
	var list []byte
	for n := first; n <= last; n++ {
		if n < first+50 || n > last-50 {
			list = fmt.Appendf(list, ",%d", n)
		}
	}
	return "[" + string(list[1:]) + "]"
}
