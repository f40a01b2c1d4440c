package state

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"weir/engine/wire"
	"weir/store/state/internal/kv"
)

// clockUnsetBefore is the year 2000 in Unix milliseconds: an earlier time is that of a clock not yet set.
const clockUnsetBefore = 946_684_800_000

// Follower is one output's interest in one kind of record.
type Follower struct {
	// Output identifies the output across restarts.
	Output string
	Kind   Kind
}

// Reader is a Follower's place in the outbox. Backlog may be called on any goroutine; the rest belong to one.
type Reader struct {
	Follower
	store  *Store
	queue  *queue
	ready  chan struct{}
	cursor atomic.Uint64 // entries below this are delivered
	saved  uint64        // the cursor as the loop last committed it

	next   uint64 // the first entry that Read has not returned
	block  *block // where Read stopped
	offset int
}

// Follow names all the outputs, once, before the loop starts, and returns a Reader for each.
// One that is known goes on where it stopped. A new one takes over from those that are gone,
// so that an edited address loses nothing; if none is gone, it starts with the next record.
func (s *Store) Follow(followers []Follower) []*Reader {
	readers := make([]*Reader, len(followers))
	for i, f := range followers {
		readers[i] = &Reader{Follower: f, store: s, queue: &s.queues[f.Kind], ready: make(chan struct{}, 1)}
	}
	for kind := range kinds {
		s.place(kind, slices.DeleteFunc(slices.Clone(readers), func(r *Reader) bool { return r.Kind != kind }))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range readers {
		r.queue.readers = append(r.queue.readers, r)
	}
	s.followed = true
	return readers
}

func (s *Store) place(kind Kind, readers []*Reader) {
	q := &s.queues[kind]
	gone := maps.Clone(q.stored)
	for _, r := range readers {
		delete(gone, r.Output)
	}
	start := q.opened
	if len(q.stored) == 0 || s.db.Damaged() {
		start = 0
	}
	for output, cursor := range gone {
		start = min(start, cursor)
		s.db.Delete(kv.Outbox, Follower{output, kind}.key())
	}
	inherited := false
	for _, r := range readers {
		cursor, known := q.stored[r.Output]
		if !known {
			cursor, inherited = start, true
			r.save(cursor)
		}
		r.next, r.saved = cursor, cursor
		r.cursor.Store(cursor)
	}
	for output, cursor := range gone {
		if unsent := q.backlog(cursor); unsent > 0 && !inherited {
			s.lost(fmt.Sprintf("the output %s was removed from the configuration with %d %s unsent", output, unsent, kind))
		}
	}
	q.stored = nil
}

func (f Follower) key() []byte { return append([]byte{tagCursor, byte(f.Kind)}, f.Output...) }

func (r *Reader) save(cursor uint64) {
	r.store.db.Put(kv.Outbox, r.key(), wire.AppendUint(nil, cursor))
	r.saved = cursor
}

// Ready yields when a commit has added entries since it last did.
func (r *Reader) Ready() <-chan struct{} { return r.ready }

// Read appends the next committed entries to dst, about 256 KiB at most, and none if there are none.
// It passes over entries that are lost, which the store reports. After an error it may be called again.
func (r *Reader) Read(dst []Entry) ([]Entry, error) {
	for had := len(dst); len(dst) == had; {
		b, data, end := r.locate()
		if b == nil {
			break
		}
		if data == nil || b != r.block {
			r.block, r.offset = b, 0
		}
		if data == nil {
			var err error
			if data, err = r.store.readBlock(b); err != nil {
				return dst, err
			}
		}
		for e, n := cutEntry(data[r.offset:]); n > 0 && e.Number < end; e, n = cutEntry(data[r.offset:]) {
			if r.offset += n; e.Number >= r.next {
				dst = append(dst, e)
			}
		}
		r.next = end
	}
	return dst, nil
}

// locate returns the block with the next entry, its data if that is in memory, and the end of what may be read in it.
func (r *Reader) locate() (b *block, data []byte, end uint64) {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	for _, b := range r.queue.blocks {
		if b.between(r.next, r.queue.committed) > 0 {
			return b, b.data, min(b.end, r.queue.committed)
		}
	}
	return nil, nil, 0
}

func (s *Store) readBlock(b *block) ([]byte, error) {
	entries, count, err := b.readFile(s.dir)
	if err != nil && !kv.IsDamage(err) {
		return nil, err
	}
	if missing := int64(b.end-b.first) - int64(count); missing > 0 {
		s.mu.Lock()
		known := b.gone
		b.gone = true
		s.mu.Unlock()
		if !known {
			kv.SetAside(s.Disk, b.path(s.dir), filepath.Join(s.dir, outboxDir))
			s.lost(fmt.Sprintf("%d %s in the outbox could not be read: %s was missing or damaged", missing, b.kind, filepath.Base(b.path(s.dir))))
		}
	}
	return entries, nil
}

// Ack says that every entry read so far is dealt with, except for waiting, the last that Read returned.
// The next commit stores that; a crash before it means that they are read again.
func (r *Reader) Ack(waiting []Entry) {
	if len(waiting) > 0 {
		r.cursor.Store(waiting[0].Number)
	} else {
		r.cursor.Store(r.next)
	}
}

// Backlog counts the committed entries that are not acknowledged.
func (r *Reader) Backlog() int64 {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	return r.queue.backlog(r.cursor.Load())
}

func (q *queue) backlog(cursor uint64) (count int64) {
	for _, b := range q.blocks {
		count += b.between(cursor, q.committed)
	}
	return count
}

// Queued returns when e joined the outbox. time.Since of it is right across steps of the wall clock
// for an entry of this run, and at least the length of this run for an earlier one.
func (r *Reader) Queued(e *Entry) time.Time {
	opened := r.store.opened
	if e.Number >= r.queue.opened {
		return opened.Add(time.Duration(e.queued.running) * time.Millisecond)
	}
	if e.queued.wall < clockUnsetBefore {
		return opened
	}
	now := time.Now()
	return now.Add(-max(now.Sub(time.UnixMilli(e.queued.wall)), now.Sub(opened)))
}
