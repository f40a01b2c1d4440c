package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"weir/ingest/connect"
)

// The places where an input that has no saved position can start.
const (
	Latest   = "latest"
	Earliest = "earliest"
)

// Config is a kafka entry under inputs.
type Config struct {
	connect.Kafka `yaml:",inline"`

	// Name tells inputs apart, and is what the saved position is filed under.
	// Empty means kafka: the address is no part of it, so that editing brokers skips nothing.
	Name   string   `yaml:"name"`
	Topics []string `yaml:"topics"`
	// Start is Latest or Earliest; empty means Latest.
	Start string `yaml:"start"`
	// Partitions limits the input to these partitions of each topic; empty means all.
	Partitions []int `yaml:"partitions"`
}

// Validate reports every mistake in the entry.
func (c Config) Validate() error {
	errs := []error{c.Kafka.Validate()}
	if len(c.Topics) == 0 {
		errs = append(errs, errors.New("topics is missing; write it like [readings]"))
	}
	for _, topic := range c.Topics {
		errs = append(errs, connect.CheckKafkaTopic(topic))
	}
	if c.Start != "" && c.Start != Latest && c.Start != Earliest {
		errs = append(errs, fmt.Errorf("start is %q; write %s or %s", c.Start, Latest, Earliest))
	}
	for _, partition := range c.Partitions {
		if partition < 0 {
			errs = append(errs, fmt.Errorf("partitions: %d is not a partition; they are numbered from 0", partition))
		}
	}
	return errors.Join(errs...)
}

// InputName is the name that the input will have.
func (c Config) InputName() string { return cmp.Or(c.Name, kind) }

func (c Config) takes(partition int32) bool {
	return len(c.Partitions) == 0 || slices.Contains(c.Partitions, int(partition))
}
