package mqtt

import (
	"cmp"
	"errors"
	"fmt"

	"weir/engine/rule"
	"weir/ingest/connect"
)

// Config is an mqtt entry under inputs.
type Config struct {
	connect.MQTT `yaml:",inline"`

	// Name tells inputs apart, and is what the session is filed under. Empty means mqtt:
	// the address is no part of it, so that a change of host name or port keeps the session.
	Name string `yaml:"name"`
	// Topics are the filters to subscribe to.
	Topics []string `yaml:"topics"`
	// QoS is 0 or 1; nil means 1.
	QoS *int `yaml:"qos"`
}

// Validate reports every mistake in the entry.
func (c Config) Validate() error {
	errs := []error{c.MQTT.Validate()}
	if len(c.Topics) == 0 {
		errs = append(errs, errors.New(`topics is missing; write it like ["sensors/#"]`))
	}
	_, err := parseFilters(c.Topics)
	errs = append(errs, err)
	if c.QoS != nil && *c.QoS != 0 && *c.QoS != 1 {
		errs = append(errs, fmt.Errorf("qos is %d; write 0 or 1 (at 1, weir already counts each message exactly once)", *c.QoS))
	}
	return errors.Join(errs...)
}

// InputName is the name that the input will have.
func (c Config) InputName() string { return cmp.Or(c.Name, kind) }

func (c Config) qos() byte {
	if c.QoS == nil {
		return 1
	}
	return byte(*c.QoS)
}

// Filters lists the topics of a valid entry, without the prefix of a shared subscription.
func (c Config) Filters() []rule.Filter {
	parsed, _ := parseFilters(c.Topics) // Validate reports the error
	filters := make([]rule.Filter, len(parsed))
	for i, f := range parsed {
		filters[i] = f.Filter
	}
	return filters
}
