package config

import (
	"errors"
	"fmt"
	"math"
	"time"

	"weir/engine"
	"weir/engine/expr"
	"weir/engine/pattern"
	"weir/engine/rule"
	"weir/engine/strict"
	"weir/ingest"
	"weir/ingest/payload"
	"weir/store/state"
)

// Limits is the limits section.
type Limits struct {
	Payload    strict.Size   `yaml:"payload"`
	Depth      int           `yaml:"depth"`
	Expression strict.Size   `yaml:"expression"`
	Rules      int           `yaml:"rules"`
	Keys       int           `yaml:"keys"`
	State      strict.Size   `yaml:"state"`
	Idle       time.Duration `yaml:"idle"`
	Outbox     strict.Size   `yaml:"outbox"`

	// PatternAttempts is zero unless set, as its default depends on the rule.
	PatternAttempts int         `yaml:"pattern_attempts"`
	PatternReadings int         `yaml:"pattern_readings"`
	PatternBytes    strict.Size `yaml:"pattern_bytes"`
}

func defaultLimits() Limits {
	return Limits{
		Payload: ingest.DefaultMaxPayload, Depth: payload.DefaultMaxDepth,
		Expression: rule.DefaultExpression, Rules: rule.DefaultRules,
		Keys: engine.DefaultKeys, State: engine.DefaultState, Idle: engine.DefaultIdle,
		Outbox:          state.DefaultOutboxBytes,
		PatternReadings: pattern.DefaultReadings, PatternBytes: pattern.DefaultBytes,
	}
}

// Validate refuses limits that nothing could work within, which is most often a size with no unit.
// Those that become an int stay within 32 bits.
func (l Limits) Validate() error {
	const kib, mib, tib = 1 << 10, 1 << 20, 1 << 40
	return errors.Join(
		between("payload", l.Payload, 64, 256*mib),
		between("depth", l.Depth, 1, payload.GreatestDepth),
		between("expression", l.Expression, 16, expr.MaxSource),
		between("rules", l.Rules, 1, math.MaxInt32),
		between("keys", l.Keys, 1, math.MaxInt32),
		between("state", l.State, 4*kib, tib),
		between("idle", rule.Duration(l.Idle), rule.Duration(time.Second), rule.Duration(strict.MaxDuration)),
		between("outbox", l.Outbox, 4*kib, tib),
		between("pattern_attempts", l.PatternAttempts, 0, math.MaxInt32),
		between("pattern_readings", l.PatternReadings, 1, math.MaxInt32),
		between("pattern_bytes", l.PatternBytes, 4*kib, 1024*mib),
	)
}

func between[T ~int | ~int64](name string, value, least, most T) error {
	if value >= least && value <= most {
		return nil
	}
	return strict.At(strict.Mistake(fmt.Sprintf("%v is out of range", value), fmt.Sprintf("write between %v and %v", least, most)), name)
}

// Rule is the limits on what may be submitted as a rule.
func (l Limits) Rule() rule.Limits { return rule.Limits{Expression: int(l.Expression), Rules: l.Rules} }

// Engine is the limits on what the engine holds.
func (l Limits) Engine() engine.Limits {
	return engine.Limits{
		Keys: l.Keys, State: int64(l.State), Idle: l.Idle,
		Pattern: pattern.Limits{Attempts: l.PatternAttempts, Readings: l.PatternReadings, Bytes: int(l.PatternBytes)},
	}
}
