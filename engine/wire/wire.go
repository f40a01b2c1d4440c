// Package wire writes and reads the fields of stored records: varints, floats and counted bytes.
package wire

import (
	"encoding/binary"
	"errors"
	"math"
)

const millisecond = 1_000_000

// ErrMalformed means that a record ended early or has bytes left over.
var ErrMalformed = errors.New("malformed record")

// AppendUint appends v as a varint.
func AppendUint(dst []byte, v uint64) []byte { return binary.AppendUvarint(dst, v) }

// AppendInt appends v as a zigzag varint.
func AppendInt(dst []byte, v int64) []byte { return binary.AppendVarint(dst, v) }

// AppendFixed appends v in eight bytes, which suits Unix nanoseconds.
func AppendFixed(dst []byte, v int64) []byte {
	return binary.LittleEndian.AppendUint64(dst, uint64(v))
}

// AppendSpan appends a number of nanoseconds: briefly if it is whole milliseconds, as most are.
func AppendSpan(dst []byte, v int64) []byte {
	if v%millisecond != 0 {
		return AppendFixed(AppendInt(dst, 1), v)
	}
	return AppendInt(dst, v/millisecond*2)
}

// AppendFloat appends v's eight bytes.
func AppendFloat(dst []byte, v float64) []byte { return AppendFixed(dst, int64(math.Float64bits(v))) }

// AppendBool appends v as one byte.
func AppendBool(dst []byte, v bool) []byte {
	if v {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// AppendBytes appends v behind its length.
func AppendBytes[T string | []byte](dst []byte, v T) []byte {
	return append(AppendUint(dst, uint64(len(v))), v...)
}

// Reader takes a record apart. After a fault it returns zeros, and Done reports the fault.
type Reader struct {
	rest   []byte
	failed bool
}

// NewReader reads from record without copying it.
func NewReader(record []byte) *Reader { return &Reader{rest: record} }

// Uint reads what AppendUint wrote.
func (r *Reader) Uint() uint64 {
	v, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.Fail()
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

// Int reads what AppendInt wrote.
func (r *Reader) Int() int64 {
	v := r.Uint()
	return int64(v>>1) ^ -int64(v&1)
}

// Fixed reads what AppendFixed wrote.
func (r *Reader) Fixed() int64 {
	if len(r.rest) < 8 {
		r.Fail()
		return 0
	}
	v := binary.LittleEndian.Uint64(r.rest)
	r.rest = r.rest[8:]
	return int64(v)
}

// Span reads what AppendSpan wrote.
func (r *Reader) Span() int64 {
	v := r.Int()
	if v == 1 {
		return r.Fixed()
	}
	return v / 2 * millisecond
}

// Float reads what AppendFloat wrote.
func (r *Reader) Float() float64 { return math.Float64frombits(uint64(r.Fixed())) }

// Bool reads what AppendBool wrote.
func (r *Reader) Bool() bool { return r.Uint() != 0 }

// Count reads a number of items that follow, each of at least one byte.
func (r *Reader) Count() int {
	n := r.Uint()
	if n > uint64(len(r.rest)) {
		r.Fail()
		return 0
	}
	return int(n)
}

// Bytes reads what AppendBytes wrote. The result points into the record.
func (r *Reader) Bytes() []byte {
	n := r.Count()
	v := r.rest[:n:n]
	r.rest = r.rest[n:]
	return v
}

// Text reads what AppendBytes wrote, as a copy.
func (r *Reader) Text() string { return string(r.Bytes()) }

// More reports whether anything is left to read.
func (r *Reader) More() bool { return len(r.rest) > 0 }

// Rest takes all that is left.
func (r *Reader) Rest() []byte {
	rest := r.rest
	r.rest = nil
	return rest
}

// Fail marks the record as malformed, for a caller that finds an impossible value in it.
func (r *Reader) Fail() { r.rest, r.failed = nil, true }

// Done reports whether the record was read exactly to its end.
func (r *Reader) Done() error {
	if r.failed || len(r.rest) > 0 {
		return ErrMalformed
	}
	return nil
}
