package config

import (
	"time"

	"weir/engine"
	"weir/engine/pattern"
	"weir/engine/rule"
	"weir/engine/strict"
)

// Limits is the limits section. A zero takes the default of the package that applies it.
type Limits struct {
	Payload         strict.Size   `yaml:"payload"`
	Depth           int           `yaml:"depth"`
	Expression      strict.Size   `yaml:"expression"`
	Rules           int           `yaml:"rules"`
	Keys            int           `yaml:"keys"`
	State           strict.Size   `yaml:"state"`
	Idle            time.Duration `yaml:"idle"`
	Outbox          strict.Size   `yaml:"outbox"`
	PatternAttempts int           `yaml:"pattern_attempts"`
	PatternReadings int           `yaml:"pattern_readings"`
}

// Engine returns the limits on the engine's memory.
func (l Limits) Engine() engine.Limits {
	return engine.Limits{
		Keys: l.Keys, State: int64(l.State), Idle: l.Idle,
		Pattern: pattern.Limits{Attempts: l.PatternAttempts, Readings: l.PatternReadings},
	}
}

// Rule returns the limits on what may be submitted as rules.
func (l Limits) Rule() rule.Limits { return rule.Limits{Expression: int(l.Expression), Rules: l.Rules} }
