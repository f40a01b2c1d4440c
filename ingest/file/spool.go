package file

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"weir/engine/wire"
	"weir/ingest"
)

// spool is a temporary file of messages in blocks, each followed by its length, to be read from the end.
type spool struct {
	file  *os.File
	end   int64    // of the blocks not yet read
	block []byte   // in hand
	rest  [][]byte // its records not yet read
}

const blockFooter = 4

// Reverse reads the rest of the file, and makes Next return it from the last message to the first.
// The messages wait on disk, so that a file of any size takes little memory.
func (r *Reader) Reverse() (err error) {
	file, err := os.CreateTemp("", "weir-replay-")
	if err != nil {
		return fmt.Errorf("making room to reverse the file: %w", err)
	}
	r.spool = &spool{file: file}
	if err := os.Remove(file.Name()); err != nil { // now, so that no way of ending leaves it behind
		return err
	}
	var m ingest.Message
	var record []byte
	for err = r.Next(&m); err == nil; err = r.Next(&m) {
		record = wire.AppendInt(wire.AppendInt(record[:0], int64(r.line)), m.Time)
		record = append(wire.AppendBytes(wire.AppendBytes(record, m.Topic), m.Key), m.Payload...)
		if r.spool.block = wire.AppendBytes(r.spool.block, record); len(r.spool.block) >= bufferSize {
			if err := r.spool.write(); err != nil {
				return err
			}
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	r.next = r.nextSpooled
	return r.spool.write()
}

func (s *spool) write() error {
	n, err := s.file.Write(binary.LittleEndian.AppendUint32(s.block, uint32(len(s.block))))
	s.end, s.block = s.end+int64(n), s.block[:0]
	return err
}

// read loads the last block that has not been read.
func (s *spool) read() error {
	var footer [blockFooter]byte
	if _, err := s.file.ReadAt(footer[:], s.end-blockFooter); err != nil {
		return err
	}
	size := int(binary.LittleEndian.Uint32(footer[:]))
	s.end -= blockFooter + int64(size)
	s.block = slices.Grow(s.block[:0], size)[:size]
	if _, err := s.file.ReadAt(s.block, s.end); err != nil {
		return err
	}
	for records := wire.NewReader(s.block); records.Done() != nil; {
		record := records.Bytes()
		if len(record) == 0 {
			return wire.ErrMalformed
		}
		s.rest = append(s.rest, record)
	}
	return nil
}

func (r *Reader) nextSpooled(m *ingest.Message) error {
	s := r.spool
	for len(s.rest) == 0 {
		if s.end == 0 {
			return io.EOF
		}
		if err := s.read(); err != nil {
			return err
		}
	}
	record := wire.NewReader(s.rest[len(s.rest)-1])
	s.rest = s.rest[:len(s.rest)-1]
	r.lines.number = int(record.Int())
	*m = ingest.Message{Time: record.Int(), Topic: record.Text(), Key: record.Bytes(), Payload: record.Rest()}
	return record.Done()
}
