package engine_test

import (
	"testing"
	"time"
)

const twoInputs = `{id: p, key: id, within: 1m, from: [one, two], pattern: [{name: A, where: t == 1}, {name: B, where: t == 2}]}`

// reconnect restarts with two inputs, which both have yet to catch up.
func (r *rig) reconnect() (one, two uint8) {
	r.restart()
	one, two = r.Input("one", []string{"one"}), r.Input("two", []string{"two"})
	r.SetCatchingUp(one, true)
	r.SetCatchingUp(two, true)
	return one, two
}

// catchUp reads the backlog of an input: a reading every two minutes from at.
func (r *rig) catchUp(input uint8, at time.Duration, t float64) {
	r.input = input
	for i := range time.Duration(3) {
		r.read(at+i*2*minute, t)
		r.wait(sec)
	}
	r.SetCatchingUp(input, false)
	r.SetFlowing(input, true)
}

func TestBacklogsOnTwoInputsMatchAsTheyWouldHaveLive(t *testing.T) {
	for _, firstStepFirst := range []bool{false, true} {
		r := newRig(t, twoInputs)
		r.step(hour)
		one, two := r.reconnect()
		if firstStepFirst {
			r.catchUp(one, 0, 1)
			r.wait(2 * minute)
			r.catchUp(two, 30*sec, 2)
		} else {
			r.catchUp(two, 30*sec, 2)
			one, two = r.reconnect()
			r.SetCatchingUp(two, false)
			r.catchUp(one, 0, 1)
		}
		r.wait(11 * sec)
		r.expect("firing 0s-30s 0×2", "firing 2m0s-2m30s 0×2", "firing 4m0s-4m30s 0×2")
		r.expectAsides()
	}
}

func TestAPatternWaitsOnlyForInputsWhoseTopicsItNames(t *testing.T) {
	for _, from := range []string{"", "from: one,"} {
		r := newRig(t, `{id: p, key: id, within: 1m, `+from+` pattern: [{name: A}]}`)
		one, _ := r.reconnect()
		r.catchUp(one, 0, 1)
		r.wait(11 * sec)
		equal(t, "matches", len(r.alerts), 3)
	}
}
