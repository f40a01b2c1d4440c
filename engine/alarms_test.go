package engine_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"weir/engine"
	"weir/engine/report"
)

const (
	boiler  = `{id: r, key: id, value: t, above: 90}`
	offline = `{id: r, key: id, silent_for: 10m}`
)

func with(rule, more string) string { return strings.TrimSuffix(rule, "}") + ", " + more + "}" }

// readEach sends one reading a second, starting at t0, and restarts after each.
func (r *rig) readEach(values ...float64) {
	for i, v := range values {
		r.read(time.Duration(i)*sec, v)
		r.restart()
	}
}

func TestAnEpisodeHasOneStartAndOneEndAcrossRestarts(t *testing.T) {
	r := newRig(t, boiler)
	r.readEach(90, 91, 95, 90, 80)
	alerts := r.expect("firing 1s-1s 91×1", "resolved 1s-3s 90×1")
	equal(t, "episode", alerts[1].Alarm, alerts[0].Alarm)
	equal(t, "ids are equal", alerts[1].ID == alerts[0].ID, false)
}

func TestMarginsAndDelaysStopFlapping(t *testing.T) {
	r := newRig(t, with(boiler, "below: 10, clear_margin: 2"))
	r.readEach(91, 89, 91, 88, 9, 11, 12)
	r.expect("firing 0s-0s 91×1", "resolved 0s-3s 88×1", "firing 4s-4s 9×1", "resolved 4s-6s 12×1")

	r = newRig(t, with(boiler, "for: 2s, clear_for: 1s"))
	r.readEach(91, 91, 80, 91, 92, 93, 80, 91, 80, 81)
	r.expect("firing 3s-5s 93×1", "resolved 3s-9s 81×1")
}

func TestWindowsHonourForAndRepeat(t *testing.T) {
	r := newRig(t, `{id: r, key: id, window: 1s, out_of_order: 0s, value: max(t), above: 90, for: 2s, repeat: 3s, clear_margin: 5}`)
	r.readEach(91, 0, 91, 92, 93, 94, 95, 88, 85, 0)
	r.expect("firing 3s-4s 92×1", "firing 6s-7s 95×1", "resolved 8s-9s 85×1")
}

func TestMissingDataClearsNothing(t *testing.T) {
	r := newRig(t, boiler)
	r.read(0, 91)
	r.send(fields{"id": "s", "t": nil})
	r.wait(30 * 24 * hour)
	r.expect("firing 0s-0s 91×1")
}

func TestRemindersRepeatUntilAcknowledged(t *testing.T) {
	r := newRig(t, with(boiler, "repeat: 10m"))
	r.read(0, 91)
	r.wait(15 * minute)
	r.restart()
	r.wait(5 * minute)
	alerts := r.expect("firing 0s-0s 91×1", "firing 0s-0s 91×1", "firing 0s-0s 91×1")
	r.act(engine.Action{Kind: engine.Acknowledge, Alarm: alerts[0].Alarm, By: "admin", Note: "on my way"})
	r.restart()
	r.wait(hour)
	equal(t, "note", r.expect("acknowledged 0s-0s 91×1")[0].Note, "on my way")
}

func TestAShelvedAlarmAlertsAgainWhenTheTimeIsUp(t *testing.T) {
	for _, step := range []time.Duration{0, -24 * hour} {
		r := newRig(t, boiler)
		r.read(0, 91)
		r.act(engine.Action{Kind: engine.Shelve, Rule: "r", Key: "s", Until: t0.Add(hour)})
		r.step(step)
		r.wait(59 * minute)
		r.restart()
		r.expect("firing 0s-0s 91×1", "shelved 0s-0s 91×1")
		r.wait(minute)
		r.expect("firing 0s-0s 91×1")
	}
}

func TestAnEpisodeWhollyOnTheShelfIsNeverSent(t *testing.T) {
	r := newRig(t, boiler)
	r.read(0, 20)
	r.act(engine.Action{Kind: engine.Shelve, Rule: "r", Key: "s", Until: t0.Add(hour)})
	r.readEach(91, 20, 92)
	r.expect("shelved 0s-0s 0×0")
	r.expectAsides(report.Suppressed, report.Suppressed)
	r.act(engine.Action{Kind: engine.Unshelve, Rule: "r", Key: "s"})
	r.expect("unshelved 2s-2s 92×1", "firing 2s-2s 92×1")
}

func TestActionsThatCannotBeDoneAreRefused(t *testing.T) {
	r := newRig(t, boiler)
	r.read(0, 20)
	for action, want := range map[engine.Action]error{
		{Kind: engine.Forget, Rule: "r", Key: "x"}:            engine.ErrNotFound,
		{Kind: engine.Acknowledge, Alarm: "0"}:                engine.ErrNotFound,
		{Kind: engine.Acknowledge, Rule: "r", Key: "s"}:       engine.ErrBadAction,
		{Kind: engine.Unshelve, Rule: "r", Key: "s"}:          engine.ErrBadAction,
		{Kind: engine.Shelve, Rule: "r", Key: "s", Until: t0}: engine.ErrBadAction,
	} {
		if err := r.Act(action); !errors.Is(err, want) {
			t.Errorf("%+v: %v, want %v", action, err, want)
		}
	}
	r.expect()
}

func TestAnAlarmResolvesWhenItsRuleGoes(t *testing.T) {
	for next, reason := range map[string]string{
		"":                             "the rule was deleted",
		with(boiler, "enabled: false"): "the rule was disabled",
		with(boiler, "where: t > 0"):   "the rule was changed",
		with(boiler, "overrides: {s: {enabled: false}}"): "the rule was disabled",
	} {
		for _, whileStopped := range []bool{false, true} {
			r := newRig(t, boiler)
			r.read(0, 91)
			if r.Save(r.disk); whileStopped {
				r.set = compile(t, next)
				r.start()
			} else {
				r.edit(next)
			}
			r.restart()
			equal(t, "reason", r.expect("firing 0s-0s 91×1", "resolved 0s-0s 91×1")[1].Reason, reason)
		}
	}
}

