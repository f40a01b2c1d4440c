package rule

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"weir/engine/expr"
	"weir/engine/strict"
)

// The default limits.
const (
	DefaultExpression = 4 << 10
	DefaultRules      = 10_000
)

// Limits bound what may be submitted. Zero takes the default.
// Compile does not apply them, so lowering one never stops a rule that is already stored.
type Limits struct {
	Expression int // bytes
	Rules      int
}

// File is a set of definitions and lists as written.
type File struct {
	Rules []*Rule             `yaml:"rules" json:"rules"`
	Lists map[string][]string `yaml:"lists" json:"lists,omitempty"`

	limits   Limits
	document *strict.Document // nil unless parsed
}

// ParseFile reads and validates a rules file in YAML or JSON, under the default limits.
// The error is strict.Errors. A rule may name a list that the file does not hold.
func ParseFile(name string, data []byte) (*File, error) { return Limits{}.ParseFile(name, data) }

// ParseFile is the package's ParseFile under these limits.
func (l Limits) ParseFile(name string, data []byte) (*File, error) {
	document, err := strict.Parse(name, data)
	if err != nil {
		return nil, err
	}
	if document.IsList() || document.Has("id") {
		return nil, document.Place(strict.Mistake("the rules are not under rules:", "begin the file with a line rules: and each rule with - id:"))
	}
	f := &File{limits: l, document: document}
	if err := document.Decode(f); err != nil {
		return nil, err
	}
	return f, nil
}

// ParseRule reads and validates one rule in YAML or JSON, such as json.Marshal wrote. The error is strict.Errors.
// It applies no Limits, and takes EngineID.
func ParseRule(name string, data []byte) (*Rule, error) { return ParseRuleAs("", name, data) }

// ParseRuleAs is ParseRule for a rule that has the given id unless it states one.
func ParseRuleAs(id, name string, data []byte) (*Rule, error) {
	document, err := strict.Parse(name, data)
	if err != nil {
		return nil, err
	}
	r := &Rule{ID: id}
	if err := document.Decode(r); err != nil {
		return nil, err
	}
	return r, nil
}

// Validate reports the mistakes that lie between rules or in lists. Each rule validates itself.
func (f *File) Validate() error {
	if f.Rules == nil && f.Lists == nil {
		return strict.Mistake("the file has no rules", "list them under rules:, or write rules: [] for none")
	}
	errs := []error{strict.At(f.limits.CheckCount(len(f.Rules)), "rules")}
	ids := map[string]bool{}
	for i, r := range f.Rules {
		if r == nil { // decoding gave up before this one
			break
		}
		at := strconv.Itoa(i)
		if r.ID != "" && ids[r.ID] {
			errs = append(errs, strict.At(strict.Mistake("an earlier rule has this id", "give each rule its own"), "rules", at, "id"))
		}
		ids[r.ID] = true
		errs = append(errs, strict.At(f.limits.check(r), "rules", at))
	}
	for _, name := range sortedKeys(f.Lists) {
		errs = append(errs, strict.At(checkList(name, f.Lists[name]), "lists", name))
	}
	return errors.Join(errs...)
}

// CheckList validates a list that comes from elsewhere than a file. The error is strict.Errors.
func CheckList(name string, entries []string) error { return strict.Collect(checkList(name, entries)) }

func checkList(name string, entries []string) error {
	errs := []error{CheckName(name)}
	for i, entry := range entries {
		if err := expr.CheckEntry(entry); err != nil {
			errs = append(errs, strict.At(err, strconv.Itoa(i)))
		}
	}
	return errors.Join(errs...)
}

// CheckCount refuses more rules than the limit. The error is strict.Errors.
func (l Limits) CheckCount(rules int) error {
	if most := cmp.Or(l.Rules, DefaultRules); rules > most {
		return strict.Collect(strict.Mistake(fmt.Sprintf("%d rules are more than the limit of %d", rules, most),
			"let one rule serve many devices with key and overrides, or raise limits.rules in the configuration"))
	}
	return nil
}

// Check refuses a rule that a user may not submit: one past a limit, or with the engine's id. The error is strict.Errors.
func (l Limits) Check(r *Rule) error { return strict.Collect(l.check(r)) }

func (l Limits) check(r *Rule) error {
	var errs []error
	if r.ID == EngineID {
		errs = append(errs, strict.At(strict.Mistake("weir raises its own alerts under this id", "choose another"), "id"))
	}
	most := cmp.Or(l.Expression, DefaultExpression)
	measure := func(source string, path ...string) {
		if len(source) > most {
			errs = append(errs, strict.At(strict.Mistake(
				fmt.Sprintf("the expression has %d bytes, and the limit is %s", len(source), strict.Size(most)),
				`move long sets of values into list("name"), or raise limits.expression in the configuration`), path...))
		}
	}
	measure(r.Where, "where")
	measure(r.Value, "value")
	for i, step := range r.Pattern {
		measure(step.Where, stepPath(i, "where")...)
		measure(step.Until, stepPath(i, "until")...)
	}
	for _, name := range sortedKeys(r.Select) {
		measure(r.Select[name], "select", name)
	}
	return errors.Join(errs...)
}

// Set compiles the file to run by itself, so every list that a rule names must be in it. The error is strict.Errors.
func (f *File) Set() (*Set, error) {
	programs, err := f.compile(nil)
	if err != nil {
		return nil, err
	}
	set := &Set{Programs: programs, Lists: expr.Lists{}}
	for name, entries := range f.Lists {
		set.Lists[name] = expr.NewList(entries)
	}
	return set, nil
}

// CheckLists refuses rules that name a list which is neither in the file nor among stored. The error is strict.Errors.
func (f *File) CheckLists(stored []string) error {
	_, err := f.compile(stored)
	return err
}

func (f *File) compile(stored []string) ([]*Program, error) {
	known := slices.Concat(sortedKeys(f.Lists), stored)
	programs := make([]*Program, len(f.Rules))
	var errs []error
	for i, r := range f.Rules {
		p, err := compile(r, nil)
		if err == nil {
			err = p.checkLists(known)
		}
		programs[i], errs = p, append(errs, strict.At(err, "rules", strconv.Itoa(i)))
	}
	return programs, f.document.Place(errors.Join(errs...))
}

func (p *Program) checkLists(known []string) error {
	var errs []error
	for _, name := range p.Lists {
		if slices.Contains(known, name) {
			continue
		}
		remedy := "add it under lists:"
		if near := strict.Nearest(name, known); near != "" {
			remedy = "did you mean " + near + "?"
		} else if name == p.ExpectList {
			remedy += ", or write expect: [" + name + "] for a key of that name"
		}
		errs = append(errs, strict.Mistake(fmt.Sprintf("there is no list %q", name), remedy))
	}
	return errors.Join(errs...)
}

// YAML writes the file so that ParseFile reads it back.
func (f *File) YAML() []byte {
	out := File{Rules: append([]*Rule{}, f.Rules...), Lists: map[string][]string{}}
	for name, entries := range f.Lists {
		out.Lists[name] = append([]string{}, entries...)
	}
	return encoded(strict.YAML(out))
}

// YAML writes the rule so that ParseRule reads it back.
func (r *Rule) YAML() []byte { return encoded(strict.YAML(r)) }

// encoded takes the result of encoding valid rules, which hold nothing that could fail: not even a NaN.
func encoded(data []byte, err error) []byte {
	if err != nil {
		panic(fmt.Sprintf("encoding a rule that was never validated: %v", err))
	}
	return data
}
