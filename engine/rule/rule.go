// Package rule owns what a rule is: how it is written, what makes one valid, which of its settings
// can be tweaked, and the compiled Program that the engine runs.
// The command line, the API and the central sync all validate through it.
package rule

import (
	"encoding/json"
	"regexp"
	"strings"
	"time"

	"weir/engine/strict"
)

// EngineID is the rule id under which weir raises alerts about itself. No user's rule may have it.
const EngineID = "weir"

// DefaultTime is the field in which a rule finds the time unless it names another.
const DefaultTime = "timestamp"

// Arrival is the time field that stands for processing time.
const Arrival = "$arrival"

// Rule is a definition as it was written. It is not changed once parsed.
type Rule struct {
	ID       string   `yaml:"id" json:"id"`
	Name     string   `yaml:"name" json:"name,omitempty"`
	From     []string `yaml:"from" json:"from,omitempty"`
	Format   string   `yaml:"format" json:"format,omitempty"`
	Each     string   `yaml:"each" json:"each,omitempty"`
	Key      []string `yaml:"key" json:"key,omitempty"`
	Time     string   `yaml:"time" json:"time,omitempty"`
	Timezone string   `yaml:"timezone" json:"timezone,omitempty"`
	Where    string   `yaml:"where" json:"where,omitempty"`
	Value    string   `yaml:"value" json:"value,omitempty"`

	Tunables `yaml:",inline"`
	Params   map[string]float64 `yaml:"params" json:"params,omitempty"`

	Slide           *Duration `yaml:"slide" json:"slide,omitempty"`
	OutOfOrder      *Duration `yaml:"out_of_order" json:"out_of_order,omitempty"`
	AllowedLateness *Duration `yaml:"allowed_lateness" json:"allowed_lateness,omitempty"`
	MinCount        int       `yaml:"min_count" json:"min_count,omitempty"`

	AfterMatch string            `yaml:"after_match" json:"after_match,omitempty"`
	Pattern    []StepDefinition  `yaml:"pattern" json:"pattern,omitempty"`
	Select     map[string]string `yaml:"select" json:"select,omitempty"`

	Expect *Expect `yaml:"expect" json:"expect,omitempty"`

	Repeat    *Duration           `yaml:"repeat" json:"repeat,omitempty"`
	Severity  string              `yaml:"severity" json:"severity,omitempty"`
	Labels    map[string]string   `yaml:"labels" json:"labels,omitempty"`
	Message   string              `yaml:"message" json:"message,omitempty"`
	Overrides map[string]Override `yaml:"overrides" json:"overrides,omitempty"`
}

// Tunables are the built-in settings as written. Nil is not set.
type Tunables struct {
	Window      *Duration `yaml:"window" json:"window,omitempty"`
	Within      *Duration `yaml:"within" json:"within,omitempty"`
	SilentFor   *Duration `yaml:"silent_for" json:"silent_for,omitempty"`
	Above       *float64  `yaml:"above" json:"above,omitempty"`
	Below       *float64  `yaml:"below" json:"below,omitempty"`
	ClearMargin *float64  `yaml:"clear_margin" json:"clear_margin,omitempty"`
	For         *Duration `yaml:"for" json:"for,omitempty"`
	ClearFor    *Duration `yaml:"clear_for" json:"clear_for,omitempty"`
	Enabled     *bool     `yaml:"enabled" json:"enabled,omitempty"`
}

// Override is the settings that a definition gives to one key. A param may be written with or without params.
type Override struct {
	Tunables `yaml:",inline"`
	Params   map[string]float64 `yaml:"params,rest" json:"params,omitempty"`
}

// StepDefinition is a step of a pattern as it was written.
type StepDefinition struct {
	Name    string   `yaml:"name" json:"name"`
	Not     bool     `yaml:"not" json:"not,omitempty"`
	From    []string `yaml:"from" json:"from,omitempty"`
	Where   string   `yaml:"where" json:"where,omitempty"`
	Times   string   `yaml:"times" json:"times,omitempty"`
	Until   string   `yaml:"until" json:"until,omitempty"`
	Follows string   `yaml:"follows" json:"follows,omitempty"`
	Repeats string   `yaml:"repeats" json:"repeats,omitempty"`
}

// Duration is a time.Duration that is written as people write it.
type Duration time.Duration

func (d Duration) String() string { return strict.FormatDuration(time.Duration(d)) }

// MarshalText writes the duration's one canonical spelling.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads what strict.ParseDuration does.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := strict.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

func (d *Duration) or(otherwise time.Duration) time.Duration {
	if d == nil {
		return otherwise
	}
	return time.Duration(*d)
}

// Expect names the keys that a silence rule should hear from: in place, or through a list.
type Expect struct {
	Keys []string
	List string
}

var listCall = regexp.MustCompile(`^list\( *["'](.*)["'] *\)$`)

// UnmarshalText reads the name of a list, alone or as list("name").
func (e *Expect) UnmarshalText(text []byte) error {
	e.List = listCall.ReplaceAllString(strings.TrimSpace(string(text)), "$1")
	return nil
}

// Items is where keys written in place go.
func (e *Expect) Items() *[]string { return &e.Keys }

// MarshalJSON writes the list's name as text, or the keys as an array.
func (e Expect) MarshalJSON() ([]byte, error) {
	if e.List != "" {
		return json.Marshal(e.List)
	}
	return json.Marshal(append([]string{}, e.Keys...))
}

// Kind is what a rule watches for.
type Kind uint8

// The kinds of rule.
const (
	Window Kind = iota
	Pattern
	Reading
	Silence
)

func (k Kind) String() string { return [...]string{"window", "pattern", "reading", "silence"}[k] }

// MarshalText writes the kind's name.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// Kind follows from the fields that the rule has.
func (r *Rule) Kind() Kind {
	switch {
	case r.Pattern != nil:
		return Pattern
	case r.Window != nil:
		return Window
	case r.SilentFor != nil:
		return Silence
	}
	return Reading
}

// Validate reports every mistake in the definition, each placed at its field.
func (r *Rule) Validate() error {
	_, err := compile(r, nil)
	return err
}
