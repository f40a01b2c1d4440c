package rule

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"weir/engine/expr"
)

// Program is a rule compiled together with its tweaks. It is immutable.
type Program struct {
	Rule     *Rule
	ID       string
	Name     string // empty if the rule has none
	Severity string
	Labels   map[string]string
	Kind     Kind
	// Shape is a digest of what is computed. State gathered under one Program is good for another of equal Shape.
	Shape string

	From   []Filter // empty: every topic
	Format string
	Each   expr.Path
	Zone   *time.Location // nil: the gateway's

	// Fields are the paths that the rule reads, by slot. Equal Shape gives equal slots,
	// except for those that only the message names, which come last.
	Fields   []expr.Path
	Key      []int    // slots
	KeyNames []string // as the rule writes them
	Time     int      // slot; -1 for $arrival

	Where      *expr.Expr // nil if absent
	Value      *expr.Expr // nil if absent; a window's reads only aggregates and params
	ValueSlots []int      // the fields that Value names, inside aggregates too
	Aggregates []expr.Aggregate

	Slide           time.Duration // 0: tumbling
	OutOfOrder      time.Duration
	AllowedLateness time.Duration
	Repeat          time.Duration
	MinCount        int

	Steps      []Step
	AfterMatch AfterMatch
	Select     []Selection // by name

	Expect     []string // keys written in place
	ExpectList string   // or the name of a list of keys

	Message []Part   // empty: the engine words it
	Params  []string // sorted
	Lists   []string // the names of the lists used, ExpectList included

	Settings  *Settings
	Overrides map[string]*Settings // effective and complete, by key text
}

// SettingsFor returns the settings in force for a key.
func (p *Program) SettingsFor(key string) *Settings {
	if s, ok := p.Overrides[key]; ok {
		return s
	}
	return p.Settings
}

// AppendKey appends the text of a reading's key. One field is its text. Several are joined by commas,
// with a backslash before each comma and backslash inside them, so that no two keys share a text.
// missing is the index in Key of a field that has no value, or -1.
func (p *Program) AppendKey(dst []byte, values []expr.Value) (key []byte, missing int) {
	for i, slot := range p.Key {
		v := &values[slot]
		if v.Kind == expr.None {
			return dst, i
		}
		if i > 0 {
			dst = append(dst, ',')
		}
		switch {
		case v.Kind != expr.Text && v.Kind != expr.Raw:
			dst = v.AppendText(dst)
		case len(p.Key) == 1 || bytes.IndexByte(v.Text, ',') < 0 && bytes.IndexByte(v.Text, '\\') < 0:
			dst = append(dst, v.Text...)
		default:
			dst = appendEscaped(dst, v.Text)
		}
	}
	return dst, -1
}

func appendEscaped(dst, text []byte) []byte {
	for _, c := range text {
		if c == ',' || c == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return dst
}

// SplitKey returns the text of each field of a key: always one for each of Key.
func (p *Program) SplitKey(key string) []string {
	parts := splitKey(key, len(p.Key))
	for len(parts) < len(p.Key) {
		parts = append(parts, "")
	}
	return parts[:len(p.Key)]
}

func splitKey(key string, fields int) []string {
	if fields == 1 {
		return []string{key}
	}
	if !strings.Contains(key, `\`) {
		return strings.Split(key, ",")
	}
	var parts []string
	var part []byte
	for i := 0; i < len(key); i++ {
		if key[i] == ',' {
			parts, part = append(parts, string(part)), part[:0]
			continue
		}
		if key[i] == '\\' && i+1 < len(key) {
			i++
		}
		part = append(part, key[i])
	}
	return append(parts, string(part))
}

// shape digests what the program computes. It runs before the message adds its fields.
// Stored state is filed under the result, so a change to this text discards open windows on upgrade.
func (p *Program) shape() string {
	var b bytes.Buffer
	fmt.Fprintf(&b, "%s %q %s %q %q %v %d %q %q\n", p.Kind, filterTexts(p.From), p.Format, p.Each, p.Fields, p.Key, p.Time, p.Rule.Timezone, p.Params)
	fmt.Fprintf(&b, "%q %q %d %d\n", p.Where.Canonical(), p.Value.Canonical(), p.Slide, p.AfterMatch)
	for _, s := range p.Steps {
		fmt.Fprintf(&b, "%q %q %q %q %d %d %d %d %t\n", s.Name, filterTexts(s.From), s.Where.Canonical(), s.Until.Canonical(), s.Min, s.Max, s.Follows, s.Repeats, s.Not)
	}
	for _, s := range p.Select {
		fmt.Fprintf(&b, "%q %q %t %d\n", s.Name, s.Expr.Canonical(), s.All, s.Step)
	}
	sum := sha256.Sum256(b.Bytes())
	return hex.EncodeToString(sum[:8])
}

func filterTexts(filters []Filter) []string {
	texts := make([]string, len(filters))
	for i, f := range filters {
		texts[i] = f.Text
	}
	slices.Sort(texts)
	return texts
}

// Set is the rules and lists in force. It is immutable.
type Set struct {
	Programs []*Program
	Lists    expr.Lists
}

// Hash is a short digest of the definitions, effective settings and lists, whatever the order of the rules.
func (s *Set) Hash() string {
	h := sha256.New()
	byID := func(a, b *Program) int { return strings.Compare(a.ID, b.ID) }
	for _, p := range slices.SortedFunc(slices.Values(s.Programs), byID) {
		fmt.Fprintf(h, "%s %v\n", encoded(json.Marshal(p.Rule)), *p.Settings)
		for _, key := range sortedKeys(p.Overrides) {
			fmt.Fprintf(h, "%q %v\n", key, *p.Overrides[key])
		}
	}
	for _, name := range sortedKeys(s.Lists) {
		fmt.Fprintf(h, "%q %q\n", name, s.Lists[name].Entries())
	}
	return hex.EncodeToString(h.Sum(nil)[:8])
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
