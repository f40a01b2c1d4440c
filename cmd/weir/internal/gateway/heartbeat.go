package gateway

import (
	"encoding/json"
	"time"

	"weir/engine"
	"weir/engine/report"
	"weir/store/rules"
)

const (
	heartbeatInterval = time.Minute
	// heartbeatEntries bounds each list, so that the message stays small on a bad day too.
	heartbeatEntries = 100
)

// heartbeat lets head office tell a dead gateway, a stale rule set and a forgotten tweak.
type heartbeat struct {
	Gateway      string             `json:"gateway"`
	At           time.Time          `json:"at"`
	Version      string             `json:"version"`
	Uptime       int64              `json:"uptime_seconds"`
	Messages     int64              `json:"messages"`
	Rules        int                `json:"rules"`
	RulesHash    string             `json:"rules_hash"`
	Tweaks       []rules.Setting    `json:"tweaks"`
	TweakCount   int                `json:"tweak_count"`
	Alarms       []engine.AlarmView `json:"alarms"`
	AlarmCount   int                `json:"alarm_count"`
	Problems     []report.Problem   `json:"problems"`
	ProblemCount int                `json:"problem_count"`
}

// beat sends the heartbeat if it is due. It belongs to the loop.
func (g *Gateway) beat() {
	l := g.loop
	// The first waits a moment, so that it tells of inputs that have had time to connect.
	if l.now.uptime < max(g.heartbeatAt, choreInterval) || !g.forwarder.WantsHeartbeat() {
		return
	}
	g.heartbeatAt = l.now.uptime + heartbeatInterval
	s := g.status()
	alarms, _ := l.engine.Alarms(heartbeatEntries)
	body, err := json.Marshal(heartbeat{
		Gateway: s.Gateway, At: s.Time, Version: s.Version, Uptime: int64(s.Uptime), Messages: s.Messages,
		Rules: s.Rules, RulesHash: l.rules.Set.Hash(),
		Tweaks: head(l.rules.Tweaks), TweakCount: len(l.rules.Tweaks),
		Alarms: head(alarms), AlarmCount: s.Alarms,
		Problems: head(s.Problems), ProblemCount: len(s.Problems),
	})
	if err != nil {
		l.log.Error("the heartbeat could not be made", "error", err)
		return
	}
	g.forwarder.Heartbeat(body)
}

// head is the first entries of a list, and never null in JSON.
func head[T any](list []T) []T {
	return append([]T{}, list[:min(len(list), heartbeatEntries)]...)
}
