package forward

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"

	"weir/ingest/connect"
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
	return destination{c.Route, c.Topics, "kafka", address, address, func(topic, _ string) sender {
		return &kafkaSender{config: c.Kafka, topic: topic, create: true}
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
