package rules

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"weir/engine/rule"
)

// Tweaking is a change to several of a rule's settings at once.
type Tweaking struct {
	// Key is the one key concerned; empty means the whole rule.
	Key string
	// Values holds the new values by name, as text such as 28, 7m or false.
	Values map[string]string
	// Revert names the settings whose local tweak ends.
	Revert []string
	// For is how long Values last; zero means until something else changes them.
	For time.Duration
}

// Set tweaks a rule's settings, all or none, whoever owns its definition.
func (s *Store) Set(id string, t Tweaking, edit Edit) ([]Change, error) {
	return s.tweak(id, edit, func(e *ruleEdit, r *rule.Rule) error {
		errs := []error{t.check()}
		for _, name := range t.Revert {
			errs = append(errs, checkName(r, name))
			e.dropLocal(slot{t.Key, name}, Reverted)
		}
		for _, name := range slices.Sorted(maps.Keys(t.Values)) {
			checked, err := r.CheckTweak(rule.Tweak{Key: t.Key, Name: name, Value: t.Values[name]})
			if err != nil {
				errs = append(errs, err)
				continue
			}
			v := value{Text: checked.Value}
			if t.For > 0 {
				v.Expiry = newExpiry(e.draft.now, t.For)
			}
			e.setLocal(slot{checked.Key, checked.Name}, v)
		}
		return errors.Join(errs...)
	})
}

// Revert ends a rule's local tweaks: those of one key, or with an empty key all of them, every key's too.
func (s *Store) Revert(id, key string, edit Edit) ([]Change, error) {
	return s.tweak(id, edit, func(e *ruleEdit, _ *rule.Rule) error {
		for _, at := range sortedSlots(e.Local) {
			if key == "" || at.key == key {
				e.dropLocal(at, Reverted)
			}
		}
		return nil
	})
}

// tweak stores a change to a rule's local layer, provided that all of the layer then takes effect.
func (s *Store) tweak(id string, edit Edit, change func(*ruleEdit, *rule.Rule) error) ([]Change, error) {
	return s.update(edit.By, func(d *draft) error {
		e, err := d.editExisting(id, edit)
		if err != nil {
			return err
		}
		r, err := e.definition()
		if err != nil {
			return err
		}
		if err := change(e, r); err != nil {
			return invalid{err}
		}
		_, _, misfits, err := fit(r, e.Central, e.Local)
		if err != nil {
			return err
		}
		if slots := sortedSlots(misfits); len(slots) > 0 {
			return invalid{misfits[slots[0]]}
		}
		return e.save()
	})
}

func (t Tweaking) check() error {
	if !utf8.ValidString(t.Key) {
		return fmt.Errorf("the key %q is not UTF-8 text", t.Key)
	}
	if t.For < 0 {
		return errors.New("a tweak cannot last for a negative time")
	}
	return nil
}

func checkName(r *rule.Rule, name string) error {
	if slices.Contains(r.SettingNames(), name) {
		return nil
	}
	_, err := r.CheckTweak(rule.Tweak{Name: name})
	return err
}
