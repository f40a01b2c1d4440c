package pattern_test

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"weir/engine/expr"
	"weir/engine/pattern"
	"weir/engine/wire"
)

func quickRig(t *testing.T, fields string) *rig {
	t.Helper()
	return newRig(t, "within: 60s, out_of_order: 0s, "+fields, pattern.Limits{})
}

const loginPattern = "pattern: [" + login + "]"

func TestFinalNotStepFiresJustAfterItsDeadline(t *testing.T) {
	r := quickRig(t, `pattern: [{name: A, where: type == 1}, {name: B, where: type == 2, not: true}]`)
	if r.key.Released() != math.MinInt64 || r.matcher.Next(r.key, &r.context) != math.MaxInt64 {
		t.Error("a new key has something released or due")
	}
	r.sendTypes(0, 1, 0)
	if next := r.matcher.Next(r.key, &r.context); next != 60*second+1 {
		t.Errorf("Next is %d", next)
	}
	r.advance(60 * second)
	r.wantEvents()
	r.advance(60*second + 1)
	r.wantEvents(`{"A":[0]}`)
	if r.key.Released() != 60*second || !r.key.Empty() {
		t.Errorf("Released is %d and Empty is %v", r.key.Released(), r.key.Empty())
	}
}

func TestReadingsThatFitNothingAreNotKept(t *testing.T) {
	r := quickRig(t, loginPattern)
	r.sendTypes(0, 0, 0, 0)
	if r.key.Size() != 0 || r.save() != 0 {
		t.Errorf("the key holds %d bytes and %d records", r.key.Size(), len(r.records))
	}
}

func TestOneMoreReadingWritesAFewBytes(t *testing.T) {
	r := newRig(t, floodRule("skip_past_last", login), pattern.Limits{})
	for _, e := range flood(10_000, 200*time.Second)[:10_000] {
		r.send(e)
		if written := r.save(); written > 100 {
			t.Fatalf("reading %d wrote %d bytes", e.N, written)
		}
	}
	r.restart()
	if written := r.save(); written != 0 {
		t.Errorf("no change wrote %d bytes", written)
	}
}

func TestPartialMatchSurvivesAChangeOfWithin(t *testing.T) {
	for within, want := range map[time.Duration][]string{
		2 * time.Minute:  {`{"A":[0,1,2],"B":[70]}`},
		70 * time.Second: {`{"A":[1,2],"B":[70]}`},
		30 * time.Second: nil,
	} {
		r := quickRig(t, loginPattern)
		r.sendTypes(0, 1, 1, 1)
		r.context.Within = within
		r.restart()
		r.sendTypes(70, 2)
		r.finish()
		r.wantEvents(want...)
	}
}

func TestChangeOfParamsDoesNotUndoWhatHasMatched(t *testing.T) {
	r := quickRig(t, `params: {rise: 5}, pattern: [{name: A, where: type == 1}, `+
		`{name: B, where: type == 2 and v >= A.v + rise}, {name: C, where: type == 3 and v >= B.v + rise}]`)
	r.send(event{N: 0, Type: 1, V: 20, Time: 0})
	r.send(event{N: 1, Type: 2, V: 25, Time: second})
	r.context.Params = []float64{10}
	r.restart()
	r.send(event{N: 2, Type: 3, V: 30, Time: 2 * second})
	r.send(event{N: 3, Type: 3, V: 35, Time: 3 * second})
	r.finish()
	r.wantEvents(`{"A":[0],"B":[1],"C":[3]}`)
}

func TestChangeOfAListDoesNotUndoWhatHasMatched(t *testing.T) {
	for _, interrupt := range []func(*rig){func(*rig) {}, (*rig).restart} {
		r := quickRig(t, `pattern: [{name: A, where: type == 1}, {name: B, where: 'v in list("watched") and v > A.v'}, `+
			`{name: C, where: 'v not in list("watched") and v > B.v'}]`)
		r.context.Lists = expr.Lists{"watched": expr.NewList([]string{"25", "30"})}
		r.send(event{N: 0, Type: 1, V: 20, Time: 0})
		r.send(event{N: 1, V: 25, Time: second})
		r.send(event{N: 2, V: 30, Time: 2 * second})
		r.context.Lists = expr.Lists{"watched": expr.NewList([]string{"35"})}
		interrupt(r)
		r.send(event{N: 3, V: 35, Time: 3 * second})
		r.send(event{N: 4, V: 30, Time: 4 * second})
		r.finish()
		r.wantEvents(`{"A":[0],"B":[1],"C":[4]}`)
	}
}

