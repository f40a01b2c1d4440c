package payload

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"weir/engine"
	"weir/engine/wire"
	"weir/ingest"
)

const (
	// maxBirthBytes bounds the memory of all births. Past it the nodes born longest ago are forgotten.
	maxBirthBytes = 32 << 20
	// maxBirthTopic keeps the key of a record well within what the store takes.
	maxBirthTopic = 1024
	// entryBytes is about what a table entry takes besides its name.
	entryBytes = 80
)

// births remembers what Sparkplug birth messages said of their metrics, which data messages leave out.
type births struct {
	nodes   map[nodeID]*node
	bytes   int
	count   uint64 // of births so far, to tell their age
	changed map[birthID]bool
}

type nodeID struct{ group, node string }

// birthID is a device of an edge node or, with no device, the node itself.
type birthID struct {
	nodeID
	device string
}

type node struct {
	devices map[string]*birth
	born    uint64
}

// birth is what one birth message said.
//
// Its record is a count, then for each metric that has an alias or is signed: its name,
// whether it has an alias, the alias and the data type. Its key is group/node/device.
type birth struct {
	record []byte
	names  map[uint64][]byte // by alias
	signed map[string]uint64 // data types by name
}

func (t sparkplugTopic) id() birthID { return birthID{nodeID{t.group, t.node}, t.device} }

func (id birthID) key() []byte { return []byte(id.group + "/" + id.node + "/" + id.device) }

func (b *births) of(t sparkplugTopic) *birth { return b.get(t.id()) }

func (b *births) get(id birthID) *birth {
	if n := b.nodes[id.nodeID]; n != nil {
		return n.devices[id.device]
	}
	return nil
}

// name gives a metric that has only an alias its name, and reports whether it has one. B may be nil.
func (b *birth) name(m *metric) bool {
	if len(m.name) == 0 && m.hasAlias && b != nil {
		m.name = b.names[m.alias]
	}
	return len(m.name) > 0
}

func (b *birth) size() int { return len(b.record) + entryBytes*(4+len(b.names)+len(b.signed)) }

// learnBirth takes note of m if it is a birth. It does so whatever the rules are,
// because a rule that is added later cannot ask for the birth again.
func (d *Decoder) learnBirth(m *ingest.Message) bool {
	t := parseSparkplugTopic(m.Topic)
	if (t.kind != "NBIRTH" && t.kind != "DBIRTH") || d.birthsLent || len(m.Topic) > maxBirthTopic {
		return false
	}
	record, err := d.birthRecord(m.Payload)
	if err != nil {
		return false // a rule that reads the topic reports it
	}
	if t.kind == "NBIRTH" {
		d.births.forget(t.id().nodeID) // a new session may give the aliases to other metrics
	}
	if parseSparkplugTopic(d.unknownAlias.topic).id() == t.id() {
		d.unknownAlias = unknownAlias{}
	}
	return d.births.put(t.id().key(), record, true) == nil
}

func (d *Decoder) birthRecord(payload []byte) ([]byte, error) {
	var entries []byte
	var count uint64
	note := func(m metric) error {
		if m.hasAlias || isSigned(m.datatype) {
			entries = wire.AppendBool(wire.AppendBytes(entries, m.name), m.hasAlias)
			entries = wire.AppendUint(wire.AppendUint(entries, m.alias), m.datatype)
			count++
		}
		if len(entries) > d.options.MaxPayload {
			return errTooLarge
		}
		return nil
	}
	err := eachMetric(payload, payloadMetrics, func(m metric) error {
		if err := note(m); err != nil || m.value.number != metricTemplate {
			return err
		}
		return flatten(m, d.options.MaxDepth, func(member metric) error {
			member.hasAlias = false // only a payload's own metrics go by alias
			return note(member)
		})
	})
	return append(wire.AppendUint(nil, count), entries...), err
}

func isSigned(datatype uint64) bool { return datatype >= typeInt8 && datatype <= typeInt64 }

func readBirth(record []byte) (*birth, error) {
	r := wire.NewReader(record)
	b := &birth{record: record, names: map[uint64][]byte{}, signed: map[string]uint64{}}
	for range r.Count() {
		name, hasAlias, alias, datatype := r.Bytes(), r.Bool(), r.Uint(), r.Uint()
		if hasAlias {
			b.names[alias] = name
		}
		if isSigned(datatype) {
			b.signed[string(name)] = datatype
		}
	}
	return b, r.Done()
}

// put keeps a birth's record, and marks it for Save if asked to.
func (b *births) put(key, record []byte, save bool) error {
	parts := strings.SplitN(string(key), "/", 3)
	if len(parts) != 3 {
		return wire.ErrMalformed
	}
	id := birthID{nodeID{parts[0], parts[1]}, parts[2]}
	born, err := readBirth(record)
	if err != nil {
		return err
	}
	if b.nodes == nil {
		b.nodes, b.changed = map[nodeID]*node{}, map[birthID]bool{}
	}
	if b.bytes+born.size() > maxBirthBytes {
		b.makeRoom()
	}
	n := b.nodes[id.nodeID]
	if n == nil {
		n = &node{devices: map[string]*birth{}}
		b.nodes[id.nodeID] = n
	}
	if old := n.devices[id.device]; old != nil {
		b.bytes -= old.size()
	}
	b.count++
	n.devices[id.device], n.born = born, b.count
	b.bytes += born.size()
	if save {
		b.changed[id] = true
	}
	return nil
}

// makeRoom forgets the oldest nodes until a quarter of the room is free.
func (b *births) makeRoom() {
	ids := slices.SortedFunc(maps.Keys(b.nodes), func(x, y nodeID) int { return cmp.Compare(b.nodes[x].born, b.nodes[y].born) })
	for ; b.bytes > maxBirthBytes/4*3; ids = ids[1:] {
		b.forget(ids[0])
	}
}

func (b *births) forget(id nodeID) {
	n := b.nodes[id]
	if n == nil {
		return
	}
	for device, born := range n.devices {
		b.bytes -= born.size()
		b.changed[birthID{id, device}] = true
	}
	delete(b.nodes, id)
}

// Save writes the Sparkplug aliases that have changed since the last Save.
func (d *Decoder) Save(w engine.Writer) {
	for id := range d.births.changed {
		if born := d.births.get(id); born != nil {
			w.Put(id.key(), born.record)
		} else {
			w.Delete(id.key())
		}
	}
	clear(d.births.changed)
}

// Restore takes back a record that Save wrote.
func (d *Decoder) Restore(key, value []byte) error {
	return d.births.put(key, bytes.Clone(value), false)
}
