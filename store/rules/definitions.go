package rules

import (
	"errors"
	"maps"
	"slices"

	"weir/engine/rule"
)

// Apply adds or replaces the rules and lists of a file, all or none, and leaves the others alone.
// Like every edit, it returns what it changed. The store keeps the file's rules: do not change them afterwards.
func (s *Store) Apply(f *rule.File, by string) ([]Change, error) {
	return s.update(by, func(d *draft) error {
		if err := d.checkFile(f); err != nil {
			return err
		}
		var errs []error
		for _, name := range slices.Sorted(maps.Keys(f.Lists)) {
			errs = append(errs, d.putList(name, f.Lists[name], Local))
		}
		for _, r := range f.Rules {
			errs = append(errs, d.putRule(r, Edit{}))
		}
		return errors.Join(append(errs, d.checkCount())...)
	})
}

// Put adds or replaces one rule.
func (s *Store) Put(r *rule.Rule, edit Edit) ([]Change, error) {
	return s.update(edit.By, func(d *draft) error {
		if err := d.checkFile(&rule.File{Rules: []*rule.Rule{r}}); err != nil {
			return err
		}
		return errors.Join(d.putRule(r, edit), d.checkCount())
	})
}

// Delete removes a rule and its local tweaks.
func (s *Store) Delete(id string, edit Edit) ([]Change, error) {
	return s.update(edit.By, func(d *draft) error {
		e, err := d.editExisting(id, edit)
		if err != nil {
			return err
		}
		if e.Origin == Central {
			return ownedCentrally(e.id)
		}
		e.undefine()
		return e.save()
	})
}

// Export returns every definition and list, without tweaks. Applying the result changes nothing.
func (s *Store) Export() (*rule.File, error) {
	snapshot, err := s.Snapshot()
	if err != nil {
		return nil, err
	}
	f := &rule.File{Lists: map[string][]string{}}
	for _, view := range snapshot.Rules {
		f.Rules = append(f.Rules, view.Rule)
	}
	for _, list := range snapshot.Lists {
		f.Lists[list.Name] = list.List.Entries()
	}
	return f, nil
}

// checkFile refuses rules that are invalid, past a limit, or name a list that will not exist.
func (d *draft) checkFile(f *rule.File) error {
	var lists []string
	for _, r := range d.base.sorted(kindList) {
		lists = append(lists, r.name)
	}
	errs := []error{f.CheckLists(lists)}
	for _, r := range f.Rules {
		errs = append(errs, d.limits.Check(r))
	}
	if err := errors.Join(errs...); err != nil {
		return invalid{err}
	}
	return nil
}

func (d *draft) putRule(r *rule.Rule, edit Edit) error {
	e, err := d.editRule(r.ID)
	if err != nil {
		return err
	}
	if err := edit.check(e.id, e.version); err != nil {
		return err
	}
	if err := e.define(r, Local); err != nil {
		return err
	}
	return e.save()
}

// checkCount refuses a draft that adds rules beyond the limit. One that adds none passes,
// so that rules can still be edited and deleted after the limit has been lowered.
func (d *draft) checkCount() error {
	after := countRules(d.base.next(d.changed, 0))
	if err := d.limits.CheckCount(after); err != nil && after > countRules(d.base) {
		return invalid{err}
	}
	return nil
}

func countRules(c *contents) (count int) {
	for id, r := range c.records {
		if id.kind != kindRule {
			continue
		}
		if state, err := r.ruleState(); err == nil && state.exists() {
			count++
		}
	}
	return count
}
