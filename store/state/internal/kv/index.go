package kv

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"slices"
	"syscall"
)

const (
	chunkBits = 16
	chunkSize = 1 << chunkBits
	// An entry is the change's position (8 bytes), kind (1), value size (4) and key size (4), then the key.
	entryHeader = 17
)

// change is the newest change to one key or prefix. Its value stays where it was written.
type change struct {
	kind opKind
	key  []byte
	// end orders the changes, and says where the value ends in whatever holds it.
	end  uint64
	size int
}

// index coalesces changes. It holds keys only, in about a third of the memory that a map would take.
type index struct {
	seed   maphash.Seed
	chunks [][]byte
	slots  []uint32 // open addressing; chunk<<chunkBits | offset, plus one
	count  int
}

func newIndex() *index {
	return &index{seed: maphash.MakeSeed(), slots: make([]uint32, 256)}
}

// add notes each change in data, at positions counted from base. Later calls need greater bases.
func (x *index) add(data []byte, base uint64) error {
	return eachOp(data, func(o op, end int) error {
		slot := x.find(o.key, o.kind == opDeletePrefix)
		if *slot == 0 {
			*slot = x.allocate(o.key)
			x.count++
		}
		entry := x.entry(*slot)
		binary.LittleEndian.PutUint64(entry, base+uint64(end))
		entry[8] = byte(o.kind)
		binary.LittleEndian.PutUint32(entry[9:], uint32(len(o.value)))
		if x.count > len(x.slots)/2 {
			x.grow()
		}
		return nil
	})
}

func (x *index) entry(ref uint32) []byte { return x.chunks[(ref-1)>>chunkBits][(ref-1)%chunkSize:] }

func entryKey(entry []byte) []byte {
	return entry[entryHeader:][:binary.LittleEndian.Uint32(entry[13:])]
}

func (x *index) find(key []byte, prefix bool) *uint32 {
	for i := maphash.Bytes(x.seed, key); ; i++ {
		slot := &x.slots[i&uint64(len(x.slots)-1)]
		if *slot == 0 {
			return slot
		}
		if entry := x.entry(*slot); (opKind(entry[8]) == opDeletePrefix) == prefix && bytes.Equal(entryKey(entry), key) {
			return slot
		}
	}
}

func (x *index) allocate(key []byte) uint32 {
	size, last := entryHeader+len(key), len(x.chunks)-1
	if last < 0 || len(x.chunks[last])+size > chunkSize {
		x.chunks = append(x.chunks, newChunk(max(size, chunkSize)))
		last++
	}
	offset := len(x.chunks[last])
	chunk := binary.LittleEndian.AppendUint32(x.chunks[last][:offset+entryHeader-4], uint32(len(key)))
	x.chunks[last] = append(chunk, key...)
	return uint32(last)<<chunkBits | uint32(offset) + 1
}

// newChunk takes memory from the kernel. On Go's heap a large index would count twice towards
// the collector's goal, and stay resident long after its fold.
func newChunk(size int) []byte {
	chunk, err := syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		chunk = make([]byte, size)
	}
	return chunk[:0]
}

// free gives the memory back. No key of the index may be used afterwards.
func (x *index) free() {
	for _, chunk := range x.chunks {
		_ = syscall.Munmap(chunk[:cap(chunk)]) // it declines a chunk from the heap
	}
	x.chunks, x.slots = nil, nil
}

func (x *index) grow() {
	old := x.slots
	x.slots = make([]uint32, 2*len(old))
	for _, ref := range old {
		if ref != 0 {
			entry := x.entry(ref)
			*x.find(entryKey(entry), opKind(entry[8]) == opDeletePrefix) = ref
		}
	}
}

// sort ends the adding, and puts the changes in the order of their keys.
func (x *index) sort() {
	x.slots = slices.DeleteFunc(x.slots, func(ref uint32) bool { return ref == 0 })
	slices.SortFunc(x.slots, func(i, j uint32) int {
		a, b := x.entry(i), x.entry(j)
		if order := bytes.Compare(entryKey(a), entryKey(b)); order != 0 {
			return order
		}
		return cmp.Compare(a[8], b[8])
	})
}

// walk steps through a sorted index, leaving out the changes that a later deletion of a prefix undid.
type walk struct {
	index *index
	next  int
	// deleted are the prefixes around the present key, outermost first. Each is newer than the one before.
	deleted []change
}

// step returns the next change whose key is not above limit. A nil limit is above every key.
func (w *walk) step(limit []byte) (change, bool) {
	for w.next < len(w.index.slots) {
		entry := w.index.entry(w.index.slots[w.next])
		c := change{opKind(entry[8]), entryKey(entry), binary.LittleEndian.Uint64(entry), int(binary.LittleEndian.Uint32(entry[9:]))}
		if limit != nil && bytes.Compare(c.key, limit) > 0 {
			break
		}
		w.next++
		if w.deletedAt(c.key) > c.end {
			continue
		}
		if c.kind == opDeletePrefix {
			w.deleted = append(w.deleted, c)
		}
		return c, true
	}
	return change{}, false
}

// deletedAt returns the position of the newest deletion of a prefix of key, or 0. Keys must not descend.
func (w *walk) deletedAt(key []byte) uint64 {
	for n := len(w.deleted); n > 0; n-- {
		if inner := w.deleted[n-1]; bytes.HasPrefix(key, inner.key) {
			return inner.end
		}
		w.deleted = w.deleted[:n-1]
	}
	return 0
}

// coalesce returns the fewest changes that do what those in data do, less those that keep refuses.
func coalesce(data []byte, keep func(Space) bool) []byte {
	x := newIndex()
	defer x.free()
	_ = x.add(data, 0) // data is appendOp's, and never left memory
	x.sort()
	var kept []byte
	w := walk{index: x}
	for c, ok := w.step(nil); ok; c, ok = w.step(nil) {
		if keep(Space(c.key[0])) {
			kept = op{c.kind, c.key, data[int(c.end)-c.size : c.end]}.appendTo(kept)
		}
	}
	return kept
}
