package engine

import (
	"math"

	"weir/engine/alarm"
	"weir/engine/expr"
	"weir/engine/rule"
)

// OwnRule is the rule id of the alerts that weir raises about itself. Their key is a problem and its subject.
const OwnRule = "weir"

const (
	ownJob    = 0
	ownDetail = "detail"
)

func ownProgram() *rule.Program {
	return &rule.Program{
		ID: OwnRule, Severity: "critical", Kind: rule.Reading,
		Key: []int{0, 1}, KeyNames: []string{"problem", "subject"},
		Message:  []rule.Part{{Hole: ownDetail}},
		Settings: &rule.Settings{Above: math.Inf(1), Below: math.Inf(-1), Enabled: true},
	}
}

func (e *Engine) ownKey(problem, subject string) string {
	name, _ := e.own.program.AppendKey(nil, []expr.Value{
		{Kind: expr.Text, Text: []byte(problem)}, {Kind: expr.Text, Text: []byte(subject)},
	})
	return string(name)
}

// Trouble raises an alarm about the gateway itself, unless it is active already.
func (e *Engine) Trouble(problem, subject, detail string) {
	j, name := e.own, e.ownKey(problem, subject)
	if _, active := j.names.Find(name); active {
		return
	}
	id := e.addKey(j, name)
	j.extra(id).notes = map[string]string{ownDetail: detail}
	e.raise(j, id, j.program.Settings, e.instant())
	e.recount(j)
}

// Recover resolves the alarms that Trouble raised for problem and whose subject is well again.
func (e *Engine) Recover(problem string, well func(subject string) bool) {
	j := e.own
	for id := range j.all {
		if key := j.program.SplitKey(j.name(id)); key[0] == problem && well(key[1]) {
			e.removeKey(j, id, key[1]+" has recovered")
		}
	}
}

// Notice sends one alert about something that happened to the gateway and cannot be undone.
func (e *Engine) Notice(problem, subject, detail string) {
	p := e.own.program
	alert := e.blank(p, e.ownKey(problem, subject), alarm.Firing, e.instant())
	alert.Word(p.Settings, map[string]string{ownDetail: detail})
	e.sink.Alert(alert)
}
