package state

import (
	"encoding/binary"
	"errors"
	"slices"
	"syscall"

	"weir/engine/wire"
	"weir/store/durable"
	"weir/store/state/internal/kv"
)

const (
	maxBlockBytes = 256 << 10
	// Beyond memoryBlocks blocks' worth, entries move to files.
	memoryBlocks = 8
	// maxMemoryBytes bounds the entries in memory while no file can be written.
	maxMemoryBytes = 16 << 20
	// The outbox leaves an eighth of the disk, up to maxReserve, free for the state and the rules.
	maxReserve = 64 << 20
)

// queue is the outbox's entries of one kind. Only the loop changes it, under Store.mu.
type queue struct {
	blocks    []*block
	next      uint64 // the number of the next entry
	committed uint64 // entries below this may be read
	opened    uint64 // entries below this are from an earlier run
	readers   []*Reader
	stored    map[string]uint64 // the cursors found at start, until Follow
	lastSize  int               // of the last block's data: a guess at the next one's
	dropped   int64
}

// Send adds r to the outbox in the open commit. The outputs see it once Commit has been called.
func (s *Store) Send(r *Record) {
	if !s.unsent {
		s.unsent, s.now = true, momentSince(s.opened)
	}
	q := &s.queues[r.Kind]
	s.mu.Lock()
	if len(q.blocks) == 0 || q.blocks[len(q.blocks)-1].sealed {
		q.blocks = append(q.blocks, &block{kind: r.Kind, first: q.next})
	}
	b := q.blocks[len(q.blocks)-1]
	before := len(b.data)
	if size := r.size(); cap(b.data)-before < size {
		b.data = slices.Grow(b.data, max(size, min(max(before, q.lastSize), s.blockBytes-before+size)))
	}
	b.data = appendEntry(b.data, q.next, s.now, r)
	q.next++
	added := int64(durable.FrameHeader + len(b.data) - before)
	b.end, b.size, b.sealed = q.next, b.size+added, len(b.data) >= s.blockBytes
	s.outboxBytes += added
	s.memoryBytes += added
	s.mu.Unlock()

	if b.sealed || s.outboxBytes > s.OutboxBytes {
		s.makeRoom()
	}
}

// makeRoom holds the outbox to its limits on disk and in memory.
func (s *Store) makeRoom() {
	s.trim()
	for s.outboxBytes > s.OutboxBytes {
		s.evict(s.oldest(func(*block) bool { return true }))
	}
	for s.memoryBytes > memoryBlocks*int64(s.blockBytes) {
		b := s.oldest(func(b *block) bool { return b.sealed && !b.filed })
		if b == nil {
			return
		}
		err := s.file(b)
		if err == nil {
			continue
		}
		if s.memoryBytes <= maxMemoryBytes {
			return
		}
		// Deleting a file makes room only on a disk that is full, and only a lesser kind gives way for that.
		full := errors.Is(err, syscall.ENOSPC)
		s.evict(s.oldest(func(other *block) bool { return other == b || full && other.kind != Alert && other.kind != b.kind }))
	}
}

// oldest returns the first block that fits, in the order in which blocks give way; nil if none does.
func (s *Store) oldest(fits func(*block) bool) *block {
	for _, kind := range []Kind{Late, Result, Alert} {
		if i := slices.IndexFunc(s.queues[kind].blocks, fits); i >= 0 {
			return s.queues[kind].blocks[i]
		}
	}
	return nil
}

// file moves a block from memory to a file.
func (s *Store) file(b *block) error {
	if free, total, err := durable.Space(s.dir); err == nil && free-b.size < min(total/8, maxReserve) {
		return syscall.ENOSPC
	}
	if err := b.writeFile(s.Disk, s.dir, b.data); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	b.data, b.filed = nil, true
	s.memoryBytes -= b.size
	return nil
}

// delivered is the number below which every output has the queue's entries.
func (s *Store) delivered(q *queue) uint64 {
	if !s.followed {
		return 0
	}
	least := q.committed
	for _, r := range q.readers {
		least = min(least, r.cursor.Load())
	}
	return least
}

// trim drops the blocks that every output has.
func (s *Store) trim() {
	for i := range s.queues {
		q := &s.queues[i]
		for delivered := s.delivered(q); len(q.blocks) > 0 && q.blocks[0].end <= delivered; {
			s.drop(q.blocks[0])
		}
	}
}

func (s *Store) evict(b *block) {
	q := &s.queues[b.kind]
	s.drop(b)
	s.removeFiles()
	s.mu.Lock()
	defer s.mu.Unlock()
	q.dropped += b.between(s.delivered(q), b.end)
}

func (s *Store) drop(b *block) {
	q := &s.queues[b.kind]
	s.mu.Lock()
	i := slices.Index(q.blocks, b)
	q.blocks = slices.Delete(q.blocks, i, i+1)
	s.outboxBytes -= b.size
	if b.gone = true; b.filed {
		s.unneeded = append(s.unneeded, b.path(s.dir))
	} else {
		s.memoryBytes -= b.size
		q.lastSize = len(b.data)
	}
	s.mu.Unlock()
	if b.saved > 0 || b.listed {
		s.db.DeletePrefix(kv.Outbox, b.key())
	}
}

// removeFiles deletes the files of dropped blocks. One that will not go is tried again at the next start.
func (s *Store) removeFiles() {
	for _, path := range s.unneeded {
		_ = s.Disk.Remove(path)
	}
	s.unneeded = nil
}

// saveOutbox adds what changed in the outbox to the open commit.
func (s *Store) saveOutbox() {
	for i := range s.queues {
		for _, b := range s.queues[i].blocks {
			switch {
			case b.filed && !b.listed:
				s.db.DeletePrefix(kv.Outbox, b.key())
				s.db.Put(kv.Outbox, b.key(), wire.AppendUint(wire.AppendUint(nil, b.end), uint64(b.size)))
				b.listed = true
			case b.saved < len(b.data):
				s.db.Put(kv.Outbox, binary.BigEndian.AppendUint32(b.key(), uint32(b.saved)), b.data[b.saved:])
				b.saved = len(b.data)
			}
		}
		for _, r := range s.queues[i].readers {
			if cursor := r.cursor.Load(); cursor != r.saved {
				r.save(cursor)
			}
		}
	}
}

// release lets the outputs read all that has been sent.
func (s *Store) release() {
	if !s.unsent {
		return
	}
	s.unsent = false
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range s.queues {
		if q := &s.queues[i]; q.committed < q.next {
			q.committed = q.next
			for _, r := range q.readers {
				select {
				case r.ready <- struct{}{}:
				default:
				}
			}
		}
	}
}
