// Package config reads the gateway's configuration file.
package config

import (
	"errors"
	"os"
	"time"

	"weir/engine/rule"
	"weir/engine/strict"
	"weir/ingest/broker"
	"weir/ingest/kafka"
	"weir/ingest/mqtt"
	"weir/ingest/payload"
	"weir/store/central"
	"weir/store/forward"
	"weir/webui"
)

// Config is the configuration file, with its defaults filled in.
type Config struct {
	// Path is the file that was read, or "" for none.
	Path string `yaml:"-"`

	Gateway        string           `yaml:"gateway"`
	Data           string           `yaml:"data"`
	Timezone       string           `yaml:"timezone"`
	CommitInterval time.Duration    `yaml:"commit_interval"`
	Web            webui.Config     `yaml:"web"`
	Broker         *broker.Config   `yaml:"broker"`
	Inputs         []Input          `yaml:"inputs"`
	Outputs        []forward.Config `yaml:"outputs"`
	Central        *central.Config  `yaml:"central"`
	Limits         Limits           `yaml:"limits"`
}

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

// Load reads the file at path. With "", it gives the configuration of weir run with no file.
// A mistake in the file comes back as strict.Errors.
func Load(path string) (*Config, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	c := &Config{Path: path, Gateway: host, Data: "weir-data", CommitInterval: 5 * time.Second}
	if path == "" {
		c.Broker = &broker.Config{}
		return c, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, strict.Errors{{File: path, Message: errors.Unwrap(err).Error(), Remedy: "check the path after --config"}}
	}
	document, err := strict.Parse(path, data)
	if err != nil {
		return nil, err
	}
	document.Getenv = os.LookupEnv
	if err := document.Decode(c); err != nil {
		return nil, err
	}
	return c, nil
}

// Validate reports the mistakes that no single section can see.
func (c Config) Validate() error {
	var errs []error
	if c.Timezone != "" {
		_, err := rule.ParseZone(c.Timezone)
		errs = append(errs, strict.At(err, "timezone"))
	}
	if c.CommitInterval <= 0 {
		errs = append(errs, strict.At(strict.Mistake("commit_interval must be longer than 0", "write it like 5s"), "commit_interval"))
	}
	return errors.Join(errs...)
}

// Decoder returns the options for decoding payloads.
func (c *Config) Decoder() payload.Options {
	o := payload.Options{MaxPayload: int(c.Limits.Payload), MaxDepth: c.Limits.Depth}
	if c.Timezone != "" {
		o.Zone, _ = rule.ParseZone(c.Timezone) // Validate has parsed it
	}
	return o
}
