// Package forward delivers the outbox to Kafka, MQTT brokers, webhooks and standard output:
// at least once, in order, and with no output waiting for another.
package forward

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"weir/ingest/connect"
)

// Config is one entry under outputs. Exactly one field is set.
type Config struct {
	Kafka   *KafkaConfig   `yaml:"kafka"`
	MQTT    *MQTTConfig    `yaml:"mqtt"`
	Webhook *WebhookConfig `yaml:"webhook"`
}

// Validate reports an entry that is not exactly one kind of output.
func (c Config) Validate() error {
	kinds := 0
	for _, set := range []bool{c.Kafka != nil, c.MQTT != nil, c.Webhook != nil} {
		if set {
			kinds++
		}
	}
	if kinds != 1 {
		return errors.New(`an output is exactly one of kafka, mqtt and webhook; begin each with its own "- "`)
	}
	return nil
}

// Route is what every kind of output may set: its name, and which records it takes.
type Route struct {
	// Name stands for the output in status and logs, and ties it to its place in the outbox.
	// Without one, its address and topic do.
	Name string `yaml:"name"`
	// Severity passes alerts that are at least as severe as the least one named.
	Severity []string `yaml:"severity"`
	// Rules passes only what these rules produce.
	Rules []string `yaml:"rules"`
}

func (r Route) validate() error {
	var errs []error
	for _, severity := range r.Severity {
		if rank(severity) < 0 {
			errs = append(errs, fmt.Errorf("severity is %q; write info, warning or critical", severity))
		}
	}
	if slices.Contains(r.Rules, "") {
		errs = append(errs, errors.New("rules holds an empty id; list rule ids, or leave it out to pass every rule"))
	}
	return errors.Join(errs...)
}

// Topics says where a broker gets each kind of record. Only Topic, for alerts, is required.
type Topics struct {
	Topic        string `yaml:"topic"`
	LateTopic    string `yaml:"late_topic"`
	StatusTopic  string `yaml:"status_topic"`
	ResultsTopic string `yaml:"results_topic"`
}

func (t Topics) validate(check func(string) error) error {
	var errs []error
	if t.Topic == "" {
		errs = append(errs, errors.New("topic is missing; name the topic that gets the alerts"))
	}
	for _, field := range [][2]string{
		{"topic", t.Topic}, {"late_topic", t.LateTopic}, {"status_topic", t.StatusTopic}, {"results_topic", t.ResultsTopic},
	} {
		if name, topic := field[0], field[1]; topic != "" {
			if err := check(topic); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", name, err))
			}
		}
	}
	return errors.Join(errs...)
}

// all lists the topics that are set.
func (t Topics) all() []string {
	return slices.DeleteFunc([]string{t.Topic, t.LateTopic, t.StatusTopic, t.ResultsTopic}, func(s string) bool { return s == "" })
}

// KafkaConfig is a Kafka output.
type KafkaConfig struct {
	connect.Kafka `yaml:",inline"`
	Topics        `yaml:",inline"`
	Route         `yaml:",inline"`
}

// Validate reports every mistake that can be seen without connecting.
func (c KafkaConfig) Validate() error {
	return errors.Join(c.Kafka.Validate(), c.Topics.validate(connect.CheckKafkaTopic), c.Route.validate())
}

// MQTTConfig is an MQTT output. Its topics may hold {rule}, {key}, {severity} and {gateway}.
type MQTTConfig struct {
	connect.MQTT `yaml:",inline"`
	Topics       `yaml:",inline"`
	Route        `yaml:",inline"`
}

// Validate reports every mistake that can be seen without connecting.
func (c MQTTConfig) Validate() error {
	return errors.Join(c.MQTT.Validate(), c.Topics.validate(checkTemplate), c.Route.validate())
}

// WebhookConfig is an output that posts each alert to a URL.
type WebhookConfig struct {
	URL     connect.Secret            `yaml:"url"`
	Headers map[string]connect.Secret `yaml:"headers"`
	// Username and Password, or PasswordFile, are sent as Basic authentication.
	Username     string         `yaml:"username"`
	Password     connect.Secret `yaml:"password"`
	PasswordFile string         `yaml:"password_file"`
	// Timeout bounds one request; zero means 10 s.
	Timeout time.Duration `yaml:"timeout"`
	TLS     *connect.TLS  `yaml:"tls"`
	Route   `yaml:",inline"`
}

// Validate reports every mistake that can be seen without connecting.
func (c WebhookConfig) Validate() error {
	_, err := c.endpoint()
	errs := []error{err, connect.CheckPassword(c.Username, c.Password, c.PasswordFile), c.validate()}
	if c.Timeout < 0 {
		errs = append(errs, errors.New("timeout must not be negative"))
	}
	for name, value := range c.Headers {
		// Neither is quoted: a slip of the colon puts the token in the name.
		if !headerName.MatchString(name) || !headerValue.MatchString(string(value)) {
			errs = append(errs, errors.New(`headers: write each on one line, like {Authorization: "Bearer abc"}`))
		} else if name := http.CanonicalHeaderKey(name); name == "Content-Length" || name == "Transfer-Encoding" {
			errs = append(errs, fmt.Errorf("headers: weir sets %s itself; remove it", name))
		}
	}
	return errors.Join(errs...)
}

func (c WebhookConfig) endpoint() (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(string(c.URL)))
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		// The URL may hold a token, so it is not quoted.
		return nil, errors.New(`url must be an http or https address, like "https://192.0.2.1/alerts"`)
	}
	if c.TLS != nil && u.Scheme == "http" {
		return nil, errors.New("url begins with http://, so tls would not be used; write https://")
	}
	return u, nil
}

// What HTTP allows in a header. x/net's httpguts would say the same, but links a second copy of the Unicode tables.
var (
	headerName  = regexp.MustCompile("^[-0-9A-Za-z!#$%&'*+.^_`|~]+$")
	headerValue = regexp.MustCompile(`^[^\x00-\x08\x0a-\x1f\x7f]*$`)
)
