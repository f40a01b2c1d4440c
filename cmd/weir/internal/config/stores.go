package config

import (
	"log/slog"

	"weir/store/rules"
	"weir/store/state"
)

// OpenRules opens the data folder's rules under the configured limits. log may be nil.
func (c *Config) OpenRules(log *slog.Logger) (*rules.Store, error) {
	return rules.Open(c.Data, rules.Options{Limits: c.Limits.Rule(), Log: log})
}

// OpenState opens and locks the data folder's state under the configured limits. log may be nil.
func (c *Config) OpenState(log *slog.Logger) (*state.Store, error) {
	return state.Open(c.Data, state.Options{OutboxBytes: int64(c.Limits.Outbox), Log: log})
}
