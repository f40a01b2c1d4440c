// Package config owns the gateway's configuration file: its top level, its defaults,
// and the checks that span sections. Each component validates its own section.
package config

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"
	"unicode"

	"weir/engine/rule"
	"weir/engine/strict"
	"weir/ingest/broker"
	"weir/ingest/payload"
	"weir/store/central"
	"weir/store/forward"
	"weir/webui"
)

const (
	defaultData           = "./weir-data"
	defaultCommitInterval = 5 * time.Second
)

// Config is a whole, valid configuration, with its defaults filled in.
type Config struct {
	// Path is the file that it came from; empty for the defaults.
	Path string `yaml:"-"`

	Gateway string `yaml:"gateway"`
	// Data is the data folder. A relative one is in the working directory.
	Data           string        `yaml:"data"`
	Timezone       string        `yaml:"timezone"`
	CommitInterval time.Duration `yaml:"commit_interval"`

	Web     webui.Config     `yaml:"web"`
	Broker  *broker.Config   `yaml:"broker"`
	Inputs  []Input          `yaml:"inputs"`
	Outputs []forward.Config `yaml:"outputs"`
	Central *central.Config  `yaml:"central"`
	Limits  Limits           `yaml:"limits"`
}

func defaults(path string) *Config {
	host, _ := os.Hostname() // without one, the fixed name serves
	return &Config{
		Path:           path,
		Gateway:        cmp.Or(host, "weir"),
		Data:           defaultData,
		CommitInterval: defaultCommitInterval,
		Web:            webui.Config{Listen: webui.DefaultListen},
		Limits:         defaultLimits(),
	}
}

// Load reads a configuration file. With no path it gives the defaults, and the built-in broker.
// The error is strict.Errors.
func Load(path string) (*Config, error) {
	if path == "" {
		c := defaults("")
		c.Broker = &broker.Config{Listen: broker.DefaultListen}
		return c, nil
	}
	data, err := ReadFile(path)
	if cause := (*fs.PathError)(nil); errors.As(err, &cause) {
		err = cause.Err
	}
	if err != nil {
		return nil, strict.Errors{{File: path, Message: "the configuration cannot be read: " + err.Error(), Remedy: "check the path and its permissions"}}
	}
	return Parse(path, data, os.LookupEnv)
}

// ReadFile reads a file for strict.Parse.
func ReadFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return Read(f)
}

// Read stops just past the size that strict.Parse refuses, so that a device or a huge file is refused quickly.
func Read(r io.Reader) ([]byte, error) { return io.ReadAll(io.LimitReader(r, strict.MaxFile+1)) }

// Parse reads a configuration, with getenv giving the value of each ${NAME}. The error is strict.Errors.
func Parse(path string, data []byte, getenv func(string) (string, bool)) (*Config, error) {
	document, err := strict.Parse(path, data)
	if err != nil {
		return nil, err
	}
	if document.Has("rules") {
		return nil, document.Place(strict.At(strict.Mistake("rules are not part of the configuration",
			"keep them in a file of their own, and load it with weir rules apply FILE"), "rules"))
	}
	document.Getenv = getenv
	c := defaults(path)
	if err := document.Decode(c); err != nil {
		return nil, err
	}
	c.Inputs = joinInputs(c.Inputs)
	return c, nil
}

// Validate reports the mistakes at the top level and between sections.
func (c *Config) Validate() error {
	var errs []error
	if strings.TrimSpace(c.Gateway) == "" || strings.ContainsFunc(c.Gateway, unicode.IsControl) {
		errs = append(errs, strict.At(strict.Mistake("this is not a name", "write one line such as gw-17, or remove it to use the host name"), "gateway"))
	}
	if strings.TrimSpace(c.Data) == "" || strings.HasPrefix(c.Data, "~") {
		errs = append(errs, strict.At(strict.Mistake("this is not a folder", "write a path such as /var/lib/weir, with ${HOME} in place of ~"), "data"))
	}
	if c.Timezone != "" {
		_, err := rule.ParseZone(c.Timezone)
		errs = append(errs, strict.At(err, "timezone"))
	}
	if c.CommitInterval < time.Millisecond || c.CommitInterval > time.Hour {
		errs = append(errs, strict.At(strict.Mistake("this is out of range", "write between 1ms and 1h"), "commit_interval"))
	}
	errs = append(errs, strict.At(checkInputs(c.Inputs), "inputs"))
	if allValid(c.Outputs) {
		errs = append(errs, strict.At(forward.CheckDistinct(c.Outputs), "outputs"))
	}
	return errors.Join(errs...)
}

// allValid reports whether every output is of exactly one kind, which comparing them relies on.
func allValid(outputs []forward.Config) bool {
	for _, output := range outputs {
		if output.Validate() != nil {
			return false
		}
	}
	return true
}

// Zone is the zone of times that state none, for rules with no timezone of their own.
func (c *Config) Zone() *time.Location {
	if zone, err := rule.ParseZone(c.Timezone); err == nil {
		return zone
	}
	return time.Local
}

// Decoder returns the options for decoding payloads.
func (c *Config) Decoder() payload.Options {
	return payload.Options{MaxPayload: int(c.Limits.Payload), MaxDepth: c.Limits.Depth, Zone: c.Zone()}
}
