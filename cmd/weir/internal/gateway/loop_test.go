package gateway

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"weir/engine/report"
)

const (
	silenceRule = `rules: [{id: silence, key: id, silent_for: 1m}]`
	readingRule = `rules: [{id: reading, key: id, value: v, above: 5}]`
)

func (r *rig) expect(want ...string) {
	r.t.Helper()
	if !slices.Equal(r.delivered, want) {
		r.t.Fatalf("alerts:\n got %q\nwant %q", r.delivered, want)
	}
	r.delivered = nil
}

func TestADeadInputRaisesOneAlertAndItsDevicesNone(t *testing.T) {
	r := newRig(t, 0)
	r.openWith(silenceRule)
	r.play(`{"id":"a"}`)
	r.play(`{"id":"b"}`)
	r.tape.status.Up = false
	r.pass(299)
	r.expect()
	r.pass(600)
	r.expect("weir input_down firing  0×0")
	r.tape.status.Up = true
	r.pass(30)
	r.expect("weir input_down resolved  0×0")
}

func TestSilenceWaitsAtMostFiveMinutesForACatchUp(t *testing.T) {
	r := newRig(t, 0)
	r.openWith(silenceRule)
	r.tape.status.CaughtUp = false
	r.play(`{"id":"a"}`)
	r.pass(355)
	r.expect()
	r.pass(10)
	r.expect("silence a firing 2027-01-02T10:01:01Z 0×0")
}

func TestAPatternWaitsOnlyBrieflyForAnInputThatDoesNotConnect(t *testing.T) {
	r := newRig(t, 0)
	r.openWith(`rules: [{id: p, key: id, from: t, within: 1m, pattern: [{name: A}]}]`)
	other := &source{Input: &tape{}, loop: r.loop, records: newNamespace(r.store, inputRecords), number: r.engine.Input("other", []string{"t"})}
	r.sources = append(r.sources, other)
	r.pass(1)
	r.play(`{"id":"a","timestamp":%d}`, t0.Unix())
	r.play(`{"id":"a","timestamp":%d}`, t0.Unix()+20)
	r.expect()
	r.pass(3)
	r.expect("p a firing 2027-01-02T10:00:00Z 0×1")
}

func TestAStallOfWeirItselfIsNoSensorsSilence(t *testing.T) {
	r := newRig(t, 0)
	r.openWith(silenceRule)
	r.play(`{"id":"a"}`)
	r.at = moment{r.at.wall.Add(time.Hour), r.at.uptime + time.Hour}
	r.pass(30)
	r.expect()
}

func TestCommitsComeForAlertsForWaitingSendersAndByTheInterval(t *testing.T) {
	r := newRig(t, 0)
	r.openWith(readingRule)
	r.pass(10)
	commits := func(want int64, why string, do func()) {
		t.Helper()
		before := r.store.Status().Commits
		if do(); r.store.Status().Commits-before != want {
			t.Errorf("%s: %d commits, want %d", why, r.store.Status().Commits-before, want)
		}
	}
	commits(0, "idle", func() { r.pass(3600) })
	commits(0, "a reading", func() { r.play(`{"id":"a","v":1}`) })
	commits(1, "the interval after it", func() { r.pass(60) })
	commits(1, "a waiting sender", func() { r.tape.deadline = r.at.wall; r.play(`{"id":"a","v":1}`) })
	commits(1, "an alert", func() { r.play(`{"id":"a","v":9}`) })
}

func TestOnAFullDiskAlertsGoOutAndNothingIsAcknowledged(t *testing.T) {
	r := newRig(t, 0)
	r.openWith(readingRule)
	r.pass(10)
	r.disk.Fail(syscall.ENOSPC)
	r.play(`{"id":"a","v":9}`)
	r.pass(5)
	r.expect("reading a firing 2027-01-02T10:00:11Z 9×1", "weir disk_failing firing  0×0")
	if r.tape.acknowledged != 0 {
		t.Error("a reading was acknowledged that is not stored")
	}
	r.disk.Fail(nil)
	for began := time.Now(); r.tape.acknowledged == 0 && time.Since(began) < time.Minute; time.Sleep(10 * time.Millisecond) {
		r.pass(1)
	}
	r.pass(1)
	r.expect("weir disk_failing resolved  0×0")
}

func TestAnUnusableRecordIsDroppedAndReported(t *testing.T) {
	r := newRig(t, 0)
	r.openWith(readingRule)
	r.play(`{"id":"a","v":9}`)
	r.store.Put([]byte("ej\x00\x00\x00\x01k\x01b"), []byte("nonsense"))
	for range 2 {
		if err := r.store.Close(); err != nil {
			t.Fatal(err)
		}
		r.openWith(readingRule)
		r.pass(1)
	}
	r.play(`{"id":"a","v":1}`)
	r.expect("reading a firing 2027-01-02T10:00:01Z 9×1", "weir data_lost firing  0×0", "reading a resolved 2027-01-02T10:00:04Z 1×1")
}

func TestLastingLatenessIsAProblemUntilItStops(t *testing.T) {
	r := newRig(t, 0)
	r.openWith(`rules: [{id: w, key: id, window: 1m, value: avg(v), above: 5}]`)
	late := func() bool {
		return slices.ContainsFunc(r.problems(), func(p report.Problem) bool { return p.Code == "late" && p.Subject == "w" && p.Remedy != "" })
	}
	for i, at := range []time.Duration{0, 0, -time.Hour, -time.Hour, -time.Hour} {
		if r.play(`{"id":"a","v":1,"timestamp":%d}`, t0.Add(at).UnixMilli()); late() != (i == 4) {
			t.Errorf("after reading %d, lateness is a problem: %v", i, late())
		}
	}
	if r.pass(601); late() {
		t.Error("lateness is still a problem ten minutes later")
	}
}

func TestOnlyRulesThatWaitAnywayLetMessagesGather(t *testing.T) {
	const window = `{id: w, window: 1m, value: avg(v), above: 5, out_of_order: 2s}`
	for other, want := range map[string]time.Duration{
		`{id: r, silent_for: 1m}`:                                   20 * time.Millisecond,
		`{id: r, value: v, above: 5}`:                               0,
		`{id: r, time: $arrival, within: 1m, pattern: [{name: A}]}`: 0,
	} {
		if got := patience(snapshot(t, "rules: ["+window+", "+other+"]").Set); got != want {
			t.Errorf("beside %s: %v, want %v", other, got, want)
		}
	}
}
