package file

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

var errLongLine = errors.New("the line is far over the limit on a payload")

// lines splits text into lines. Unlike a bufio.Scanner it carries on after one that is too long.
type lines struct {
	in     *bufio.Reader
	end    byte
	limit  int  // on a line, in bytes
	number int  // of the last line read
	hadCR  bool // that line ended in a carriage return, which was removed
	long   []byte
}

// head returns the start of the text without consuming it. It stops at a whole line of JSON,
// so that a pipe from a live subscriber is not kept waiting.
func (l *lines) head() ([]byte, error) {
	for {
		_, err := l.in.Peek(l.in.Buffered() + 1)
		head, _ := l.in.Peek(l.in.Buffered()) // cannot fail
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, bufio.ErrBufferFull):
			return head, nil
		case err != nil:
			return nil, err
		case head[0] == '{' && (bytes.HasSuffix(head, []byte("}\n")) || bytes.HasSuffix(head, []byte("}\r\n"))):
			return head, nil
		}
	}
}

// next returns a line without its end. With errLongLine it returns the start of the line.
func (l *lines) next() ([]byte, error) {
	line, err := l.in.ReadSlice(l.end)
	if err != nil {
		if line, err = l.finish(line, err); err != nil {
			return line, err
		}
	} else {
		line = line[:len(line)-1]
	}
	l.number++
	if l.hadCR = len(line) > 0 && line[len(line)-1] == '\r'; l.hadCR {
		line = line[:len(line)-1]
	}
	return line, nil
}

// comesNext reports whether the next line begins with text.
func (l *lines) comesNext(text string) bool {
	start, _ := l.in.Peek(len(text)) // a fault is met again when the line is read
	return string(start) == text
}

// finish completes a line that is longer than the buffer, or is the last and has no end.
func (l *lines) finish(part []byte, err error) ([]byte, error) {
	l.long = append(l.long[:0], part...)
	for errors.Is(err, bufio.ErrBufferFull) {
		if part, err = l.in.ReadSlice(l.end); len(l.long) <= l.limit {
			l.long = append(l.long, part...)
		}
	}
	switch {
	case err != nil && (!errors.Is(err, io.EOF) || len(l.long) == 0):
		return nil, err
	case len(l.long) > l.limit:
		l.number++
		return l.long, errLongLine
	}
	return bytes.TrimSuffix(l.long, []byte{l.end}), nil
}
