package engine_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/engine/report"
)

const (
	sec    = time.Second
	minute = time.Minute
	hour   = time.Hour

	overheat = `{id: r, key: id, window: 5m, allowed_lateness: 2s, value: avg(t), above: 30}`
)

// The command's tests run these cases through replay; here the engine is restarted before every reading.
func TestWindowsAgreeWithFlinkAcrossRestarts(t *testing.T) {
	data, err := os.ReadFile("testdata/windows.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(data) {
		var c struct {
			Name     string
			Rule     json.RawMessage
			Readings []struct {
				Topic   string
				Payload fields
			}
			Alerts []struct {
				Key               map[string]any
				Start, End, Count int64
				Value             float64
			}
			Late []int
		}
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		r := newRig(t, string(c.Rule))
		var got, want []string
		var late []int
		for _, reading := range c.Readings {
			if r.Programs()[0].From[0].Match(reading.Topic) {
				r.send(reading.Payload)
				if r.restart(); slices.ContainsFunc(r.asides, func(a report.Aside) bool { return a.Reason == report.Late }) {
					late = append(late, int(reading.Payload["n"].(float64)))
				}
				r.asides = nil
			}
		}
		r.Finish()
		for _, a := range r.alerts {
			if a.Status == "firing" {
				got = append(got, fmt.Sprintf("%v %d %d %d %.9f", a.Key, a.Start.UnixMilli(), a.End.UnixMilli(), a.Count, a.Value))
			}
		}
		for _, a := range c.Alerts {
			want = append(want, fmt.Sprintf("%v %d %d %d %.9f", a.Key, a.Start, a.End, a.Count, a.Value))
		}
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) || !slices.Equal(late, c.Late) {
			t.Errorf("%s:\n got %q, late %v\nwant %q, late %v", c.Name, got, late, want, c.Late)
		}
	}
}

func TestAWindowFiresIsRevisedAndThenCloses(t *testing.T) {
	r := newRig(t, overheat)
	r.read(0, 31)
	r.read(5*minute+9*sec, 20)
	r.expect()
	r.read(5*minute+10*sec, 20)
	first := r.expect("firing 0s-5m0s 31×1")[0]
	equal(t, "message", first.Message, "s: avg(t) 31 is above 30")
	r.read(minute, 33)
	equal(t, "episode", r.expect("firing 0s-5m0s 32×2 r1")[0].Alarm, first.Alarm)
	r.read(5*minute+12*sec, 20)
	r.read(minute, 99)
	r.expectAsides(report.Late)
	r.read(11*minute, 20)
	equal(t, "episode", r.expect("resolved 5m0s-10m0s 20×3")[0].Alarm, first.Alarm)
}

func TestEveryAggregate(t *testing.T) {
	for value, want := range map[string]float64{
		"avg(t)": 5, "min(t)": 2, "max(t)": 9, "sum(t)": 40, "count(t)": 8, "count()": 9,
		"first(t)": 9, "last(t)": 2, "stddev(t)": 2, "max(t * k) - min(t)": 25,
	} {
		r := newRig(t, `{id: r, window: 1m, value: "`+value+`", above: 0, params: {k: 3}}`)
		for i, v := range []any{2, 4, 4, "4", nil, 5, 5, 7, 9} {
			r.send(fields{"t": v, "timestamp": t0.UnixMilli() + 9 - int64(i)})
			r.restart()
		}
		r.Finish()
		equal(t, value, fmt.Sprintf("%.9f", r.alerts[0].Value), fmt.Sprintf("%.9f", want))
	}
}

func TestAQuietKeyFiresAndALaterUploadRevisesIt(t *testing.T) {
	r := newRig(t, overheat)
	r.read(4*minute, 31)
	r.wait(69 * sec)
	r.restart()
	r.expect()
	r.wait(sec)
	r.expect("firing 0s-5m0s 31×1")
	r.wait(hour)
	r.read(4*minute+30*sec, 33)
	r.read(6*minute, 20)
	r.expect("firing 0s-5m0s 32×2 r1")
	r.wait(hour)
	r.expect("resolved 5m0s-10m0s 20×1")
	r.read(2*hour, 20)
	r.expect() // unchanged, it does not fire again
}

func TestQuietTimeStandsStillWhileTheInputIsDown(t *testing.T) {
	r := newRig(t, overheat)
	r.read(4*minute, 31)
	r.SetFlowing(r.input, false)
	r.wait(hour)
	r.SetFlowing(r.input, true)
	r.wait(69 * sec)
	r.expect()
	r.wait(sec)
	r.expect("firing 0s-5m0s 31×1")
}

