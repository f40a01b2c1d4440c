package engine_test

import (
	"fmt"
	"testing"
	"time"

	"weir/engine/report"
)

const counting = `{id: r, key: id, window: 1m, out_of_order: 0s, value: count(t), above: 0}`

// live sends a reading every ten seconds for d, from a device whose clock is skew ahead of the gateway's.
func (r *rig) live(d, skew time.Duration) {
	for ; d > 0; d -= 10 * sec {
		r.read(r.wall.Sub(t0)+skew, 1)
		r.wait(10 * sec)
		r.restart()
	}
}

func TestOneWildTimestampCostsNothingElse(t *testing.T) {
	r := newRig(t, counting)
	r.live(30*sec, 0)
	r.read(24*hour, 1)
	r.live(90*sec, 0)
	r.expect("firing 0s-1m0s 6×6", "firing 1m0s-2m0s 6×6")
	r.expectAsides(report.FarAhead)
}

func TestAWildFirstTimestampIsUndoneByTheNext(t *testing.T) {
	r := newRig(t, counting)
	r.read(24*hour, 1)
	r.live(minute, 0)
	r.expect("firing 24h0m0s-24h1m0s 1×1", "firing 0s-1m0s 6×6")
	r.expectAsides()
}

func TestAWildTimestampInAnUploadCostsAtMostTwoWindows(t *testing.T) {
	r := newRig(t, counting)
	r.step(7 * 24 * hour)
	r.read(0, 1)
	r.read(24*hour, 1)
	for at := 10 * sec; at <= 3*minute; at += 10 * sec {
		r.read(at, 1)
	}
	r.expect("firing 0s-1m0s 1×1", "firing 24h0m0s-24h1m0s 1×1", "firing 1m0s-2m0s 5×5", "firing 2m0s-3m0s 6×6")
}

func TestAHeldReadingThatNothingFollowsStillFires(t *testing.T) {
	r := newRig(t, counting)
	r.read(0, 1)
	r.read(24*hour, 1)
	r.restart()
	r.wait(minute)
	r.expect("firing 0s-1m0s 1×1", "firing 24h0m0s-24h1m0s 1×1")
	r.live(minute, 0)
	r.expect("firing 1m0s-2m0s 6×6")
}

func TestADeviceSteppedForwardLosesNoReading(t *testing.T) {
	r := newRig(t, counting)
	r.live(minute, 0)
	r.live(2*minute, hour)
	r.expect("firing 0s-1m0s 6×6", "firing 1h1m0s-1h2m0s 6×6", "firing 1h2m0s-1h3m0s 6×6")
	r.expectAsides()
}

// This is also the repeated autumn hour of a device that sends local time as if it were UTC.
func TestADeviceSteppedBackRecoversWithinAWindow(t *testing.T) {
	r := newRig(t, counting)
	r.live(minute, hour)
	r.live(2*minute, 0)
	r.expect("firing 1h0m0s-1h1m0s 6×6", "firing 1m0s-2m0s 4×4", "firing 2m0s-3m0s 6×6")
	r.expectAsides(report.Late, report.Late)
}

func TestAnUploadOfOldReadingsDoesNotResetTheClock(t *testing.T) {
	r := newRig(t, counting)
	r.live(30*sec, 0)
	for at := -hour; at < -hour+5*minute; at += 10 * sec {
		r.read(at, 1)
		r.wait(10 * time.Millisecond)
	}
	equal(t, "late readings", len(r.asides), 30)
	r.live(30*sec, 0)
	r.expect("firing 0s-1m0s 6×6")
}

func TestAKeyHoursOffDisturbsNoOther(t *testing.T) {
	r := newRig(t, counting)
	for at := time.Duration(0); at <= minute; at += 10 * sec {
		r.send(fields{"id": "fast", "t": 1, "timestamp": t0.Add(at + 8*hour).UnixMilli()})
		r.read(at, 1)
	}
	r.expect("firing 8h0m0s-8h1m0s 6×6", "firing 0s-1m0s 6×6")
}

func TestEachKeysSkewIsShown(t *testing.T) {
	r := newRig(t, counting)
	r.send(fields{"id": "local", "t": 1, "timestamp": r.wall.Add(-2 * hour).UnixMilli()})
	r.send(fields{"id": "utc", "t": 1, "timestamp": r.wall.UnixMilli()})
	for name, skew := range map[string]float64{"local": -7200, "utc": 0} {
		key, _ := r.Key("r", name)
		equal(t, name+"'s skew", key.Skew, skew)
	}
}

func TestAStepOfTheGatewaysClockSplitsNoStampedWindow(t *testing.T) {
	for _, step := range []time.Duration{hour, -hour, time.Unix(60, 0).Sub(t0)} {
		for _, reboot := range []bool{false, true} {
			r := newRig(t, counting)
			for i := range 12 {
				if i == 3 && reboot && step < 0 {
					r.Save(r.disk)
					r.wall = r.wall.Add(step)
					r.start()
				} else if i == 3 {
					r.step(step)
				} else if i == 8 {
					r.step(-step)
				}
				r.send(fields{"id": "s", "t": 1})
				r.wait(10 * sec)
			}
			equal(t, "windows", len(r.alerts), 2)
			equal(t, "first count", r.alerts[0].Count, 6)
			equal(t, "first end", r.alerts[0].End.Sub(t0), minute+step)
			equal(t, "second", r.alerts[1].brief(), "firing 1m0s-2m0s 6×6")
			r.expectAsides()
		}
	}
}