func TestAnAlarmSurvivesANewLimitAndSeverity(t *testing.T) {
	r := newRig(t, boiler)
	r.read(0, 91)
	r.edit(`{id: r, key: id, value: t, above: 95, severity: critical, name: Boiler}`)
	r.read(sec, 96)
	r.read(2*sec, 94)
	r.expect("firing 0s-0s 91×1", "resolved 0s-2s 94×1")
}

func TestSilenceIsRaisedOnceAndResolvedByTheNextReading(t *testing.T) {
	r := newRig(t, offline)
	r.read(0, 1)
	r.wait(9 * minute)
	r.restart()
	r.expect()
	r.wait(hour)
	equal(t, "message", r.expect("firing 0s-10m0s 0×0")[0].Message, "s: no reading for 10m")
	r.read(2*hour, 1)
	r.expect("resolved 0s-2h0m0s 0×0")
}

func TestAReadingAtTheMomentOfSilenceLeavesNoAlarmStuck(t *testing.T) {
	r := newRig(t, offline)
	r.read(0, 1)
	r.wait(10*minute + 1)
	r.read(10*minute, 1)
	r.expect("firing 0s-10m0s 0×0", "resolved 0s-10m0s 0×0")
}

func TestOneFieldCanFallSilentWhileItsDeviceTalks(t *testing.T) {
	r := newRig(t, with(offline, "value: t"))
	r.read(0, 1)
	for range 11 {
		r.wait(minute)
		r.send(fields{"id": "s", "humidity": 40})
	}
	r.expect("firing 0s-10m0s 0×0")
}

func TestAnExpectedDeviceIsMissedWithoutEverBeingHeard(t *testing.T) {
	r := newRig(t, with(offline, "expect: [dead]"))
	r.wait(6 * minute)
	r.restart()
	r.wait(6 * minute)
	equal(t, "key", r.expect("firing 0s-10m0s 0×0")[0].Key["id"], "dead")
	r.edit(offline)
	r.expect("resolved 0s-10m0s 0×0")
}

func TestDevicesBehindADeadInputDoNotAlarm(t *testing.T) {
	r := newRig(t, with(offline, "expect: [never-heard]"))
	r.read(0, 1)
	r.SetFlowing(r.input, false)
	r.wait(hour)
	r.Trouble("input_down", "test", "test is down")
	r.restart()
	r.Trouble("input_down", "test", "test is down")
	r.Recover("input_down", func(string) bool { return true })
	alerts := r.expect("firing 1h0m0s-1h0m0s 0×0", "resolved 1h0m0s-1h0m0s 0×0")
	equal(t, "alert", alerts[0].Rule+": "+alerts[0].Message, "weir: test is down")
}

func TestADeviceThatDiedWhileItsRuleWasDisabledIsMissed(t *testing.T) {
	r := newRig(t, offline)
	r.read(0, 1)
	r.edit(with(offline, "enabled: false"))
	r.wait(hour)
	r.restart()
	r.edit(offline)
	r.wait(9 * minute)
	r.expect()
	r.wait(2 * minute)
	r.expect("firing 0s-10m0s 0×0")
}

func TestAForgottenDeviceResolvesAndStaysQuiet(t *testing.T) {
	r := newRig(t, offline)
	r.read(0, 1)
	r.wait(hour)
	r.act(engine.Action{Kind: engine.Forget, Rule: "r", Key: "s"})
	r.restart()
	r.wait(hour)
	r.expect("firing 0s-10m0s 0×0", "forgotten 0s-10m0s 0×0", "resolved 0s-10m0s 0×0")
}

func TestReplayMeasuresSilenceByTheNewestTimestamp(t *testing.T) {
	r := newRig(t, offline, replaying)
	r.read(0, 1)
	r.read(10*minute, 1)
	r.read(21*minute, 1)
	r.Finish()
	r.expect("firing 10m0s-20m0s 0×0", "resolved 10m0s-21m0s 0×0")
}

func TestIdleKeysAreForgottenAfterAWeek(t *testing.T) {
	r := newRig(t, overheat)
	r.read(0, 20)
	r.send(fields{"id": "hot", "t": 99})
	r.wait(7*24*hour - sec)
	equal(t, "keys", r.Rules()[0].Keys, 2)
	r.wait(sec)
	r.restart()
	keys, total := r.Keys("r", engine.KeyQuery{Limit: 10})
	equal(t, "keys", total, 1)
	equal(t, "the key left", keys[0].Key, "hot")
}

func TestAFloodOfKeysEvictsNoRealSensorAndNoOtherRule(t *testing.T) {
	for _, limits := range []engine.Limits{{Keys: 100}, {State: 20_000}} {
		r := newRig(t, counting+"\n"+`{id: other, key: site, value: t, above: 90}`, func(o *engine.Options) { o.Limits = limits })
		r.send(fields{"site": "a", "t": 0})
		r.read(0, 1)
		for i := range 5000 {
			if i%1000 == 0 {
				r.read(0, 1)
				r.restart()
			}
			r.send(fields{"id": fmt.Sprint("junk", i), "t": 1})
		}
		sensor, _ := r.Key("r", "s")
		equal(t, "the sensor's count", sensor.Windows[0].Count, 6)
		_, known := r.Key("other", "a")
		equal(t, "the other rule's key is known", known, true)
		if r.restart(); len(r.disk) > 110 {
			t.Errorf("%+v: %d records are stored", limits, len(r.disk))
		}
	}
}
