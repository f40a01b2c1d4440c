package state

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"

	"weir/store/durable"
)

const outboxDir = "outbox"

// The first byte of the outbox's keys.
const (
	tagBlock  = 'b' // kind and first number: a block that has a file. With an offset too: entries of one that has none
	tagCursor = 'c' // kind and output: the number of the first entry not yet delivered
)

const (
	blockKeySize = 10
	fileFormat   = "%d-%020d.queue"
)

// block is a run of one queue's entries. It begins in memory, where each commit stores what it
// gained. If the outputs fall behind it moves to a file of its own, which is written once and later
// deleted whole. So a backlog is never rewritten by a fold, and leaves nothing behind.
type block struct {
	kind       Kind
	first, end uint64 // the numbers of its entries
	size       int64  // as a file
	// data is only ever appended to, so readers may keep slices of it. It is nil once the block is filed.
	data   []byte
	filed  bool
	sealed bool
	saved  int  // how much of data the commits hold
	listed bool // whether the commits know of its file
	gone   bool // dropped, or found damaged and reported
}

func (b *block) key() []byte {
	return binary.BigEndian.AppendUint64([]byte{tagBlock, byte(b.kind)}, b.first)
}

func blockOf(key []byte) *block {
	return &block{kind: Kind(key[1]), first: binary.BigEndian.Uint64(key[2:]), sealed: true}
}

func (b *block) path(dir string) string {
	return filepath.Join(dir, outboxDir, fmt.Sprintf(fileFormat, b.kind, b.first))
}

// measure takes in entries that were added to the block.
func (b *block) measure(entries []byte) {
	for e, n := cutEntry(entries); n > 0; e, n = cutEntry(entries) {
		b.end, entries = e.Number+1, entries[n:]
		b.size += int64(durable.FrameHeader + n)
	}
}

// between counts the block's entries that are numbered from low up to, and without, high.
func (b *block) between(low, high uint64) int64 {
	return max(int64(min(b.end, high))-int64(max(b.first, low)), 0)
}

// writeFile frames each entry by itself, so that damage costs only those that it hits.
func (b *block) writeFile(disk durable.FS, dir string, entries []byte) error {
	file := make([]byte, 0, b.size)
	for _, n := cutEntry(entries); n > 0; _, n = cutEntry(entries) {
		file, entries = durable.AppendFrame(file, entries[:n]), entries[n:]
	}
	if err := durable.MakeDir(disk, filepath.Join(dir, outboxDir)); err != nil {
		return err
	}
	return durable.WriteFile(disk, b.path(dir), file)
}

// readFile returns the entries of the block's file that are sound, and their number.
func (b *block) readFile(dir string) (entries []byte, count uint64, err error) {
	file, err := os.ReadFile(b.path(dir))
	if err != nil {
		return nil, 0, err
	}
	entries = make([]byte, 0, len(file))
	err = durable.Scan(bytes.NewReader(file), int64(len(file)), func(_ int64, entry []byte) {
		if _, n := cutEntry(entry); n == len(entry) {
			entries = append(entries, entry...)
			count++
		}
	})
	return entries, count, err
}
