package rules

import "errors"

// Detach makes all that came from head office the gateway's own, for one that no longer follows it.
// Central settings become local tweaks, so every value in force stays.
func (s *Store) Detach(by string) ([]Change, error) {
	return s.update(by, func(d *draft) error {
		var errs []error
		for _, r := range d.base.sorted(kindRule) {
			errs = append(errs, d.detachRule(r.name))
		}
		for _, r := range d.base.sorted(kindList) {
			errs = append(errs, d.detachList(r))
		}
		return errors.Join(errs...)
	})
}

const detached = "no longer central"

func (d *draft) detachRule(id string) error {
	e, err := d.editRule(id)
	if err != nil {
		return err
	}
	if e.Origin == Central {
		e.Origin = Local
		d.note(Change{Origin: Local, Action: Replaced, Rule: id, Detail: detached})
	}
	for _, at := range sortedSlots(e.Central) {
		if _, tweaked := e.Local[at]; !tweaked && e.exists() {
			e.setLocal(at, value{Text: e.Central[at].Text})
		}
		e.dropCentral(at)
	}
	return errors.Join(e.dropMisfits(), e.save())
}

func (d *draft) detachList(r *record) error {
	view, err := r.listView()
	if err != nil || view.Origin != Central {
		return err
	}
	d.note(Change{Origin: Local, Action: Replaced, List: r.name, New: countEntries(view.Size), Detail: detached})
	_, err = putJSON(d, r.recordID, &listState{Local, view.List.Entries()})
	return err
}
