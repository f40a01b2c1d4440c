package state

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"weir/engine/wire"
	"weir/store/state/internal/kv"
)

// loadOutbox rebuilds the queues from the last commit.
func (s *Store) loadOutbox() error {
	for i := range s.queues {
		s.queues[i].stored = map[string]uint64{}
	}
	if err := s.db.Each(kv.Outbox, s.restore); err != nil {
		return fmt.Errorf("read the outbox: %w", err)
	}
	s.sweep()
	for i := range s.queues {
		q := &s.queues[i]
		for _, b := range q.blocks {
			q.next = max(q.next, b.end)
			if s.outboxBytes += b.size; !b.filed {
				s.memoryBytes += b.size
			}
		}
		q.committed, q.opened = q.next, q.next
	}
	return nil
}

func (s *Store) restore(key, value []byte) error {
	if len(key) < 2 || Kind(key[1]) >= kinds || key[0] == tagBlock && len(key) < blockKeySize {
		return wire.ErrMalformed
	}
	q, r := &s.queues[key[1]], wire.NewReader(value)
	if key[0] == tagCursor {
		cursor := r.Uint()
		q.stored[string(key[2:])], q.next = cursor, max(q.next, cursor)
		return r.Done()
	}
	b := blockOf(key)
	if n := len(q.blocks); n > 0 && q.blocks[n-1].first == b.first {
		b = q.blocks[n-1]
	} else {
		q.blocks = append(q.blocks, b)
	}
	if len(key) == blockKeySize {
		b.end, b.size, b.filed, b.listed = r.Uint(), int64(r.Uint()), true, true
		return r.Done()
	}
	if !b.filed {
		b.data = append(b.data, value...)
		b.saved = len(b.data)
		b.measure(value)
	}
	return nil
}

// sweep deals with files that no commit lists. After a crash they are delivered or were never
// committed, and go. After damage their listing may be what was lost, so they are taken back.
func (s *Store) sweep() {
	listed := map[string]bool{}
	for i := range s.queues {
		for _, b := range s.queues[i].blocks {
			listed[b.path(s.dir)] = b.filed
		}
	}
	files, _ := os.ReadDir(filepath.Join(s.dir, outboxDir)) // a reader reports any file that it misses
	for _, file := range files {
		path := filepath.Join(s.dir, outboxDir, file.Name())
		b := &block{sealed: true, filed: true}
		if _, err := fmt.Sscanf(file.Name(), fileFormat, &b.kind, &b.first); err != nil || b.kind >= kinds || listed[path] {
			continue
		}
		if !s.db.Damaged() || path != b.path(s.dir) || !s.adopt(b) {
			s.unneeded = append(s.unneeded, path)
		}
	}
	s.removeFiles()
}

func (s *Store) adopt(b *block) bool {
	entries, count, err := b.readFile(s.dir)
	if err != nil || count == 0 {
		return false
	}
	b.measure(entries)
	q := &s.queues[b.kind]
	i, found := slices.BinarySearchFunc(q.blocks, b, func(a, b *block) int { return cmp.Compare(a.first, b.first) })
	if found {
		q.blocks[i] = b
	} else {
		q.blocks = slices.Insert(q.blocks, i, b)
	}
	return true
}