func TestOnlyTheNewestWindowResolves(t *testing.T) {
	r := newRig(t, `{id: r, key: id, window: 1m, out_of_order: 0s, allowed_lateness: 5m, value: avg(t), above: 30}`)
	r.read(0, 31)
	r.read(minute, 31)
	r.read(2*minute, 31)
	r.read(sec, 1)
	r.expect("firing 0s-1m0s 31×1", "firing 1m0s-2m0s 31×1")
	r.read(minute, 1)
	r.expect("resolved 1m0s-2m0s 16×2 r1")
}

func TestAnOpenWindowFinishesAsItBegan(t *testing.T) {
	for _, restart := range []bool{false, true} {
		r := newRig(t, overheat)
		r.read(minute, 35)
		if r.edit(strings.NewReplacer("5m", "7m", "30", "40").Replace(overheat)); restart {
			r.restart()
		}
		for at := 2 * minute; at <= 20*minute; at += minute {
			r.read(at, map[bool]float64{true: 35, false: 45}[at < 12*minute])
		}
		alerts := r.expect("firing 0s-5m0s 35×4", "resolved 5m0s-12m0s 35×7", "firing 12m0s-19m0s 45×7")
		equal(t, "first limit", alerts[0].Above, 30)
		equal(t, "next limit", alerts[2].Above, 40)
	}
}

func TestAReadingBeforeTheLastOldWindowKeepsTheOldSize(t *testing.T) {
	r := newRig(t, overheat)
	r.read(5*minute+sec, 35)
	r.edit(strings.Replace(overheat, "5m", "7m", 1))
	r.read(5*minute-sec, 36)
	r.read(11*minute, 37)
	r.Finish()
	r.expect("firing 0s-5m0s 36×1", "firing 5m0s-10m0s 35×1", "firing 10m0s-17m0s 37×1")
}

func TestSlidingWindowsTakeANewSizeFromTheNextStart(t *testing.T) {
	const rule = `{id: r, key: id, window: %s, slide: 1m, out_of_order: 0s, value: count(), above: 0}`
	r := newRig(t, fmt.Sprintf(rule, "2m"))
	r.read(minute, 0)
	r.edit(fmt.Sprintf(rule, "4m"))
	r.read(2*minute, 0)
	r.read(3*minute, 0)
	r.Finish()
	r.expect("firing 0s-2m0s 1×1", "firing 1m0s-3m0s 2×2", "firing 2m0s-6m0s 2×2", "firing 3m0s-7m0s 1×1")
}

func TestAChangedValueLetsOpenWindowsFinishAndStartsAfresh(t *testing.T) {
	r := newRig(t, overheat)
	r.read(0, 40)
	r.edit(strings.Replace(overheat, "avg", "min", 1))
	r.restart()
	r.read(minute, 30)
	r.read(6*minute, 50)
	r.wait(0)
	alerts := r.expect("firing 0s-5m0s 35×2", "resolved 0s-5m0s 35×2")
	equal(t, "reason", alerts[1].Reason, "the rule was changed")
	equal(t, "rules to decode for", len(r.Programs()), 1)
	r.Finish()
	r.expect("firing 5m0s-10m0s 50×1")
}

func TestNoValueAndTooFewReadingsNeitherFireNorResolve(t *testing.T) {
	r := newRig(t, `{id: r, key: id, window: 1m, min_count: 2, value: avg(t), above: 30}`)
	r.read(0, 99)
	r.read(minute, 31)
	r.read(minute, 31)
	r.send(fields{"id": "s", "timestamp": t0.Add(hour).UnixMilli()})
	r.send(fields{"id": "s", "t": "error", "timestamp": t0.Add(hour).UnixMilli()})
	r.send(fields{"t": 1})
	r.expectAsides(report.NoValue, report.NotANumber, report.NoKey)
	r.read(2*minute, 0)
	r.Finish()
	r.expect("firing 1m0s-2m0s 31×2")
}

func TestOverridesApplyToTheirKeyAlone(t *testing.T) {
	r := newRig(t, `{id: r, key: [site, id], window: 1m, where: t > floor, params: {floor: 0}, value: avg(t), above: 30,`+
		` message: "{id} in {room}: {value} over {above}", overrides: {"a,cold": {above: -15, floor: -50}, "a,off": {enabled: false}}}`)
	for id, v := range map[string]float64{"cold": -10, "warm": 20, "off": 99} {
		r.send(fields{"site": "a", "id": id, "t": v, "room": "cellar", "timestamp": t0.UnixMilli()})
	}
	r.restart()
	r.Finish()
	equal(t, "message", r.expect("firing 0s-1m0s -10×1")[0].Message, "cold in cellar: -10 over -15")
}