func TestAReadingWithNoTimeIsNotLateWhenTheGatewayIsIn1970(t *testing.T) {
	r := newRig(t, counting)
	r.step(time.Unix(60, 0).Sub(t0))
	r.read(0, 1)
	r.wait(10 * sec)
	r.send(fields{"id": "s", "t": 1})
	r.read(minute, 1)
	r.expect("firing 0s-1m0s 2×2")
}

func TestAnHourDownFiresNothingEarly(t *testing.T) {
	r := newRig(t, counting+"\n{id: q, key: id, silent_for: 10m}")
	r.live(30*sec, 0)
	r.Save(r.disk)
	r.wall = r.wall.Add(hour)
	r.start()
	r.wait(sec)
	r.expect()
	for at := 30 * sec; at <= minute; at += 10 * sec {
		r.read(at, 1)
	}
	r.expect("firing 0s-1m0s 6×6")
}

func TestAPatternsKeyRecoversFromAWildTimestamp(t *testing.T) {
	r := newRig(t, `{id: p, key: id, within: 1m, pattern: [{name: A, where: t == 1}, {name: B, where: t == 2}]}`)
	r.read(0, 1)
	r.read(24*hour, 0)
	r.restart()
	r.read(sec, 2)
	r.wait(9 * sec)
	r.expect()
	r.wait(2 * sec)
	r.expect("firing 0s-1s 0×2")
	r.expectAsides(report.FarAhead)
}

// jitter puts every other reading 8 s back, which the default out_of_order allows.
func jitter(i int) time.Duration { return time.Duration(-8*(i%2)) * sec }

// counts are the readings in each alert so far, by the start of its window.
func (r *rig) counts() map[time.Duration]int {
	counts := map[time.Duration]int{}
	for _, a := range r.alerts {
		counts[a.Start.Sub(t0)] = a.Count
	}
	return counts
}

const countingLoosely = `{id: r, key: id, window: 1m, value: count(t), above: 0}`

func TestADeviceThatSendsOutOfOrderRecoversFromAStepBack(t *testing.T) {
	r := newRig(t, countingLoosely)
	r.live(minute, hour)
	for i := range 200 {
		r.read(r.wall.Sub(t0)+jitter(i), 1)
		r.wait(sec)
	}
	equal(t, "readings in the second window after the step", r.counts()[2*minute], 60)
}

func TestAnUploadThatIsOutOfOrderRecoversFromAWildTimestamp(t *testing.T) {
	r := newRig(t, countingLoosely)
	r.step(7 * 24 * hour)
	for i := range 260 {
		if r.read(time.Duration(i)*sec+jitter(i), 1); i == 30 {
			r.read(24*hour, 1)
		}
	}
	equal(t, "readings in the third window", r.counts()[2*minute], 60)
}

func TestAnUploadRecoversFromAReadingWithNoTime(t *testing.T) {
	r := newRig(t, counting)
	r.step(7 * 24 * hour)
	for at := time.Duration(0); at <= 3*minute; at += 10 * sec {
		if r.read(at, 1); at == 20*sec {
			r.send(fields{"id": "s", "t": 1})
		}
	}
	r.expect("firing 0s-1m0s 3×3", "firing 168h0m0s-168h1m0s 1×1", "firing 1m0s-2m0s 3×3", "firing 2m0s-3m0s 6×6")
}

func TestADeviceSteppedBackRecoversWhateverCameFirst(t *testing.T) {
	for name, first := range map[string]func(*rig){
		"a clock that restarted": func(r *rig) { r.read(-20*365*24*hour, 1) },
		"an upload": func(r *rig) {
			for at := -hour; at < 0; at += minute {
				r.read(at, 1)
			}
		},
		"a step of the gateway's clock": func(r *rig) {
			r.step(24 * hour)
			r.read(50*sec, 1)
			r.step(-24 * hour)
		},
	} {
		r := newRig(t, counting)
		r.live(minute, hour)
		first(r)
		r.live(2*minute, 0)
		equal(t, "after "+name+", readings in the second window", r.counts()[2*minute], 6)
	}
}

func TestAWildRecordTimeDoesNotStopWindowsOnArrival(t *testing.T) {
	for _, wrong := range []time.Duration{24 * hour, -24 * hour} {
		r := newRig(t, `{id: r, key: id, time: $arrival, window: 1m, value: count(t), above: 0}`)
		for i := range 19 {
			r.recorded = r.wall
			if wrong > 0 && i == 3 || wrong < 0 && i >= 3 {
				r.recorded = r.wall.Add(wrong)
			}
			r.send(fields{"id": "s", "t": 1})
			r.wait(10 * sec)
		}
		equal(t, "readings in the second window", r.counts()[minute], 6)
		equal(t, "readings in the third window", r.counts()[2*minute], 6)
		r.expectAsides()
	}
}

func TestAStepOfTheGatewaysClockShortensNoDelay(t *testing.T) {
	for _, c := range []struct {
		rule  string
		after time.Duration
	}{
		{`{id: r, key: id, value: t, above: 0, for: 3m}`, 3 * minute},
		{with(counting, "for: 3m, repeat: 1h"), 3 * minute},
		{with(counting, "repeat: 1h"), minute},
		{`{id: r, key: id, time: $arrival, within: 1m, pattern: [{name: A}], repeat: 1h}`, 0},
	} {
		for _, step := range []time.Duration{24 * hour, -24 * hour} {
			r := newRig(t, c.rule)
			for at := time.Duration(0); at < 10*minute; at += 10 * sec {
				if at == 90*sec {
					r.step(step)
				}
				r.send(fields{"id": "s", "t": 1})
				equal(t, fmt.Sprint(c.rule, " has alerted at ", at), len(r.alerts) > 0, at >= c.after)
				r.wait(10 * sec)
				r.restart()
			}
			equal(t, "alerts of "+c.rule, len(r.alerts), 1)
		}
	}
}
