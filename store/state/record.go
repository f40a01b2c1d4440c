package state

import (
	"encoding/binary"
	"time"

	"weir/engine/wire"
)

// Kind is what a record of the outbox holds. Each kind has a queue of its own.
type Kind uint8

// The kinds of record.
const (
	Alert Kind = iota
	Late
	Result
	kinds
)

// String names the kind in the plural, as in "3 late readings".
func (k Kind) String() string { return [kinds]string{"alerts", "late readings", "results"}[k] }

// Record is one message for the outputs.
type Record struct {
	Kind                Kind
	Rule, Severity, Key string
	Body                []byte
}

// Entry is a record as a Reader returns it. Its bytes stay valid, and must not be changed.
type Entry struct {
	// Number counts the records of one kind.
	Number                    uint64
	Rule, Severity, Key, Body []byte
	queued                    moment
}

// moment is a time by two clocks, in milliseconds: the wall clock may be wrong or step,
// and the time since Open means nothing after a restart.
type moment struct{ wall, running int64 }

func momentSince(opened time.Time) moment {
	now := time.Now()
	return moment{now.UnixMilli(), now.Sub(opened).Milliseconds()}
}

// entryOverhead is the most that an entry takes beyond its texts.
const entryOverhead = 4 + 7*binary.MaxVarintLen64

func (r *Record) size() int {
	return entryOverhead + len(r.Rule) + len(r.Severity) + len(r.Key) + len(r.Body)
}

func appendEntry(dst []byte, number uint64, queued moment, r *Record) []byte {
	start := len(dst)
	dst = wire.AppendUint(append(dst, 0, 0, 0, 0), number)
	dst = wire.AppendInt(wire.AppendInt(dst, queued.wall), queued.running)
	dst = wire.AppendBytes(wire.AppendBytes(wire.AppendBytes(dst, r.Rule), r.Severity), r.Key)
	dst = append(dst, r.Body...)
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start))
	return dst
}

// cutEntry returns the first entry of data, and its length there; 0 if there is none.
func cutEntry(data []byte) (e Entry, length int) {
	if len(data) < 4 {
		return e, 0
	}
	if length = int(binary.LittleEndian.Uint32(data)); length < 4 || length > len(data) {
		return e, 0
	}
	r := wire.NewReader(data[4:length:length])
	e.Number, e.queued.wall, e.queued.running = r.Uint(), r.Int(), r.Int()
	e.Rule, e.Severity, e.Key, e.Body = r.Bytes(), r.Bytes(), r.Bytes(), r.Rest()
	if r.Done() != nil {
		return Entry{}, 0
	}
	return e, length
}
