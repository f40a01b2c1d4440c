package forward

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"weir/ingest/connect"
	"weir/store/state"
)

// destination is what the kinds of output have in common.
type destination struct {
	Route
	Topics
	kind string
	// address is fit for logs; place tells one destination from another, and may hold a secret.
	address, place string
	// newSender makes the sender for one topic. role is empty for alerts, and otherwise names what it carries.
	newSender func(topic, role string) sender
}

func (c Config) destination(o Options) (destination, error) {
	if err := c.Validate(); err != nil {
		return destination{}, err
	}
	switch {
	case c.Kafka != nil:
		return c.Kafka.destination()
	case c.MQTT != nil:
		return c.MQTT.destination(o)
	}
	return c.Webhook.destination()
}

func (c KafkaConfig) destination() (destination, error) {
	if err := c.Validate(); err != nil {
		return destination{}, err
	}
	address := c.Address() + "/" + c.Topic
	return destination{c.Route, c.Topics, "kafka", address, address, func(topic, role string) sender {
		return &kafkaSender{config: c.Kafka, topic: topic, create: role != checkRole}
	}}, nil
}

func (c MQTTConfig) destination(o Options) (destination, error) {
	address := c.Address() + "/" + c.Topic
	return destination{c.Route, c.Topics, "mqtt", address, address, func(topic, role string) sender {
		config := c.MQTT
		if config.ClientID != "" && role != "" {
			config.ClientID += "-" + role
		}
		// A clean session needs no stable id, and a random one is never a cloned gateway's.
		return &mqttSender{config: config, clientID: connect.ClientID(rand.Text()), topic: topic, gateway: o.Gateway}
	}}, c.Validate()
}

func (c WebhookConfig) destination() (destination, error) {
	if err := c.Validate(); err != nil {
		return destination{}, err
	}
	u, err := c.endpoint()
	if err != nil {
		return destination{}, err
	}
	return destination{c.Route, Topics{}, "webhook", u.Host, u.Host + u.RequestURI(), func(string, string) sender {
		return &webhookSender{config: c, url: u}
	}}, nil
}

// name stands for the output in status and logs.
func (d destination) name() string {
	switch {
	case d.Name != "":
		return d.Name
	case d.address == "":
		return d.kind
	}
	return d.kind + " " + d.address
}

// id ties the output to its place in the outbox, whatever its place in the configuration.
func (d destination) id() string {
	if d.Name != "" {
		return d.Name
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", d.place, d.Severity, d.Rules))
	return fmt.Sprintf("%s (%x)", d.name(), sum[:4])
}

// Name is the output's name as status and logs give it, which holds no secret.
func (c Config) Name() string {
	d, err := c.destination(Options{})
	if err != nil {
		return "output"
	}
	return d.name()
}

const checkRole = "check"

// Check connects to the output and looks for its Kafka topics. It sends nothing and creates nothing.
func (c Config) Check(ctx context.Context) error {
	d, err := c.destination(Options{})
	if err != nil {
		return err
	}
	topics := []string{d.Topic}
	if c.Kafka != nil {
		topics = d.all()
	}
	for _, topic := range topics {
		s := d.newSender(topic, checkRole)
		check := s.check
		if webhook, ok := s.(*webhookSender); ok {
			check = webhook.reach
		}
		err := check(ctx)
		if s.close(); errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.TopicAuthorizationFailed) {
			// Not wrapped: explained again, it would lose the topic's name.
			cause, remedy := connect.Explain(err)
			return fmt.Errorf("%s: %s; %s", topic, cause, remedy)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// filter is a Route's choice of records.
type filter struct {
	leastRank int
	rules     map[string]bool
}

func (r Route) filter(kind state.Kind) filter {
	var f filter
	if kind == state.Alert && len(r.Severity) > 0 {
		f.leastRank = rank(slices.MinFunc(r.Severity, func(a, b string) int { return rank(a) - rank(b) }))
	}
	if len(r.Rules) > 0 {
		f.rules = map[string]bool{}
		for _, id := range r.Rules {
			f.rules[id] = true
		}
	}
	return f
}

func (f filter) passes(e *state.Entry) bool {
	return (f.rules == nil || f.rules[string(e.Rule)]) && (f.leastRank == 0 || rank(string(e.Severity)) >= f.leastRank)
}
