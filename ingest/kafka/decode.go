package kafka

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Where the fields lie in the header of a record batch. Formats before 2 share only the first three.
const (
	offsetAt      = 0
	lengthAt      = 8
	magicAt       = 16
	epochAt       = 12
	checksummedAt = 21
	lastDeltaAt   = 23
	headerLength  = 61
)

// keptRecords bounds the space that is kept for reuse after a very large batch.
const keptRecords = 16 << 10

// extent describes some whole record batches.
type extent struct {
	bytes int
	next  int64 // the offset after them
	epoch int32
}

// measure walks the batches at the start of data, up to the first that reaches limit.
// The last batch of a fetch may be cut off, and is left out.
func measure(data []byte, limit int) (e extent) {
	for e.bytes < limit && len(data) > magicAt {
		size := epochAt + int64(binary.BigEndian.Uint32(data[lengthAt:]))
		if size > int64(len(data)) {
			break
		}
		e.next, e.epoch = int64(binary.BigEndian.Uint64(data[offsetAt:]))+1, noEpoch
		if data[magicAt] >= 2 && size >= headerLength {
			e.next += int64(binary.BigEndian.Uint32(data[lastDeltaAt:]))
			e.epoch = int32(binary.BigEndian.Uint32(data[epochAt:]))
		}
		e.bytes, data = e.bytes+int(size), data[size:]
	}
	return e
}

// record is the little that is kept of a kgo.Record, or a step in the position with no message.
type record struct {
	key, value []byte
	next       int64 // the offset after it
	stamp      int64 // Kafka's timestamp
	time       int64 // the event time, once the merge has asked for it
	epoch      int32
	isMessage  bool
}

// decoder turns fetched batches into records, with no allocation for each. Only the loop uses it.
type decoder struct {
	decompressor kgo.Decompressor
	pools        []kgo.Pool
	slab         []kgo.Record
	used         int
}

// useDecoder borrows the client's decompressor, the only one that franz-go will bound.
func (in *Input) useDecoder(client *kgo.Client) error {
	decompressor, ok := client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
	if !ok {
		return errors.New("the Kafka client has no decompressor")
	}
	d := &decoder{decompressor: decompressor}
	d.pools = []kgo.Pool{d}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.decoder = d
	return nil
}

// GetRecords implements kgo.PoolRecords. The records last until the next piece is decoded.
func (d *decoder) GetRecords(n int) []kgo.Record {
	if d.used+n > len(d.slab) {
		d.slab, d.used = make([]kgo.Record, d.used+n), 0
	}
	d.used += n
	return d.slab[d.used-n : d.used : d.used]
}

// PutRecords implements kgo.PoolRecords.
func (d *decoder) PutRecords([]kgo.Record) {}

// decodePiece moves the next records of p's delivery to its own. It says what it had to leave out, if anything.
func (d *decoder) decodePiece(p *partition) (lost string) {
	from := &p.current
	for opened := 0; lost == "" && len(from.batches) > 0 && len(p.records) < pieceRecords && opened < pieceBytes; {
		if from.open.bytes == 0 {
			var ok bool
			if from.open, ok = d.open(from.batches); !ok {
				return d.decodeWhole(p)
			}
			opened += len(from.open.Records)
		}
		lost = from.open.read(p)
	}
	return lost
}

// decodeWhole leaves the first batch to franz-go, which knows transactions, the older formats and what to say of damage.
func (d *decoder) decodeWhole(p *partition) (lost string) {
	from := &p.current
	piece := measure(from.batches, 1)
	d.used = 0
	decoded, next := kgo.ProcessFetchPartition(
		kgo.ProcessFetchPartitionOpts{Offset: p.decoded, IsolationLevel: kgo.ReadCommitted(), KeepControlRecords: true, Pools: d.pools},
		&kmsg.FetchResponseTopicPartition{RecordBatches: from.batches[:piece.bytes], AbortedTransactions: from.aborted},
		d.decompressor, nil)
	p.records = slices.Grow(p.records, len(decoded.Records)+1)
	for _, r := range decoded.Records {
		if r.Attrs.IsControl() {
			from.closeTransaction(r)
			continue
		}
		p.records = append(p.records, record{
			key: r.Key, value: r.Value, next: r.Offset + 1, stamp: max(r.Timestamp.UnixNano(), 0), epoch: r.LeaderEpoch, isMessage: true,
		})
	}
	if next < piece.next {
		lost = skipped(p, next, piece.next, decoded.Err)
	}
	if len(d.slab) > keptRecords {
		d.slab = nil
	}
	p.finish(piece)
	return lost
}

func skipped(p *partition, from, end int64, cause error) string {
	return fmt.Sprintf("Kafka topic %s, partition %d: offsets %d to %d were skipped, because their batch is damaged or over %d MiB (%v)",
		p.topic.name, p.number, from, end-1, maxBatchBytes>>20, cause)
}

// finish moves past the first batch, whose last offsets may have no record.
func (c *cursor) finish(batch extent) {
	c.current.batches, c.decoded = c.current.batches[batch.bytes:], max(c.decoded, batch.next)
	if n := len(c.records); n == 0 || c.records[n-1].next < c.decoded {
		c.records = append(c.records, record{next: c.decoded, epoch: batch.epoch})
	}
}

// closeTransaction forgets the aborted transaction that a marker ends, so that the producer's later records count.
func (d *delivery) closeTransaction(marker *kgo.Record) {
	i := slices.IndexFunc(d.aborted, func(t kmsg.FetchResponseTopicPartitionAbortedTransaction) bool {
		return t.ProducerID == marker.ProducerID && t.FirstOffset <= marker.Offset
	})
	if i >= 0 {
		d.aborted = slices.Delete(d.aborted, i, i+1)
	}
}
