package gateway

import (
	"fmt"
	"slices"
	"time"

	"weir/engine/report"
	"weir/engine/rule"
)

const (
	// What was set aside or lost counts as a problem until it has not happened for this long.
	asideMemory = 10 * time.Minute
	lossMemory  = time.Hour
	// lasting is how many of a kind make a problem; fewer are only counted.
	lasting = 3
	// No release of weir is older than this, so a clock that says so has not been set.
	earliestYear = 2026
)

// problems lists what the loop itself knows to be wrong.
func (l *loop) problems() []report.Problem {
	problems := slices.Concat(l.inputProblems(), l.rules.Problems, l.unfed, l.decoder.Problems())
	for _, lost := range l.losses {
		if l.now.uptime-lost.at < lossMemory {
			problems = append(problems, report.Problem{
				Code: readingsLost, Subject: lost.input, Message: lost.detail,
				Remedy: "let the broker keep sessions, or Kafka keep records, for longer than the longest outage",
			})
		}
	}
	for _, c := range l.asides.Counts() {
		if p, ok := asideProblem(c); ok && l.now.wall.Sub(c.Last) < asideMemory {
			problems = append(problems, p)
		}
	}
	if l.now.wall.Year() < earliestYear {
		problems = append(problems, report.Problem{
			Code: "clock_unset", Message: "the gateway's clock has not been set: it says " + l.now.wall.UTC().Format(time.DateOnly),
			Remedy: "give the gateway a time server, so that alerts and certificates have the right date; rules run meanwhile",
		})
	}
	return problems
}

func (l *loop) inputProblems() (problems []report.Problem) {
	for _, s := range l.sources {
		for _, p := range s.Status().Problems {
			if p.Code == inputDown {
				p.Message = fmt.Sprintf("no readings arrive from input %s: %s", p.Subject, p.Message)
			}
			problems = append(problems, p)
		}
	}
	return problems
}

func (l *loop) ruleProblems() (problems []report.Problem) {
	var topics []string
	for _, s := range l.sources {
		topics = append(topics, s.Status().Topics...)
	}
	for _, p := range l.rules.Set.Programs {
		if topic, unfed := unfedTopic(p, topics); unfed && p.Settings.Enabled {
			problems = append(problems, report.Problem{
				Code: "rule_unfed", Subject: p.ID, Message: fmt.Sprintf("no input feeds rule %s: none takes %s", p.ID, topic),
				Remedy: "add the topic to an input in the configuration, or correct the rule's from",
			})
		}
	}
	return problems
}

// unfedTopic names a topic that the rule, or one of its steps, needs and no input takes.
func unfedTopic(p *rule.Program, topics []string) (string, bool) {
	if len(topics) == 0 {
		return "any topic", true
	}
	if !rule.Feeds(topics, p.From) {
		return p.From[0].Text, true
	}
	for _, step := range p.Steps {
		if !rule.Feeds(topics, step.From) {
			return step.From[0].Text, true
		}
	}
	return "", false
}

// asideProblem puts into words the kinds of setting aside that can hide an alarm.
func asideProblem(c report.Count) (report.Problem, bool) {
	var what, remedy string
	switch c.Reason {
	case report.Late:
		what, remedy = "late readings", "raise the rule's out_of_order or allowed_lateness to cover the delay, or set the device's clock"
	case report.FarAhead:
		what, remedy = "readings stamped far in the future", "set the device's clock, or give the rule time: $arrival"
	case report.NoKey:
		what, remedy = "readings without their key", "correct the rule's key, or narrow its from or where to the readings that have it"
	case report.NotANumber:
		what, remedy = "values that are text and not numbers", "check the sensor, or narrow the rule's where to the readings that have a number"
	case report.BadPayload:
		what, remedy = "messages that could not be read", "check the rule's format, or narrow its from to the topics that carry readings"
	case report.TooLarge:
		what, remedy = "messages past the limit on size or depth", "raise payload or depth under limits in the configuration"
	case report.Evicted:
		what, remedy = "keys or partial matches that gave way to a limit", "narrow the rule's key, where or pattern, or raise limits in the configuration"
	default:
		return report.Problem{}, false
	}
	who := "weir"
	if c.Rule != "" {
		who = "rule " + c.Rule
	}
	message := fmt.Sprintf("%s has set aside %s, %d so far", who, what, c.Count)
	if last := c.Samples[len(c.Samples)-1]; last.Detail != "" {
		message += "; the latest: " + last.Detail
	}
	serious := c.Count >= lasting || c.Reason == report.Evicted || c.Reason == report.TooLarge
	return report.Problem{Code: string(c.Reason), Subject: c.Rule, Message: message, Remedy: remedy}, serious
}
