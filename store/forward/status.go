package forward

import (
	"fmt"
	"time"

	"weir/engine/report"
	"weir/store/state"
)

// behindAfter is how long an alert may wait for an output that shows no fault before that is a problem.
const behindAfter = time.Minute

// Status is an output's condition now. Counts run from the start of this process.
type Status struct {
	Name string `json:"name"`
	Kind string `json:"kind"` // kafka, mqtt, webhook or stdout
	// Up says that the last attempt to connect, or to deliver alerts, went well. If it failed, Error says why.
	Up    bool   `json:"up"`
	Error string `json:"error,omitempty"`
	// Backlog counts the alerts that the output has yet to get past, those that its filter will skip included.
	Backlog        int64 `json:"backlog"`
	LateBacklog    int64 `json:"late_backlog"`
	ResultsBacklog int64 `json:"results_backlog"`
	// OldestSeconds is the age of the oldest unsent alert.
	OldestSeconds float64 `json:"oldest_unsent_seconds"`
	// Sent counts alerts; Parked counts records of any kind.
	Sent   int64 `json:"sent"`
	Parked int64 `json:"parked"`
}

// Status returns each output's condition, in the order of the configuration.
func (f *Forwarder) Status() []Status {
	all := make([]Status, len(f.outputs))
	for i, o := range f.outputs {
		alerts := o.lanes[0]
		up, problem := alerts.condition()
		s := Status{Name: o.name, Kind: o.kind, Up: up, OldestSeconds: alerts.age().Round(time.Millisecond).Seconds(), Sent: alerts.sent.Load()}
		if problem != nil {
			s.Error = problem.Message
		}
		backlogs := map[state.Kind]*int64{state.Alert: &s.Backlog, state.Late: &s.LateBacklog, state.Result: &s.ResultsBacklog}
		for _, l := range o.lanes {
			*backlogs[l.reader.Kind] = l.reader.Backlog()
			s.Parked += l.parked.Load()
		}
		all[i] = s
	}
	return all
}

// Problems says which outputs are failing or behind.
func (f *Forwarder) Problems() []report.Problem {
	var problems []report.Problem
	for _, o := range f.outputs {
		problems = append(problems, o.problems()...)
	}
	return problems
}

func (o *output) problems() []report.Problem {
	alerts := o.lanes[0]
	if _, problem := alerts.condition(); problem != nil {
		// The other topics most likely fail for the same reason.
		if age := alerts.age(); age > 0 {
			problem.Message += "; " + waiting(alerts.reader.Backlog(), age)
		}
		return []report.Problem{*problem}
	}
	var problems []report.Problem
	if age := alerts.age(); age > behindAfter {
		problems = append(problems, report.Problem{
			Code: "output_behind", Subject: o.name, Message: waiting(alerts.reader.Backlog(), age),
			Remedy: "if this does not shrink, the link or the receiver is too slow for the rate of alerts",
		})
	}
	for _, l := range o.lanes[1:] {
		if _, problem := l.condition(); problem != nil {
			problems = append(problems, *problem)
		}
	}
	if o.pulse != nil {
		if _, problem := o.pulse.condition(); problem != nil {
			problems = append(problems, *problem)
		}
	}
	return problems
}

func waiting(alerts int64, age time.Duration) string {
	return fmt.Sprintf("alerts waiting: %d, the oldest for %s", alerts, age.Round(time.Second))
}
