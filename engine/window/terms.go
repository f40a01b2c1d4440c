package window

import "weir/engine/rule"

// termsTable numbers the settings that open windows were opened under, so that each window
// holds and stores a small number. An entry lasts as long as a window refers to it.
type termsTable struct {
	entries []terms
	numbers map[*rule.Settings]uint32
	free    []uint32
	unsaved []uint32
}

type terms struct {
	settings *rule.Settings // nil if the entry is free
	windows  int64
	unsaved  bool
}

func (t *termsTable) settings(n uint32) *rule.Settings { return t.entries[n].settings }

func (t *termsTable) of(s *rule.Settings) uint32 {
	if n, ok := t.numbers[s]; ok {
		return n
	}
	n := uint32(len(t.entries))
	if last := len(t.free) - 1; last >= 0 {
		n, t.free = t.free[last], t.free[:last]
	}
	t.set(n, s)
	t.touch(n)
	return n
}

func (t *termsTable) set(n uint32, s *rule.Settings) {
	for uint32(len(t.entries)) <= n {
		t.entries = append(t.entries, terms{})
	}
	if t.numbers == nil {
		t.numbers = map[*rule.Settings]uint32{}
	}
	t.entries[n].settings, t.numbers[s] = s, n
}

func (t *termsTable) hold(n uint32) { t.entries[n].windows++ }

func (t *termsTable) release(n uint32) {
	entry := &t.entries[n]
	if entry.windows--; entry.windows == 0 {
		delete(t.numbers, entry.settings)
		entry.settings = nil
		t.free = append(t.free, n)
		t.touch(n)
	}
}

func (t *termsTable) touch(n uint32) {
	if !t.entries[n].unsaved {
		t.entries[n].unsaved = true
		t.unsaved = append(t.unsaved, n)
	}
}
