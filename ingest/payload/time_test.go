package payload

import (
	"fmt"
	"testing"
	"time"

	"weir/engine/expr"
	"weir/ingest"
)

const arrival = "2026-06-01T12:00:00Z" // now

func (r *rig) expectTime(written, want string) {
	r.t.Helper()
	r.expect("t", `{"v":1,"timestamp":`+written+`}`, "r0 v=1")
	r.expectTimes(want)
}

func TestEpochsAreExact(t *testing.T) {
	r := newRig(t, "value: v")
	for written, fraction := range map[string]string{
		"1773480413": "", "1773480413589": ".589", "1773480413100200": ".1002", "1773480413974944593": ".974944593",
		"1773480413.47": ".47", "1773480413.000000001": ".000000001", "1773480413589.5": ".5895",
		"1.77348041325e+09": ".25", "1.773480413589E12": ".589", "17734804130e-1": "",
	} {
		r.expectTime(written, "2026-03-14T09:26:53"+fraction+"Z")
		r.expectTime(`" `+written+`"`, "2026-03-14T09:26:53"+fraction+"Z")
	}
}

func TestSpellingsOfATime(t *testing.T) {
	r := newRig(t, "value: v, timezone: Asia/Kolkata")
	for _, written := range []string{
		"2026-03-14T09:26:00Z", "2026-03-14t09:26z", "2026-03-14T10:26:00+01:00", "2026-03-14 10:26:00 +0100", "2026-03-14T04:26:00-05",
		"2026-03-14T10:26:00.000000Z+0100", "2026-03-14 09:26:00 UTC", "2026-03-14 10:26:00 +0100 CET", "2026-03-14T10:26+01:00[Europe/Paris]",
		"20260314T092600Z", "20260314145600", "2026-03-14 14:56", "2026/3/14 14:56:00,000", "2026-03-14_14.56.00", "14.03.2026 14:56",
		"14/03/26 14:56", "3/14/2026, 2:56:00\u202fPM", "14-Mar-2026 14:56", "March 14, 2026 2:56 pm", "Sat, 14 Mar 2026 09:26:00 GMT",
		"Sat Mar 14 2026 10:26:00 GMT+0100 (Central European Standard Time)", "Sat Mar 14 14:56:00 2026", "Sat Mar 14 09:26:00 UTC 2026",
		"2026年3月14日 14:56", "2026-03-14 14:56:00:000", "14/Mar/2026:10:26:00 +0100",
	} {
		r.expectTime(`"`+written+`"`, "2026-03-14T09:26:00Z")
	}
	r.expectTime(`"Tue Mar  3 14:56:00 2026"`, "2026-03-03T09:26:00Z")
	r.expectTime(`"2026-03-14"`, "2026-03-13T18:30:00Z")
	r.expectTime(`"2026-03-14 12:05 AM"`, "2026-03-13T18:35:00Z")
	r.expectProblems()
}

func TestAnUnusableTimeGivesWayToArrivalAndIsShown(t *testing.T) {
	for _, written := range []string{
		`"1970-01-01T00:00:41"`, "41", "0", "-1773480413", "4294967295000000000000", `"2262-01-01 00:00"`, `"1e400000000000000000000000"`,
		`"2026-02-30 10:00"`, `"2026-03-14 25:00"`, `"2026-03-14 10:00 CST"`, `"03/04/2026 10:00"`, `"26-03-14 10:00"`, `"soon"`, "true",
		`"26/03/14,09:26:53+04"`, `"Mar 14 09:26:53"`,
	} {
		r := newRig(t, "value: v")
		r.expectTime(written, arrival)
		if r.expectProblems("unreadable_time"); !r.readings[0].Stamped {
			t.Errorf("%s: the reading is not marked as stamped", written)
		}
		r.send(&ingest.Message{Payload: []byte(`{"v":1}`)}, now+problemLasts)
		r.expectProblems()
	}
}

func TestARecordsTimeComesBeforeTheGatewaysClock(t *testing.T) {
	r := newRig(t, "value: v", "value: v, time: $arrival")
	m := &ingest.Message{Payload: []byte(`{"v":1}`), Time: now - 1e9}
	r.send(m, now)
	r.expectTimes("2026-06-01T11:59:59Z", "2026-06-01T11:59:59Z")
	m.Payload = []byte(`{"v":1,"timestamp":1773480413}`)
	r.send(m, now)
	r.expectTimes("2026-03-14T09:26:53Z", "2026-06-01T11:59:59Z")
	if r.readings[0].Stamped || r.readings[1].Stamped || r.readings[0].Arrival != m.Time {
		t.Errorf("readings are %+v", r.readings)
	}
}

func TestLocalTimesSurviveAYearOfClockChanges(t *testing.T) {
	for _, name := range []string{"Europe/Berlin", "America/New_York", "Australia/Lord_Howe"} {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		for how, delay := range map[string]time.Duration{"live": time.Second, "backlog": 5 * time.Hour, "file": 0} {
			r := newRigWith(t, Options{Zone: zone, Replay: how == "file"}, "value: v")
			for at := time.Date(2026, 3, 1, 0, 0, 0, 0, zone); at.Month() < 12; at = at.Add(15 * time.Minute) {
				r.send(&ingest.Message{Payload: fmt.Appendf(nil, `{"timestamp":%q}`, at.Format(time.DateTime))}, at.Add(delay).UnixNano())
				if got := r.readings[0].Time; got != at.UnixNano() {
					t.Fatalf("%s: %v is read as %v", how, at, time.Unix(0, got).In(zone))
				}
			}
		}
	}
}

func TestTimeOfLeavesNoTrace(t *testing.T) {
	r := newRig(t, "from: t, value: v")
	for payload, want := range map[string]int64{`[{"timestamp":1780000002},{"timestamp":1780000001}]`: 1780000001e9, `{"timestamp":"x"}`: now, "{": now} {
		if got, ok := r.TimeOf(&ingest.Message{Topic: "t", Payload: []byte(payload), Time: now}); !ok || got != want {
			t.Errorf("%s has the time %d, want %d", payload, got, want)
		}
	}
	if _, ok := r.TimeOf(&ingest.Message{Topic: "t", Payload: []byte("{}")}); ok || len(r.said)+len(r.Seen().Topics) > 0 {
		t.Errorf("ok is %v, the sink got %v and the sample is %v", ok, r.said, r.Seen())
	}
	r.expectProblems()
}

// FuzzTime holds the parser to the time package on RFC 3339, and to its range on anything.
func FuzzTime(f *testing.F) {
	for _, seed := range []string{"2026-03-14T10:26:53.816406+01:00", "1.773480413589e12", "Sat, 14 Mar 2026 9:26 PM GMT", "14/03/26", "20260314T0926"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := new(Clock).Read(&expr.Value{Kind: expr.Text, Text: []byte(text)})
		if slack := int64(48 * time.Hour); got != 0 && (got < earliest-slack || got > latest+slack) {
			t.Fatalf("%d is out of range", got)
		}
		want, err := time.Parse(time.RFC3339Nano, text)
		if _, offset := want.Zone(); err == nil && want.Format(time.RFC3339Nano) == text && max(offset, -offset) < 24*3600 &&
			want.Year() >= firstYear && want.Year() < endYear && got != want.UnixNano() {
			t.Fatalf("got %v, want %v", time.Unix(0, got), want)
		}
	})
}
