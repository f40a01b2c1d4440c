package kv

import (
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/klauspost/compress/s2"

	"weir/engine/wire"
	"weir/store/durable"
)

// Version is that of the files and of every record in them, whoever writes it: no record carries one of its own.
// Raise it when any of them changes.
const Version = 1

// ErrNewer means that the data is in a format that this program does not know yet.
var ErrNewer = errors.New("written by a newer version of weir; run that version, or choose another data folder")

// Space keeps one user's keys apart from another's. It is the first byte of a stored key.
type Space byte

// The spaces, in the order of their keys.
const (
	Outbox Space = iota
	State
)

type opKind byte

const (
	opDeletePrefix opKind = iota // first, so that a prefix sorts before the key that equals it
	opDelete
	opPut
)

// op is one change. Its key includes the space.
type op struct {
	kind       opKind
	key, value []byte
}

func appendOp(dst []byte, kind opKind, space Space, key, value []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(key)+1)<<2|uint64(kind))
	dst = binary.AppendUvarint(dst, uint64(len(value)))
	return append(append(append(dst, byte(space)), key...), value...)
}

func (o op) appendTo(dst []byte) []byte {
	return appendOp(dst, o.kind, Space(o.key[0]), o.key[1:], o.value)
}

// eachOp calls f with each change in data and the offset at which it ends, until f fails.
func eachOp(data []byte, f func(o op, end int) error) error {
	for at := 0; at < len(data); {
		head, n := binary.Uvarint(data[at:])
		valueSize, m := binary.Uvarint(data[at+max(n, 0):])
		at += n + m
		keySize, left := head>>2, uint64(len(data)-at)
		if n <= 0 || m <= 0 || keySize == 0 || keySize > left || valueSize > left-keySize {
			return wire.ErrMalformed
		}
		split := at + int(keySize)
		end := split + int(valueSize)
		if err := f(op{opKind(head & 3), data[at:split:split], data[split:end:end]}, end); err != nil {
			return err
		}
		at = end
	}
	return nil
}

// role says what a frame is.
type role byte

const (
	roleHeader  role = 'H' // opens a log
	roleChanges role = 'C' // a commit, or part of one
	roleBlock   role = 'B' // sorted records of a checkpoint
	roleTrailer role = 'T' // closes a checkpoint
	roleMark    role = 'M' // the number of a frame known to be durable
)

const (
	flagFirst  = 1 << iota // of its commit
	flagLast               // of its commit or checkpoint
	flagPacked             // its body is compressed with S2
)

const (
	stampSize = 23
	// bodyOffset is where a frame's own contents begin.
	bodyOffset = durable.FrameHeader + stampSize
)

// stamp opens the payload of every frame. Its first byte is the version, now and in any later format.
type stamp struct {
	role  role
	flags byte
	store uint64 // random, so that the files of two folders are never mixed
	// number counts the log's frames. In a checkpoint it is the last frame folded in.
	number uint64
	block  uint32
}

// appendFrame appends a frame made of s and body.
func (s stamp) appendFrame(dst, body []byte) []byte {
	start := len(dst)
	dst = append(append(dst, make([]byte, durable.FrameHeader)...), Version, byte(s.role), s.flags)
	dst = binary.LittleEndian.AppendUint64(dst, s.store)
	dst = binary.LittleEndian.AppendUint64(dst, s.number)
	dst = append(binary.LittleEndian.AppendUint32(dst, s.block), body...)
	durable.Seal(dst[start:])
	return dst
}

func cutStamp(payload []byte) (s stamp, body []byte, err error) {
	if len(payload) > 0 && payload[0] > Version {
		return s, nil, ErrNewer
	}
	if len(payload) < stampSize {
		return s, nil, durable.ErrDamaged
	}
	return stamp{
		role: role(payload[1]), flags: payload[2],
		store:  binary.LittleEndian.Uint64(payload[3:]),
		number: binary.LittleEndian.Uint64(payload[11:]),
		block:  binary.LittleEndian.Uint32(payload[19:]),
	}, payload[stampSize:], nil
}

func openFrame(frame []byte) (s stamp, body []byte, err error) {
	payload, _, err := durable.CutFrame(frame)
	if err != nil {
		return s, nil, err
	}
	return cutStamp(payload)
}

// span is a frame and its place in a file.
type span struct {
	stamp
	offset int64
	size   int
}

// read returns the frame's body, unpacked. It may lie in buffer.
func (s span) read(file io.ReaderAt, buffer *[]byte) ([]byte, error) {
	if cap(*buffer) < s.size {
		*buffer = make([]byte, s.size+s.size/8)
	}
	frame := (*buffer)[:s.size]
	if _, err := file.ReadAt(frame, s.offset); err != nil {
		return nil, err
	}
	found, body, err := openFrame(frame)
	if err == nil && found != s.stamp {
		err = durable.ErrDamaged
	}
	if err == nil && s.flags&flagPacked != 0 {
		return s2.Decode(nil, body)
	}
	return body, err
}

// scanFile lists the sound frames of a file, as far as it can be read. A missing file has none.
func scanFile(path string) (spans []span, err error) {
	file, size, err := openSized(path)
	if err != nil {
		return nil, unlessDamage(err)
	}
	defer file.Close()
	readErr := durable.Scan(file, size, func(offset int64, payload []byte) {
		s, _, stampErr := cutStamp(payload)
		if stampErr == nil {
			spans = append(spans, span{s, offset, durable.FrameHeader + len(payload)})
		} else if errors.Is(stampErr, ErrNewer) {
			err = &fs.PathError{Op: "read", Path: path, Err: ErrNewer}
		}
	})
	return spans, errors.Join(err, unlessDamage(readErr))
}

func openSized(path string) (*os.File, int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}

// IsDamage tells an error that means that data is gone from one, such as a missing
// permission, that leaves it to be read another time.
func IsDamage(err error) bool {
	for _, damage := range []error{durable.ErrDamaged, fs.ErrNotExist, io.EOF, syscall.EIO, syscall.EBADMSG} {
		if errors.Is(err, damage) {
			return true
		}
	}
	return false
}

func unlessDamage(err error) error {
	if IsDamage(err) {
		return nil
	}
	return err
}
