package kafka

import (
	"fmt"
	"hash/crc32"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The bits of a batch's attributes.
const (
	codecBits      = 0b111
	appendTimeBit  = 1 << 3
	transactionBit = 1 << 4
	controlBit     = 1 << 5
)

// A piece, which is what is decoded at a time, ends after so many records, or with the batch that reaches so many bytes.
const (
	pieceRecords = 256
	pieceBytes   = 8 << 10
)

// openBatch is an ordinary batch, part read. franz-go decodes only whole batches,
// and for one of a megabyte that takes three more.
type openBatch struct {
	kmsg.RecordBatch // Records holds those that are left, decompressed
	extent
}

// open begins the first of batches, if it is sound, in the present format and in no transaction.
func (d *decoder) open(batches []byte) (b openBatch, ok bool) {
	b.extent = measure(batches, 1)
	batch := batches[:b.bytes]
	if len(batch) < headerLength || batch[magicAt] != 2 || b.ReadFrom(batch) != nil || b.Attributes&(transactionBit|controlBit) != 0 ||
		crc32.Checksum(batch[checksummedAt:], crc32.MakeTable(crc32.Castagnoli)) != uint32(b.CRC) {
		return openBatch{}, false
	}
	if codec := kgo.CompressionCodecType(b.Attributes & codecBits); codec != kgo.CodecNone {
		var err error
		if b.Records, err = d.decompressor.Decompress(b.Records, codec); err != nil {
			return openBatch{}, false
		}
	}
	return b, true
}

// read moves the next piece of b to p's records, and closes b after the last.
func (b *openBatch) read(p *partition) (lost string) {
	for ; b.NumRecords > 0 && len(p.records) < pieceRecords; b.NumRecords-- {
		r, ok := b.cut()
		if !ok {
			lost, b.NumRecords = skipped(p, p.decoded, b.next, fmt.Errorf("%d records cannot be read", b.NumRecords)), 0
			break
		}
		if r.next > p.decoded {
			p.records, p.decoded = append(p.records, r), r.next
		}
	}
	if b.NumRecords <= 0 {
		p.finish(b.extent)
		*b = openBatch{}
	}
	return lost
}

// cut takes the first record off b. Its headers are not needed, and are passed over.
func (b *openBatch) cut() (r record, ok bool) {
	all := kbin.Reader{Src: b.Records}
	fields := kbin.Reader{Src: all.VarintBytes()}
	b.Records = all.Src

	fields.Int8() // attributes, which Kafka does not use
	millis := b.FirstTimestamp + fields.Varlong()
	if b.Attributes&appendTimeBit != 0 {
		millis = b.MaxTimestamp
	}
	r = record{stamp: max(time.UnixMilli(millis).UnixNano(), 0), epoch: b.PartitionLeaderEpoch, isMessage: true}
	r.next = b.FirstOffset + int64(fields.Varint()) + 1
	r.key = fields.VarintBytes()
	r.value = fields.VarintBytes()
	return r, fields.Ok()
}
