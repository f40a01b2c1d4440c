package payload

import "weir/engine/expr"

const (
	noSlot = -1
	// bareField is the name of a payload or an element that is not an object.
	bareField = "value"
	// Up to this many names are quicker to compare than to hash.
	fewNames = 16
)

// fieldSet is the paths wanted from a payload, as a tree, each with a slot for its value.
type fieldSet struct {
	root  field
	slots int
}

// field is a place in a payload that is wanted itself, or has something wanted inside it.
type field struct {
	name   string
	wanted bool
	slot   int

	members []*field
	byName  map[string]*field // the members, when there are many
	lengths uint64            // a bit for the length of each member's name, modulo 64
	items   map[int]*field
}

// add returns the slot of path, which is new unless path was added before.
// A reading that is an array is the bare field, so [0] and value[0] are the same.
func (s *fieldSet) add(path expr.Path) int {
	f := &s.root
	if len(path) > 0 && path[0].Index >= 0 {
		f = f.addMember(bareField)
	}
	for _, segment := range path {
		if segment.Index >= 0 {
			f = f.addItem(segment.Index)
		} else {
			f = f.addMember(segment.Name)
		}
	}
	if !f.wanted {
		f.wanted, f.slot = true, s.newSlot()
	}
	return f.slot
}

func (s *fieldSet) newSlot() int {
	s.slots++
	return s.slots - 1
}

func (f *field) addItem(index int) *field {
	if f.items == nil {
		f.items = map[int]*field{}
	}
	if f.items[index] == nil {
		f.items[index] = &field{}
	}
	return f.items[index]
}

func (f *field) addMember(name string) *field {
	if known := f.member([]byte(name)); known != nil {
		return known
	}
	added := &field{name: name}
	f.members = append(f.members, added)
	f.lengths |= 1 << (len(name) % 64)
	if len(f.members) > fewNames {
		if f.byName == nil {
			f.byName = map[string]*field{}
		}
		for _, m := range f.members[len(f.byName):] {
			f.byName[m.name] = m
		}
	}
	return added
}

// member returns the wanted member of that name, or nil. F may be nil.
func (f *field) member(name []byte) *field {
	if f == nil || f.lengths&(1<<(uint(len(name))%64)) == 0 {
		return nil
	}
	if f.byName != nil {
		return f.byName[string(name)]
	}
	for _, m := range f.members {
		if len(m.name) == len(name) && (len(name) == 0 || m.name[0] == name[0]) && m.name == string(name) {
			return m
		}
	}
	return nil
}

// item returns the wanted array item at that index, or nil. F may be nil.
func (f *field) item(index int) *field {
	if f == nil || f.items == nil {
		return nil
	}
	return f.items[index]
}

// Extractor reads a fixed set of top-level fields from JSON objects, as a Decoder would.
type Extractor struct {
	fields  fieldSet
	scanner scanner
}

// NewExtractor returns an Extractor of the named fields, for objects nested at most maxDepth deep.
func NewExtractor(maxDepth int, names ...string) *Extractor {
	e := &Extractor{}
	for _, name := range names {
		e.fields.add(expr.Field(name))
	}
	e.scanner = scanner{maxDepth: maxDepth, values: make([]expr.Value, len(names))}
	return e
}

// Extract returns the fields in the order of their names. They are valid until the next call.
// With an error it returns those that came before the fault.
func (e *Extractor) Extract(object []byte) ([]expr.Value, error) {
	clear(e.scanner.values)
	e.scanner.text = e.scanner.text[:0]
	return e.scanner.values, e.scanner.scan(trim(object), &e.fields.root)
}
