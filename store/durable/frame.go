package durable

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
)

// FrameHeader is the length of what precedes a frame's payload: a magic number, the payload's
// length, the payload's CRC-32C, and a CRC-32C of those three, so that a damaged length is never believed.
const FrameHeader = 16

const (
	frameMagic = "\xf7wr\x01"
	scanBuffer = 64 << 10
)

// ErrDamaged means that bytes are not the frame that they should be.
var ErrDamaged = errors.New("checksum mismatch")

// Checksum continues the CRC-32C sum, which starts at 0, over data.
func Checksum(sum uint32, data []byte) uint32 {
	return crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), data)
}

// AppendFrame appends payload as a frame.
func AppendFrame(dst, payload []byte) []byte {
	start := len(dst)
	dst = append(append(dst, make([]byte, FrameHeader)...), payload...)
	Seal(dst[start:])
	return dst
}

// Seal makes a frame, in place, of FrameHeader spare bytes and the payload behind them.
func Seal(frame []byte) {
	payload := frame[FrameHeader:]
	copy(frame, frameMagic)
	binary.LittleEndian.PutUint32(frame[4:], uint32(len(payload)))
	binary.LittleEndian.PutUint32(frame[8:], Checksum(0, payload))
	binary.LittleEndian.PutUint32(frame[12:], Checksum(0, frame[:12]))
}

// frameLength returns the whole length of the frame that data begins, if its header is sound.
func frameLength(data []byte) (int64, bool) {
	if len(data) < FrameHeader || string(data[:4]) != frameMagic ||
		binary.LittleEndian.Uint32(data[12:]) != Checksum(0, data[:12]) {
		return 0, false
	}
	return FrameHeader + int64(binary.LittleEndian.Uint32(data[4:])), true
}

// CutFrame returns the payload of the frame that data begins with, and the bytes after that frame.
func CutFrame(data []byte) (payload, rest []byte, err error) {
	n, ok := frameLength(data)
	if !ok || n > int64(len(data)) || binary.LittleEndian.Uint32(data[8:]) != Checksum(0, data[FrameHeader:n]) {
		return nil, nil, ErrDamaged
	}
	return data[FrameHeader:n], data[n:], nil
}

// ReadFrame returns the payload of a stream's next frame, or io.EOF if the stream ends before it.
func ReadFrame(r io.Reader) ([]byte, error) {
	var frame bytes.Buffer
	if _, err := io.CopyN(&frame, r, FrameHeader); err != nil {
		return nil, err
	}
	if n, ok := frameLength(frame.Bytes()); ok {
		if _, err := frame.ReadFrom(io.LimitReader(r, n-FrameHeader)); err != nil {
			return nil, err
		}
	}
	payload, _, err := CutFrame(frame.Bytes())
	return payload, err
}

// Scan calls found for each sound frame in the first size bytes of r, and passes over all else:
// padding, torn writes and damage. The payload is valid during the call. An error is r's own.
func Scan(r io.ReaderAt, size int64, found func(offset int64, payload []byte)) error {
	in := bufio.NewReaderSize(io.NewSectionReader(r, 0, size), scanBuffer)
	var frame []byte
	for offset := int64(0); size-offset >= FrameHeader; {
		if _, err := in.Peek(FrameHeader); err != nil {
			return err
		}
		window, _ := in.Peek(in.Buffered()) // cannot fail
		skip := bytes.Index(window, []byte(frameMagic))
		if skip < 0 {
			skip = len(window) - len(frameMagic) + 1
		}
		if n, ok := frameLength(window); ok && n <= size-offset {
			frame = slices.Grow(frame[:0], int(n))[:n]
			if copied := copy(frame, window); copied < len(frame) {
				if _, err := r.ReadAt(frame[copied:], offset+int64(copied)); err != nil {
					return err
				}
			}
			if payload, _, err := CutFrame(frame); err == nil {
				found(offset, payload)
				skip = len(frame)
			}
		}
		skipped, err := in.Discard(max(skip, 1))
		if err != nil {
			return err
		}
		offset += int64(skipped)
	}
	return nil
}
