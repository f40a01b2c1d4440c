package rules

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"weir/engine/rule"
)

// slot is one setting at one scope: a key, or the whole rule if key is empty.
type slot struct{ key, name string }

func (s slot) MarshalText() ([]byte, error) { return []byte(s.name + "@" + s.key), nil }

func (s *slot) UnmarshalText(text []byte) error {
	s.name, s.key, _ = strings.Cut(string(text), "@")
	return nil
}

func (s slot) tweak(value string) rule.Tweak {
	return rule.Tweak{Key: s.key, Name: s.name, Value: value}
}

func sortedSlots[V any](m map[slot]V) []slot {
	return slices.SortedFunc(maps.Keys(m), func(a, b slot) int {
		return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.name, b.name))
	})
}

type value struct {
	Text   string  `json:"value"`
	Source string  `json:"source,omitempty"` // of a central value
	Expiry *expiry `json:"expiry,omitempty"` // of a local one
}

// layer is the values from one origin.
type layer map[slot]value

func (l layer) tweaks() []rule.Tweak {
	tweaks := make([]rule.Tweak, 0, len(l))
	for _, s := range sortedSlots(l) {
		tweaks = append(tweaks, s.tweak(l[s].Text))
	}
	return tweaks
}

func (l layer) expiries() (expiries []*expiry) {
	for _, v := range l {
		if v.Expiry != nil {
			expiries = append(expiries, v.Expiry)
		}
	}
	return expiries
}

// ruleState is all that is stored about one rule id. Local lies over Central, and that over the
// definition. The change seen last wins because a change to a lower layer removes the local value.
type ruleState struct {
	Origin Origin `json:"origin,omitempty"`
	// Definition is empty while head office has settings for a rule that this gateway lacks.
	Definition json.RawMessage `json:"definition,omitempty"`
	Central    layer           `json:"central,omitempty"`
	Local      layer           `json:"local,omitempty"`

	parsed *rule.Rule
}

// ruleState decodes a rule's record, once. The result must not be changed.
func (r *record) ruleState() (*ruleState, error) {
	if r.rule == nil {
		var state ruleState
		if err := json.Unmarshal([]byte(r.body), &state); err != nil {
			return nil, fmt.Errorf("rule %s: %w", r.name, err)
		}
		r.rule = &state
	}
	return r.rule, nil
}

func (st *ruleState) exists() bool { return len(st.Definition) > 0 }

func (st *ruleState) definition() (*rule.Rule, error) {
	if st.parsed != nil {
		return st.parsed, nil
	}
	var err error
	st.parsed, err = rule.ParseRule("the stored definition", st.Definition)
	return st.parsed, err
}

// defined returns the values that a definition sets.
func defined(r *rule.Rule) layer {
	values := layer{}
	if r != nil {
		for _, t := range r.Defined() {
			values[slot{t.Key, t.Name}] = value{Text: t.Value}
		}
	}
	return values
}

// fit compiles a rule with all the values that suit it, and says why the others do not.
// It fails only if the definition itself does not compile.
func fit(r *rule.Rule, central, local layer) (p *rule.Program, centralMisfits, localMisfits map[slot]error, err error) {
	if p, err = rule.Compile(r, append(central.tweaks(), local.tweaks()...)); err == nil {
		return p, nil, nil, nil
	}
	tweaks, centralMisfits := addFitting(r, nil, central)
	tweaks, localMisfits = addFitting(r, tweaks, local)
	p, err = rule.Compile(r, tweaks)
	return p, centralMisfits, localMisfits, err
}

// addFitting adds values to tweaks that compile. Values that are sound alone but contradict each
// other are refused a scope at a time, so that one key's mistake costs no other key its settings.
func addFitting(r *rule.Rule, tweaks []rule.Tweak, values layer) ([]rule.Tweak, map[slot]error) {
	misfits := map[slot]error{}
	var sound []rule.Tweak
	for _, t := range values.tweaks() {
		if _, err := r.CheckTweak(t); err != nil {
			misfits[slot{t.Key, t.Name}] = err
		} else {
			sound = append(sound, t)
		}
	}
	all := slices.Concat(tweaks, sound)
	if _, err := rule.Compile(r, all); err == nil {
		return all, misfits
	}
	before, added := byKey(tweaks), byKey(sound)
	for _, key := range slices.Sorted(maps.Keys(added)) {
		trial := slices.Concat(before[""], before[key], added[key])
		if key == "" {
			trial = slices.Concat(tweaks, added[key])
		}
		if _, err := rule.Compile(r, trial); err != nil {
			for _, t := range added[key] {
				misfits[slot{key, t.Name}] = err
			}
			continue
		}
		tweaks, before[key] = append(tweaks, added[key]...), append(before[key], added[key]...)
	}
	return tweaks, misfits
}

func byKey(tweaks []rule.Tweak) map[string][]rule.Tweak {
	groups := map[string][]rule.Tweak{}
	for _, t := range tweaks {
		groups[t.Key] = append(groups[t.Key], t)
	}
	return groups
}
