package engine_test

import (
	"testing"

	"weir/engine"
)

func TestADeadDeviceStaysMissedWhenItsRuleChanges(t *testing.T) {
	for _, change := range []string{"where: t > 0", "value: t", "from: elsewhere"} {
		for _, whileStopped := range []bool{false, true} {
			r := newRig(t, offline)
			r.read(0, 1)
			r.wait(hour)
			if r.Save(r.disk); whileStopped {
				r.set = compile(t, with(offline, change))
				r.start()
			} else {
				r.edit(with(offline, change))
			}
			r.restart()
			r.wait(0)
			r.read(hour, 1)
			alerts := r.expect("firing 0s-10m0s 0×0", "resolved 0s-10m0s 0×0", "firing 0s-10m0s 0×0", "resolved 0s-1h0m0s 0×0")
			equal(t, "reason", alerts[1].Reason, "the rule was changed")
		}
	}
}

func TestADeviceThatDiesJustBeforeAnEditIsMissedOnTime(t *testing.T) {
	r := newRig(t, with(offline, "expect: [never-heard]"))
	r.read(0, 1)
	r.wait(9 * minute)
	r.edit(with(offline, "expect: [never-heard], where: t > 0"))
	r.wait(minute)
	r.expect()
	r.wait(sec)
	r.expect("firing 0s-10m0s 0×0", "firing 0s-10m0s 0×0")
}

func TestADeviceThatAnEditLeavesOutIsNotMissed(t *testing.T) {
	for rule, talks := range map[string]bool{
		with(offline, "where: t > 5"):         true,
		with(offline, "value: humidity"):      true,
		with(offline, `where: "id != 's'"`):   false,
		with(offline, "from: elsewhere"):      false,
		`{id: r, key: site, silent_for: 10m}`: false,
	} {
		r := newRig(t, offline)
		r.read(0, 1)
		r.edit(rule)
		if r.restart(); talks {
			r.read(sec, 1)
		}
		r.wait(hour)
		equal(t, "alerts under "+rule, len(r.alerts), 0)
	}
}

func TestADeviceThatTheNewRuleHasHeardIsItsOwn(t *testing.T) {
	r := newRig(t, offline)
	r.read(0, 1)
	r.edit(with(offline, "where: t > 5"))
	r.read(0, 6)
	r.read(sec, 1)
	r.wait(hour)
	r.expect("firing 0s-10m0s 0×0")
}

func TestAProbeThatDiesJustBeforeAnEditIsMissedWhileItsDeviceTalks(t *testing.T) {
	r := newRig(t, with(offline, "value: t"))
	r.read(0, 1)
	r.edit(with(offline, "value: t, where: not exists(test)"))
	r.send(fields{"id": "s", "humidity": 40})
	r.wait(hour)
	r.expect("firing 0s-10m0s 0×0")
}

func TestAShelfOutlivesAChangeOfItsRule(t *testing.T) {
	for _, rule := range []string{boiler, offline, counting, `{id: r, key: id, within: 1m, pattern: [{name: A}]}`} {
		r := newRig(t, rule)
		r.read(0, 91)
		r.act(engine.Action{Kind: engine.Shelve, Rule: "r", Key: "s", Until: t0.Add(hour)})
		r.edit(with(rule, "where: t > 0"))
		r.restart()
		r.wait(minute)
		r.alerts = nil
		r.read(minute, 91)
		r.wait(30 * minute)
		r.expect()
		r.wait(30 * minute)
		r.read(61*minute, 91)
		r.wait(20 * sec)
		equal(t, "the first alert after the shelf of "+rule, r.alerts[0].Status, "firing")
	}
}
