package kafka

import (
	"encoding/binary"
	"hash/crc32"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"
)

// encodeBatch numbers records from first in steps of stride, as compaction may leave them.
func encodeBatch(first int64, count, stride int32, attributes int16) []byte {
	batch := kmsg.RecordBatch{
		FirstOffset: first, PartitionLeaderEpoch: 3, Magic: 2, Attributes: attributes, LastOffsetDelta: count * stride,
		FirstTimestamp: 1_700_000_000_000, MaxTimestamp: 1_700_000_009_000, ProducerID: -1, NumRecords: count,
	}
	for i := range count {
		r := kmsg.Record{TimestampDelta64: int64(i), OffsetDelta: i * stride, Value: binary.AppendVarint(nil, int64(i))}
		if i%3 == 0 {
			r.Key, r.Headers = []byte("key"), []kmsg.Header{{Key: "trace", Value: []byte("7")}}
		}
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		batch.Records = r.AppendTo(batch.Records)
	}
	return sealBatch(batch.AppendTo(nil))
}

func sealBatch(batch []byte) []byte {
	binary.BigEndian.PutUint32(batch[lengthAt:], uint32(len(batch)-epochAt))
	binary.BigEndian.PutUint32(batch[magicAt+1:], crc32.Checksum(batch[checksummedAt:], crc32.MakeTable(crc32.Castagnoli)))
	return batch
}

// decodeAll returns the messages from offset on, the offset after them, and the losses.
func decodeAll(batches []byte, offset int64, step func(*decoder, *partition) string) (messages []record, next int64, lost string) {
	d, p := &decoder{decompressor: kgo.DefaultDecompressor()}, &partition{topic: &topic{name: "t"}}
	for p.current.batches, p.decoded = batches, offset; len(p.current.batches) > 0; p.records = nil {
		lost += step(d, p)
		messages = append(messages, p.records...)
	}
	return slices.DeleteFunc(messages, func(r record) bool { return !r.isMessage }), p.decoded, lost
}

func TestReadingInPiecesAgreesWithFranzGo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var batches []byte
		var end int64
		for range rapid.IntRange(1, 4).Draw(t, "batches") {
			count, stride := rapid.Int32Range(0, 3*pieceRecords).Draw(t, "records"), rapid.Int32Range(1, 3).Draw(t, "stride")
			attributes := rapid.SampledFrom([]int16{0, appendTimeBit, transactionBit}).Draw(t, "attributes")
			batches, end = append(batches, encodeBatch(end, count, stride, attributes)...), end+int64(count*stride)+1
		}
		offset := rapid.Int64Range(0, end-1).Draw(t, "offset")
		got, next, lost := decodeAll(batches, offset, (*decoder).decodePiece)
		want, _, _ := decodeAll(batches, offset, (*decoder).decodeWhole)
		if !reflect.DeepEqual(got, want) || next != end || lost != "" {
			t.Fatalf("read %d records up to %d and lost %q; want franz-go's %d, up to %d", len(got), next, lost, len(want), end)
		}
	})
}

func TestADamagedBatchCostsOnlyItsOwnRecords(t *testing.T) {
	sound := encodeBatch(0, 10, 1, 0)
	flipped := slices.Clone(sound)
	flipped[len(flipped)-1] ^= 1
	for name, c := range map[string]struct {
		batch []byte
		kept  int
		lost  string
	}{
		"a flipped bit":    {flipped, 0, "offsets 0 to 10 were skipped"},
		"a record cut off": {sealBatch(slices.Clone(sound[:len(sound)-2])), 9, "offsets 9 to 10 were skipped"},
	} {
		got, next, lost := decodeAll(slices.Concat(c.batch, encodeBatch(11, 5, 1, 0)), 0, (*decoder).decodePiece)
		if len(got) != c.kept+5 || next != 17 || !strings.Contains(lost, c.lost) {
			t.Errorf("%s: read %d records up to %d, and lost %q", name, len(got), next, lost)
		}
	}
}
