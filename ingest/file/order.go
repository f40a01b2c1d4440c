package file

import (
	"bytes"
	"errors"
	"io"
	"time"

	"weir/ingest"
	"weir/ingest/payload"
)

// The bounds on what Peek reads. The wait only matters for a pipe that is fed slowly.
const (
	peekMessages = 4096
	peekBytes    = 4 << 20
	peekWait     = 2 * time.Second
)

// Peek returns the next few thousand messages, and leaves them for Next.
// It stops at one that has its time of capture: those are in the order in which they arrived.
func (r *Reader) Peek() ([]ingest.Message, error) {
	var messages []ingest.Message
	var ahead []held
	var first time.Time
	for size := 0; len(ahead) < peekMessages && size < peekBytes; {
		var m ingest.Message
		if err := r.Next(&m); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		m.Key, m.Payload = bytes.Clone(m.Key), bytes.Clone(m.Payload)
		size += len(m.Key) + len(m.Payload) + len(m.Topic)
		if ahead = append(ahead, held{m, r.line}); len(ahead) == 1 {
			first = time.Now()
		}
		if messages = append(messages, m); m.Time != 0 || time.Since(first) > peekWait {
			break
		}
	}
	r.ahead = append(ahead, r.ahead...)
	return messages, nil
}

// IsNewestFirst judges the steps in time at the start of the file. Readings out of order step back
// about as often as forward, so it asks for nearly every step to go back. A table is nearly always
// a sorted export, and needs less proof than messages do.
func (r *Reader) IsNewestFirst(s payload.Steps) bool {
	least := 5
	if r.options.Format == CSV {
		least = 2
	}
	return s.Backward >= least && s.Backward >= 10*s.Forward
}
