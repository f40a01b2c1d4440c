// Package file reads saved messages for a replay: JSON lines, a JSON array, CSV,
// and the captures of mosquitto_sub and kcat. It turns each into the messages that a live input would give.
package file

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"weir/engine/report"
	"weir/engine/rule"
	"weir/ingest"
)

// Format is the kind of a file.
type Format string

// The formats. JSONLines also covers one JSON array, and lines that are in a rule's own format.
const (
	Detect    Format = ""
	JSONLines Format = "jsonl"
	CSV       Format = "csv"
	Capture   Format = "capture"
)

const (
	bufferSize = 256 << 10
	// headSize is how much of a file is looked at to find its format and, for CSV, its header.
	headSize = 64 << 10
	// lineGrowth leaves room in a line for a payload of the greatest size with every byte escaped.
	lineGrowth = 7
)

// Options say how to read a file.
type Options struct {
	Format Format
	// Topic is given to messages that have none.
	Topic string
	// Programs are the rules to be run. The fields that they name pick out a CSV file's header.
	Programs []*rule.Program
	// Decimal is the decimal mark of a CSV file, a point or a comma. Zero leaves it to be found.
	Decimal byte
	// MaxPayload is the decoder's limit, from which the limit on a line follows. Zero is the default.
	MaxPayload int
	// Aside is given each line that is no message.
	Aside func(*report.Aside)
}

// source fills m with the next message, or returns io.EOF.
type source func(m *ingest.Message) error

// Reader reads the messages of one file.
type Reader struct {
	options Options
	lines   lines
	next    source
	line    int
	ahead   []held // read by Peek, and not yet by Next
	spool   *spool
}

// held is a copy of a message, with the line that it ends on.
type held struct {
	ingest.Message
	line int
}

// NewReader reads the start of r, which is UTF-8 unless a byte-order mark says otherwise, to find its layout.
func NewReader(r io.Reader, o Options) (*Reader, error) {
	text := transform.NewReader(bufio.NewReaderSize(r, bufferSize), unicode.BOMOverride(transform.Nop))
	limit := headSize + lineGrowth*cmp.Or(o.MaxPayload, ingest.DefaultMaxPayload)
	f := &Reader{options: o, lines: lines{in: bufio.NewReaderSize(text, headSize), end: '\n', limit: limit}}
	head, err := f.lines.head()
	if err != nil {
		return nil, err
	}
	if err := checkText(head); err != nil {
		return nil, err
	}
	if bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(head, '\r') >= 0 {
		f.lines.end = '\r'
	}
	f.options.Format = cmp.Or(o.Format, f.detect(head))
	f.next = f.nextLine
	if f.options.Format == CSV {
		f.next, err = f.openTable(head)
		return f, err
	}
	spansLines := f.spansLines(head, o.Format == Detect)
	if spansLines {
		f.lines.number = 1
		f.next = (&values{reader: f, limit: limit, keepArrays: f.options.Format != Capture && f.hasFormat("senml")}).next
	}
	if f.options.Format == Capture {
		f.next = (&capture{reader: f, source: f.next, byLine: !spansLines, envelope: newEnvelope()}).next
	}
	return f, nil
}

// Format returns the format that was given or found.
func (r *Reader) Format() Format { return r.options.Format }

// Line returns the line on which the last message ended.
func (r *Reader) Line() int { return r.line }

// Next fills m with the next message, which is valid until the next call. At the end it returns io.EOF.
func (r *Reader) Next(m *ingest.Message) error {
	if len(r.ahead) > 0 {
		*m, r.line, r.ahead = r.ahead[0].Message, r.ahead[0].line, r.ahead[1:]
		return nil
	}
	m.Topic = r.options.Topic
	err := r.next(m)
	r.line = r.lines.number
	return err
}

// Close removes what Reverse has written.
func (r *Reader) Close() error {
	if r.spool == nil {
		return nil
	}
	return r.spool.file.Close()
}

func (r *Reader) nextLine(m *ingest.Message) error {
	for {
		line, err := r.lines.next()
		if errors.Is(err, errLongLine) {
			r.setAside(report.TooLarge, err.Error(), line)
		} else if err != nil || !isBlank(line) {
			m.Payload = line
			return err
		}
	}
}

func (r *Reader) setAside(reason report.Reason, detail string, line []byte) {
	r.line = r.lines.number
	r.options.Aside(&report.Aside{Reason: reason, Detail: detail, Topic: r.options.Topic, Payload: line})
}

func (r *Reader) hasFormat(format string) bool {
	return slices.ContainsFunc(r.options.Programs, func(p *rule.Program) bool { return p.Format == format })
}

func isBlank(line []byte) bool {
	return len(line) == 0 || (line[0] <= ' ' && len(bytes.Trim(line, " \t\r\x00")) == 0)
}
