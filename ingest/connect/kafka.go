package connect

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

const defaultKafkaPort = "9092"

// Kafka says how to reach a Kafka cluster.
type Kafka struct {
	// Brokers are the host:port addresses to start from.
	Brokers []string `yaml:"brokers"`
	SASL    *SASL    `yaml:"sasl"`
	TLS     *TLS     `yaml:"tls"`
}

// SASL is a Kafka login.
type SASL struct {
	// Mechanism is plain, scram-sha-256 or scram-sha-512, in any letter case.
	Mechanism    string `yaml:"mechanism"`
	Username     string `yaml:"username"`
	Password     Secret `yaml:"password"`
	PasswordFile string `yaml:"password_file"`
}

// Validate reports a login that is incomplete or of an unknown kind.
func (s SASL) Validate() error {
	_, err := s.mechanism("")
	if s.Username == "" || s.Password == "" && s.PasswordFile == "" {
		return errors.Join(err, errors.New("sasl needs a username, and a password or password_file"))
	}
	return errors.Join(err, CheckPassword(s.Username, s.Password, s.PasswordFile))
}

func (s SASL) mechanism(password Secret) (sasl.Mechanism, error) {
	switch strings.ToLower(s.Mechanism) {
	case "plain":
		return plain.Auth{User: s.Username, Pass: string(password)}.AsMechanism(), nil
	case "scram-sha-256":
		return scram.Auth{User: s.Username, Pass: string(password)}.AsSha256Mechanism(), nil
	case "scram-sha-512":
		return scram.Auth{User: s.Username, Pass: string(password)}.AsSha512Mechanism(), nil
	}
	return nil, fmt.Errorf("sasl: mechanism is %q; write plain, scram-sha-256 or scram-sha-512", s.Mechanism)
}

// Validate reports missing or malformed broker addresses.
func (k Kafka) Validate() error {
	if len(k.Brokers) == 0 {
		return errors.New(`brokers is missing; write it like ["192.0.2.1:9092"]`)
	}
	var errs []error
	for i, seed := range k.seeds() {
		host, port, err := net.SplitHostPort(seed)
		if err == nil {
			_, err = strconv.ParseUint(port, 10, 16)
		}
		if err != nil || host == "" || strings.ContainsAny(host, "/@ ") {
			errs = append(errs, fmt.Errorf(`brokers: entry %d is not a host and port; write it like "192.0.2.1:9092", with no scheme`, i+1))
		}
	}
	return errors.Join(errs...)
}

// seeds also takes the comma-separated list that Kafka's own tools use.
func (k Kafka) seeds() []string {
	var seeds []string
	for seed := range strings.SplitSeq(strings.Join(k.Brokers, ","), ",") {
		seed = strings.TrimSpace(seed)
		if !strings.Contains(seed, ":") {
			seed = net.JoinHostPort(seed, defaultKafkaPort)
		}
		seeds = append(seeds, seed)
	}
	return seeds
}

// Address is the first broker's host and port, fit for logs and names.
func (k Kafka) Address() string { return k.seeds()[0] }

// Dial opens a connection to one of the cluster's brokers.
func (k Kafka) Dial(ctx context.Context, _, address string) (net.Conn, error) {
	return Dial(ctx, address, k.TLS)
}

// Options reads the password and certificate files, and returns the options that every client shares.
func (k Kafka) Options() ([]kgo.Opt, error) {
	if err := k.Validate(); err != nil {
		return nil, err
	}
	if _, err := k.TLS.Client(); err != nil {
		return nil, err
	}
	// A broker's refusal of a newer ApiVersions costs a round trip, and librdkafka's test cluster garbles it.
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.ApiVersions.Int16(), 2)
	options := []kgo.Opt{
		kgo.SeedBrokers(k.seeds()...), kgo.ClientID("weir"), kgo.Dialer(k.Dial), kgo.DisableClientMetrics(),
		kgo.MaxVersions(versions),
	}
	if k.SASL != nil {
		password, err := k.SASL.Password.OrFile(k.SASL.PasswordFile)
		if err != nil {
			return nil, err
		}
		mechanism, err := k.SASL.mechanism(password)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(mechanism))
	}
	return options, nil
}
