package rules

import (
	"encoding/json"
	"fmt"
	"slices"

	"weir/engine/rule"
	"weir/engine/strict"
)

// Absent is the Edit.IfVersion which demands that the rule or list does not exist yet.
const Absent = -1

// Edit says who makes a change, and on what condition.
type Edit struct {
	// By goes into the history.
	By string
	// IfVersion refuses the edit with ErrConflict unless the rule or list is still at this Version.
	// Zero accepts any.
	IfVersion int64
}

// check compares the condition with the version found, which is Absent if there is none.
func (e Edit) check(id recordID, version int64) error {
	switch e.IfVersion {
	case 0, version:
		return nil
	case Absent:
		return fmt.Errorf("%s %s already exists (%w); edit that one, or choose another name", id.kind, id.name, ErrConflict)
	}
	return fmt.Errorf("%s %s was %w since it was read; look at it again, and then repeat the edit", id.kind, id.name, ErrConflict)
}

// draft is a transaction that is being put together.
type draft struct {
	base    *contents
	limits  rule.Limits
	now     Moment
	by      string
	changed map[recordID]*record // nil for one that is deleted
	history []Change
}

// update runs edit on the latest contents and stores all of its changes, or none.
// It returns them, without the expiries that it met on the way. If it changes nothing, nothing is written.
func (s *Store) update(by string, edit func(*draft) error) ([]Change, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var d *draft
	err := s.disk.locked(func() error {
		s.disk.checked = s.disk.checked && s.disk.mainErr == nil // an edit is worth a try at mending
		if err := s.disk.load(); err != nil {
			return err
		}
		s.noteLosses()
		d = &draft{base: s.disk.now, limits: s.limits, now: s.clock(), by: by, changed: map[recordID]*record{}}
		if err := edit(d); err != nil || len(d.changed) == 0 {
			return err
		}
		return s.commit(d)
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(d.history, func(c Change) bool { return c.Action == Expired }), nil
}

func (s *Store) commit(d *draft) error {
	history := make([]storedChange, len(d.history))
	for i, change := range d.history {
		var err error
		if history[i], err = change.stored(); err != nil {
			return err
		}
	}
	if err := s.disk.save(d.changed, history); err != nil {
		return fmt.Errorf("the change could not be stored in %s: %w; check that the disk has space and that this user may write to it",
			s.disk.path(mainFile), err)
	}
	close(s.changed)
	s.changed = make(chan struct{})
	return nil
}

func (d *draft) get(id recordID) *record {
	if r, ok := d.changed[id]; ok {
		return r
	}
	return d.base.records[id]
}

// put sets a record's body and returns the record.
func (d *draft) put(id recordID, body string) *record {
	if old := d.base.records[id]; old != nil && old.body == body {
		delete(d.changed, id)
		return old
	}
	d.changed[id] = newRecord(id, d.base.revision+1, body)
	return d.changed[id]
}

func putJSON[T ruleState | listState](d *draft, id recordID, state *T) (*record, error) {
	body, err := json.Marshal(state)
	if err != nil {
		return nil, err
	}
	return d.put(id, string(body)), nil
}

func (d *draft) remove(id recordID) {
	if d.get(id) != nil {
		d.changed[id] = nil
	}
}

// note adds a change to the history.
func (d *draft) note(c Change) {
	c.ID, c.At, c.By = d.base.changes+int64(len(d.history))+1, d.now.Wall.UTC(), d.by
	if c.Action == Expired { // whichever edit stores an expiry, it is nobody's doing
		c.By = ""
	}
	d.history = append(d.history, c)
}

func (d *draft) notFound(id recordID) error {
	var names []string
	for _, r := range d.base.sorted(id.kind) {
		names = append(names, r.name)
	}
	if near := strict.Nearest(id.name, names); near != "" && near != id.name {
		return fmt.Errorf("%s %q was %w; did you mean %s?", id.kind, id.name, ErrNotFound, near)
	}
	return fmt.Errorf("%s %q was %w; `weir rules list` shows what there is", id.kind, id.name, ErrNotFound)
}

func ownedCentrally(id recordID) error {
	remedy := "change it in the central database"
	if id.kind == kindRule {
		remedy += ", or tweak its settings here (enabled=false turns it off)"
	}
	return fmt.Errorf("%s %s is %w; %s", id.kind, id.name, ErrCentral, remedy)
}
