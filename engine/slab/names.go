package slab

import "hash/maphash"

// Names gives each distinct name a dense number, and reuses the numbers of removed names.
// It takes a third of the memory of a map, which also keeps it in the processor's cache.
// The zero value is empty.
type Names struct {
	names Slab[string]
	free  []uint32
	// slots is a hash table with linear probing, whose length is a power of two.
	slots []slot
	seed  maphash.Seed
}

type slot struct {
	hash   uint32 // 0 if the slot is empty
	number uint32
}

// Len is the number of names.
func (n *Names) Len() int { return int(n.names.Len()) - len(n.free) }

// Name returns the name with this number, or "" if it has been removed.
func (n *Names) Name(number uint32) string { return *n.names.At(number) }

// Find returns the number of name.
func (n *Names) Find(name string) (number uint32, ok bool) {
	if len(n.slots) == 0 {
		return 0, false
	}
	return find(n, name, fold(maphash.String(n.seed, name)))
}

// FindBytes is Find without the copy that making a string would cost.
func (n *Names) FindBytes(name []byte) (number uint32, ok bool) {
	if len(n.slots) == 0 {
		return 0, false
	}
	return find(n, name, fold(maphash.Bytes(n.seed, name)))
}

func fold(hash uint64) uint32 { return uint32(hash) | 1<<31 }

func find[T string | []byte](n *Names, name T, hash uint32) (number uint32, ok bool) {
	for i := n.home(hash); n.slots[i].hash != 0; i = n.home(i + 1) {
		if s := n.slots[i]; s.hash == hash && n.Name(s.number) == string(name) {
			return s.number, true
		}
	}
	return 0, false
}

func (n *Names) home(hash uint32) uint32 { return hash & uint32(len(n.slots)-1) }

// Add numbers a name that is not there yet. The number is one that was removed, or else the next unused.
func (n *Names) Add(name string) (number uint32) {
	if n.Len() >= len(n.slots)*4/5 {
		n.grow()
	}
	if last := len(n.free) - 1; last >= 0 {
		number, n.free = n.free[last], n.free[:last]
	} else {
		number = n.names.Grow()
	}
	*n.names.At(number) = name
	n.insert(slot{fold(maphash.String(n.seed, name)), number})
	return number
}

func (n *Names) grow() {
	old := n.slots
	if n.slots = make([]slot, max(8, 2*len(old))); old == nil {
		n.seed = maphash.MakeSeed()
	}
	for _, s := range old {
		if s.hash != 0 {
			n.insert(s)
		}
	}
}

func (n *Names) insert(s slot) {
	i := n.home(s.hash)
	for n.slots[i].hash != 0 {
		i = n.home(i + 1)
	}
	n.slots[i] = s
}

// Remove frees a number that is in use.
func (n *Names) Remove(number uint32) {
	gone := slot{fold(maphash.String(n.seed, n.Name(number))), number}
	hole := n.home(gone.hash)
	for n.slots[hole] != gone {
		hole = n.home(hole + 1)
	}
	// Each later slot of the run moves back into the hole, unless that would put it before its home.
	for i := n.home(hole + 1); n.slots[i].hash != 0; i = n.home(i + 1) {
		if n.home(i-n.slots[i].hash) >= n.home(i-hole) {
			n.slots[hole], hole = n.slots[i], i
		}
	}
	n.slots[hole], *n.names.At(number), n.free = slot{}, "", append(n.free, number)
}
