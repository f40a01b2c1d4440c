package kv

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"runtime/debug"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"weir/store/durable"
)

const (
	bucketName = "blocks"
	blockBytes = 16 << 10
	// batchBytes bounds a bbolt transaction, and so the memory that it holds or maps.
	batchBytes  = 256 << 10
	trailerSize = bodyOffset + 4
)

// checkpoint is a bbolt file of numbered blocks of sorted records. It is written once, under a
// temporary name, and ends in a checksum of all of it. bbolt checks only its meta pages and faults
// on other damage, so it is given only files that match their checksum. From any other file,
// the blocks that are whole are picked out by their own frames.
type checkpoint struct {
	path string
	size int64
	// stamp names the store and the last frame folded in. It is zero if nothing could be read.
	stamp
	missing, sound bool
	salvaged       []span
}

func inspectCheckpoint(path string) (*checkpoint, error) {
	c := &checkpoint{path: path}
	err := c.verify()
	c.sound, c.missing = err == nil, errors.Is(err, fs.ErrNotExist)
	if !IsDamage(err) {
		return c, err
	}
	spans, err := scanFile(path)
	spans = slices.DeleteFunc(spans, func(s span) bool { return s.role != roleBlock })
	// bbolt leaves copies of some blocks behind in its free pages.
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.block, b.block) })
	c.salvaged = slices.CompactFunc(spans, func(a, b span) bool { return a.block == b.block })
	if len(c.salvaged) > 0 {
		c.stamp = c.salvaged[len(c.salvaged)-1].stamp
	}
	return c, err
}

func (c *checkpoint) verify() error {
	file, size, err := openSized(c.path)
	if err != nil {
		return err
	}
	defer file.Close()
	if c.size = size; size < trailerSize {
		return durable.ErrDamaged
	}
	trailer := make([]byte, trailerSize)
	if _, err := file.ReadAt(trailer, size-trailerSize); err != nil {
		return err
	}
	s, body, err := openFrame(trailer)
	if err != nil {
		return &fs.PathError{Op: "read", Path: c.path, Err: err}
	}
	sum, err := checksum(file, size-trailerSize)
	if err != nil {
		return err
	}
	if s.role != roleTrailer || string(body) != string(sum) {
		return durable.ErrDamaged
	}
	c.stamp = s
	return nil
}

func checksum(file io.ReaderAt, size int64) ([]byte, error) {
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	_, err := io.Copy(sum, io.NewSectionReader(file, 0, size))
	return sum.Sum(nil), err
}

// whole reports whether every record can be read.
func (c *checkpoint) whole() bool {
	return c.sound || c.flags&flagLast != 0 && int(c.block) == len(c.salvaged)-1
}

// each calls f with every record that can be read, in order.
func (c *checkpoint) each(f func(o op, end int) error) error {
	if !c.sound {
		return c.eachSalvaged(f)
	}
	var batch []byte
	for next := uint32(0); next <= c.block; {
		var err error
		if batch, next, err = c.readBatch(batch[:0], next); err != nil {
			return fmt.Errorf("read %s: %w", c.path, err)
		}
		if err := eachOp(batch, f); err != nil {
			return err
		}
	}
	return nil
}

// readBatch appends the records of some blocks, from first on. It maps the file anew
// each time, or every page read would stay in the process's resident memory.
func (c *checkpoint) readBatch(dst []byte, first uint32) (batch []byte, next uint32, err error) {
	next = first
	err = withBolt(c.path, &bolt.Options{ReadOnly: true, Timeout: time.Second}, func(db *bolt.DB) error {
		return db.View(func(tx *bolt.Tx) error {
			for bucket := tx.Bucket([]byte(bucketName)); next <= c.block && len(dst) < batchBytes; next++ {
				_, records, err := openFrame(bucket.Get(blockKey(next)))
				if err != nil {
					return err
				}
				dst = append(dst, records...)
			}
			return nil
		})
	})
	return dst, next, err
}

func (c *checkpoint) eachSalvaged(f func(o op, end int) error) error {
	if len(c.salvaged) == 0 {
		return nil
	}
	file, err := os.Open(c.path)
	if err != nil {
		return err
	}
	defer file.Close()
	var buffer []byte
	for _, block := range c.salvaged {
		records, err := block.read(file, &buffer)
		if err != nil {
			return err
		}
		if err := eachOp(records, f); err != nil {
			return err
		}
	}
	return nil
}

func blockKey(n uint32) []byte { return binary.BigEndian.AppendUint32(nil, n) }

// withBolt opens a bbolt file for use. A card that fails under the memory map gives an error, not a crash.
func withBolt(path string, options *bolt.Options, use func(*bolt.DB) error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("bbolt failed: %v", fault)
		}
	}()
	db, err := bolt.Open(path, 0o600, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	return use(db)
}

// Records calls put with each record, ascending by key. A key begins with its Space.
type Records func(put func(key, value []byte) error) error

// writeCheckpoint replaces the checkpoint at path, and returns the new one's size.
func writeCheckpoint(disk durable.FS, path string, store, through uint64, records Records) (size int64, err error) {
	err = durable.Replace(disk, path, func(file durable.File) error {
		w := blockWriter{stamp: stamp{role: roleBlock, store: store, number: through}}
		// No sync is needed before Replace's own: until then the file has a temporary name.
		options := &bolt.Options{NoSync: true, NoGrowSync: true, NoFreelistSync: true, PageSize: pageSize, Timeout: time.Second}
		if err := withBolt(path+durable.TempSuffix, options, func(db *bolt.DB) error { return w.write(db, records) }); err != nil {
			return err
		}
		info, err := os.Stat(path + durable.TempSuffix)
		if err != nil {
			return err
		}
		size = info.Size()
		sum, err := checksum(file, size)
		if err != nil {
			return err
		}
		trailer := stamp{role: roleTrailer, store: store, number: through, block: w.block - 1}
		_, err = file.WriteAt(trailer.appendFrame(nil, sum), size)
		return err
	})
	return size, err
}

// blockWriter packs records into blocks, and blocks into transactions.
type blockWriter struct {
	stamp          // of the next block
	records []byte // of the next block
	batch   []byte // frames not yet in bbolt
	ends    []int  // of each frame in batch
}

func (w *blockWriter) write(db *bolt.DB, records Records) error {
	err := records(func(key, value []byte) error {
		if w.records = (op{opPut, key, value}).appendTo(w.records); len(w.records) < blockBytes {
			return nil
		}
		if w.closeBlock(); len(w.batch) < batchBytes {
			return nil
		}
		return db.Update(w.storeBatch)
	})
	if err != nil {
		return err
	}
	w.flags = flagLast
	w.closeBlock()
	return db.Update(w.storeBatch)
}

func (w *blockWriter) closeBlock() {
	w.batch = w.appendFrame(w.batch, w.records)
	w.ends = append(w.ends, len(w.batch))
	w.records = w.records[:0]
	w.block++
}

func (w *blockWriter) storeBatch(tx *bolt.Tx) error {
	bucket, err := tx.CreateBucketIfNotExists([]byte(bucketName))
	if err != nil {
		return err
	}
	bucket.FillPercent = 1
	start, first := 0, w.block-uint32(len(w.ends))
	for i, end := range w.ends {
		if err := bucket.Put(blockKey(first+uint32(i)), w.batch[start:end]); err != nil {
			return err
		}
		start = end
	}
	w.batch, w.ends = w.batch[:0], w.ends[:0]
	return nil
}