func TestMatchThatARestartSettlesAlertsOnce(t *testing.T) {
	r := quickRig(t, `pattern: [{name: A, where: type == 1, times: 1+}, {name: B, where: 'A.v in list("watched")'}]`)
	r.sendTypes(0, 1, 1)
	r.advance(2 * second)
	r.context.Lists = expr.Lists{"watched": expr.NewList([]string{"0"})}
	r.restart()
	for range 2 {
		r.advance(time.Hour.Nanoseconds())
		r.restart()
	}
	r.wantEvents(`{"A":[0],"B":[1]}`)
}

func TestSelect(t *testing.T) {
	r := quickRig(t, `select: {ids: all(n), a_ids: all(A.n), last_a: A.n, last: n, gap: B.n - A.n, `+
		`absent: other, absents: all(other)}, `+loginPattern)
	r.sendTypes(0, 1, 1, 0, 1, 0)
	r.restart()
	r.sendTypes(5, 2)
	r.finish()
	got := decode[map[string]any](t, r.alerts[0].Fields)
	want := decode[map[string]any](t,
		`{"ids":[0,1,3,5],"a_ids":[0,1,3],"last_a":3,"last":5,"gap":2,"absent":null,"absents":[]}`)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSelectFollowsEachMatchUnderSkipToNext(t *testing.T) {
	r := quickRig(t, `after_match: skip_to_next, select: {ids: all(n)}, `+loginPattern)
	r.sendTypes(0, 1, 1, 1, 2)
	r.finish()
	if len(r.alerts) != 2 || r.alerts[1].Fields != `{"ids":[1,2,3]}` {
		t.Errorf("got %v", r.alerts)
	}
}

func TestAllIsCompleteUpToTenThousandValues(t *testing.T) {
	for _, n := range []int{9_999, 30_000} {
		r := quickRig(t, `select: {ids: all(n)}, `+loginPattern)
		r.play(flood(n, 50*time.Second))
		ids := decode[map[string][]int](t, r.alerts[0].Fields)["ids"]
		if len(ids) != 10_000 || ids[4999] != 4999 || ids[5000] != n-4999 || ids[9999] != n {
			t.Errorf("%d readings: %d ids, from %d to %d", n+1, len(ids), ids[0], ids[len(ids)-1])
		}
	}
}

func TestLargePayloadsMakeAnAlertUnderOneMegabyte(t *testing.T) {
	for size, n := range map[int]int{20_000: 200, 1 << 20: 4} {
		r := quickRig(t, `select: {all: all(padding), one: A.padding}, `+loginPattern)
		events := flood(n, 50*time.Second)
		for i := range events {
			events[i].Padding = strings.Repeat("\x01", size)
		}
		r.play(events)
		a := r.alerts[0]
		shown := decode[map[string][]string](t, a.Events)["A"]
		fields := decode[map[string]any](t, a.Fields)
		if len(a.Events)+len(a.Fields) > 900_000 || a.Count != int64(n+1) || len(fields) != 2 {
			t.Errorf("%d + %d bytes, count %d", len(a.Events), len(a.Fields), a.Count)
		}
		if !strings.HasPrefix(shown[0], "0\x01") || !strings.HasPrefix(shown[len(shown)-1], fmt.Sprint(n-1)) {
			t.Error("the first and last payload are not shown")
		}
	}
}

func TestInspect(t *testing.T) {
	r := quickRig(t, loginPattern)
	r.sendTypes(0, 1, 1, 1)
	r.restart()
	at := func(s int64) time.Time { return time.Unix(s, 0).UTC() }
	want := pattern.View{Waiting: 1, Held: 2, Partials: []pattern.Partial{
		{Step: "B", Counts: map[string]int{"A": 2}, Start: at(0), Deadline: at(60)},
		{Step: "A", Counts: map[string]int{"A": 1}, Start: at(1), Deadline: at(61)},
	}}
	if got := r.matcher.Inspect(r.key, &r.context); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestRestoreRefusesDamagedRecords(t *testing.T) {
	r := quickRig(t, `select: {ids: all(n)}, `+loginPattern)
	r.sendTypes(0, 1, 1)
	r.save()
	for sub, value := range r.records {
		for cut := range value {
			key := &pattern.Key{}
			err := errors.Join(r.matcher.Restore(key, []byte("h"), r.records["h"]), r.matcher.Restore(key, []byte(sub), value[:cut]))
			if !errors.Is(err, wire.ErrMalformed) {
				t.Errorf("record %q cut to %d bytes: %v", sub, cut, err)
			}
		}
	}
	key := &pattern.Key{}
	if err := errors.Join(r.matcher.Restore(key, []byte("h"), r.records["h"]), r.matcher.Restored(key)); !errors.Is(err, wire.ErrMalformed) {
		t.Errorf("a header without its readings: %v", err)
	}
}
