package config

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"weir/engine/rule"
	"weir/engine/strict"
	"weir/ingest/kafka"
	"weir/ingest/mqtt"
)

// maxInputs leaves room for the built-in broker in the byte that numbers a reading's input.
const maxInputs = 250

// Input is one entry under inputs. Exactly one field is set.
type Input struct {
	MQTT  *mqtt.Config  `yaml:"mqtt"`
	Kafka *kafka.Config `yaml:"kafka"`
}

// Validate reports an entry that is not exactly one kind of input.
func (in Input) Validate() error {
	if (in.MQTT == nil) == (in.Kafka == nil) {
		return strict.Mistake("an input is exactly one of mqtt and kafka", `begin each with its own "- "`)
	}
	return nil
}

func (in Input) valid() bool {
	return in.Validate() == nil && (in.MQTT == nil || in.MQTT.Validate() == nil) && (in.Kafka == nil || in.Kafka.Validate() == nil)
}

// identity returns the name that the input was given, if any, the one that it will have, and its topics.
func (in Input) identity() (given *string, effective string, topics []string) {
	if in.MQTT != nil {
		return &in.MQTT.Name, in.MQTT.InputName(), in.MQTT.Topics
	}
	return &in.Kafka.Name, in.Kafka.InputName(), in.Kafka.Topics
}

func checkInputs(inputs []Input) error {
	if len(inputs) > maxInputs {
		return strict.Mistake(fmt.Sprintf("there are more than %d inputs", maxInputs), "give one input several topics")
	}
	var errs []error
	var earlier []Input
	for i, in := range inputs {
		if !in.valid() {
			continue
		}
		for _, other := range earlier {
			errs = append(errs, strict.At(in.conflict(other), strconv.Itoa(i)))
		}
		earlier = append(earlier, in)
	}
	return errors.Join(errs...)
}

// conflict reports why two inputs cannot run side by side.
func (in Input) conflict(other Input) error {
	name, _, _ := in.identity()
	otherName, _, _ := other.identity()
	switch {
	case *name != "" && *name == *otherName:
		return strict.Mistake("an earlier input has this name", "give each its own")
	case in.MQTT != nil && other.MQTT != nil && sameAddress(in.MQTT.Address(), other.MQTT.Address()):
		return mqttConflict(in.MQTT, other.MQTT)
	case in.Kafka != nil && other.Kafka != nil && sameCluster(in.Kafka, other.Kafka):
		return kafkaConflict(in.Kafka, other.Kafka)
	}
	return nil
}

func sameAddress(a, b string) bool {
	plain := func(address string) string {
		return strings.Replace(strings.ToLower(address), "localhost:", "127.0.0.1:", 1)
	}
	return plain(a) == plain(b)
}

func sameCluster(a, b *kafka.Config) bool {
	return sameAddress(a.Address(), b.Address()) || shares(a.Brokers, b.Brokers)
}

func shares[T comparable](a, b []T) bool {
	return slices.ContainsFunc(a, func(item T) bool { return slices.Contains(b, item) })
}

func mqttConflict(a, b *mqtt.Config) error {
	if a.ClientID != "" && a.ClientID == b.ClientID {
		return strict.Mistake("an earlier input has this client_id on the same broker, so each would disconnect the other", "give each its own")
	}
	for _, f := range a.Filters() {
		if i := slices.IndexFunc(b.Filters(), f.Overlaps); i >= 0 {
			return countedTwice(f, b.Filters()[i])
		}
	}
	return nil
}

func countedTwice(f, earlier rule.Filter) error {
	return strict.Mistake(fmt.Sprintf("%s overlaps %s of an earlier input on the same broker, so a reading would count twice", f.Text, earlier.Text),
		"list both under the topics of one input")
}

func kafkaConflict(a, b *kafka.Config) error {
	if len(a.Partitions) > 0 && len(b.Partitions) > 0 && !shares(a.Partitions, b.Partitions) {
		return nil
	}
	for _, topic := range a.Topics {
		if slices.Contains(b.Topics, topic) {
			return strict.Mistake("an earlier input reads "+topic+" from the same cluster, so each reading would count twice", "list the topic once")
		}
	}
	return nil
}

// joinInputs makes one of Kafka inputs that differ only in their topics, because only within an input
// are backlogs merged in time order. It then names apart those that would share a saved position.
func joinInputs(inputs []Input) []Input {
	var joined []Input
	taken := map[string]bool{}
	for _, in := range inputs {
		if i := slices.IndexFunc(joined, in.canJoin); i >= 0 {
			joined[i].Kafka.Topics = append(joined[i].Kafka.Topics, in.Kafka.Topics...)
			continue
		}
		joined = append(joined, in)
	}
	for _, in := range joined {
		given, name, topics := in.identity()
		for taken[name] {
			name += "/" + topics[0]
			*given = name
		}
		taken[name] = true
	}
	return joined
}

func (in Input) canJoin(other Input) bool {
	if in.Kafka == nil || other.Kafka == nil {
		return false
	}
	settings := func(c kafka.Config) kafka.Config {
		c.Topics, c.Start = nil, cmp.Or(c.Start, kafka.Latest)
		return c
	}
	return reflect.DeepEqual(settings(*in.Kafka), settings(*other.Kafka))
}
