package rules

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize/english"

	"weir/engine/expr"
	"weir/engine/rule"
)

// entriesNamed is how many added or removed entries the history names.
const entriesNamed = 20

type listState struct {
	Origin  Origin   `json:"origin"`
	Entries []string `json:"entries"`
}

// ListView is a list as it stands.
type ListView struct {
	Name    string     `json:"name"`
	Origin  Origin     `json:"origin"`
	Version int64      `json:"version"`
	Size    int        `json:"size"`
	List    *expr.List `json:"-"`
}

// listView decodes and indexes a list's record, once.
func (r *record) listView() (*ListView, error) {
	if r.list == nil {
		var state listState
		if err := json.Unmarshal([]byte(r.body), &state); err != nil {
			return nil, fmt.Errorf("list %s: %w", r.name, err)
		}
		r.list = &ListView{Name: r.name, Origin: state.Origin, Version: r.version, Size: len(state.Entries), List: expr.NewList(state.Entries)}
	}
	return r.list, nil
}

// PutList adds or replaces a list.
func (s *Store) PutList(name string, entries []string, edit Edit) ([]Change, error) {
	return s.update(edit.By, func(d *draft) error {
		old, err := d.list(name)
		if err != nil {
			return err
		}
		if err := edit.check(recordID{kindList, name}, old.Version); err != nil {
			return err
		}
		return d.putList(name, entries, Local)
	})
}

// DeleteList removes a list that no rule uses.
func (s *Store) DeleteList(name string, edit Edit) ([]Change, error) {
	return s.update(edit.By, func(d *draft) error {
		id := recordID{kindList, name}
		old, err := d.list(name)
		switch {
		case err != nil:
			return err
		case old.Version == Absent:
			return d.notFound(id)
		case old.Origin == Central:
			return ownedCentrally(id)
		}
		for _, r := range d.base.sorted(kindRule) {
			if view := r.ruleView(d.now); view.Program != nil && slices.Contains(view.Program.Lists, name) {
				return invalid{fmt.Errorf("rule %s uses the list %s; change or delete that rule first", r.name, name)}
			}
		}
		d.deleteList(old)
		return edit.check(id, old.Version)
	})
}

// list returns the named list, or an empty one whose Version is Absent.
func (d *draft) list(name string) (*ListView, error) {
	if r := d.get(recordID{kindList, name}); r != nil {
		return r.listView()
	}
	return &ListView{Name: name, Version: Absent}, nil
}

func (d *draft) putList(name string, entries []string, origin Origin) error {
	id := recordID{kindList, name}
	old, err := d.list(name)
	if err != nil {
		return err
	}
	same := old.Version != Absent && slices.Equal(old.List.Entries(), entries)
	if same && origin == old.Origin {
		return nil
	}
	difference := listDifference(old.List.Entries(), entries)
	if origin == Local && old.Origin == Central {
		if difference == "" {
			return nil
		}
		return ownedCentrally(id)
	}
	if err := checkList(name, entries); err != nil {
		return invalid{fmt.Errorf("list %s: %w", name, err)}
	}
	change := Change{Origin: origin, Action: Added, List: name, New: countEntries(len(entries))}
	if old.Version != Absent {
		change.Action, change.Old, change.Detail = Replaced, countEntries(old.Size), difference
	}
	d.note(change)
	_, err = putJSON(d, id, &listState{origin, entries})
	return err
}

func (d *draft) deleteList(old *ListView) {
	d.remove(recordID{kindList, old.Name})
	d.note(Change{Origin: old.Origin, Action: Deleted, List: old.Name, Old: countEntries(old.Size), Detail: listDifference(old.List.Entries(), nil)})
}

func checkList(name string, entries []string) error {
	for _, entry := range entries {
		if !utf8.ValidString(entry) {
			return fmt.Errorf("%q is not UTF-8 text", entry)
		}
	}
	return rule.CheckList(name, entries)
}

func countEntries(n int) string { return english.Plural(n, "entry", "entries") }

// listDifference names the first few entries that were added and removed; it is empty if there are none.
func listDifference(before, after []string) string {
	var parts []string
	if added := missingFrom(before, after); added != "" {
		parts = append(parts, "added "+added)
	}
	if removed := missingFrom(after, before); removed != "" {
		parts = append(parts, "removed "+removed)
	}
	return strings.Join(parts, "; ")
}

func missingFrom(list, entries []string) string {
	present := make(map[string]bool, len(list))
	for _, entry := range list {
		present[entry] = true
	}
	missing := slices.DeleteFunc(slices.Clone(entries), func(entry string) bool { return present[entry] })
	switch {
	case len(missing) == 0:
		return ""
	case len(missing) > entriesNamed:
		return fmt.Sprintf("%.100q and %d more", missing[:entriesNamed], len(missing)-entriesNamed)
	}
	return fmt.Sprintf("%.100q", missing)
}
