package payload

import (
	"fmt"
	"testing"
)

func TestAFieldThatNoReadingCarriesIsAProblem(t *testing.T) {
	r := newRig(t, "from: t, value: temperature")
	r.expectProblems()
	for range 2 * sampleBurst {
		r.expect("t", `{"temprature":1,"a":{"b c":[2]}}`, "r0 temperature=null")
	}
	r.SetPrograms(r.programs)
	r.expectProblems("the fields seen are temprature, a.`b c`[0] did you mean temprature?")
	r.expect("t", `{"temperature":1}`, "r0 temperature=1") // long past the ration of samples
	r.expectProblems()
}

func TestAnEachThatNoMessageHasIsAProblem(t *testing.T) {
	r := newRig(t, "each: rows, value: v")
	r.expect("t", `{"row":[{"v":1}]}`, "no_value")
	r.expectProblems("the field rows")
}

func TestTopicsThatNoRuleReadsAreSampled(t *testing.T) {
	r := newRig(t)
	r.expect("b", "ON", "no_rule")
	r.expect("a", `[{"v":1.5}]`, "no_rule")
	topics := r.Seen().Topics
	if got, want := fmt.Sprint(topics[0].Topic, topics[0].Fields, topics[1].Fields), "a[{v 1.5}] [{value ON}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
