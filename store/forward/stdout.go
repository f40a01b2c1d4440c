package forward

import (
	"context"
	"io"

	"weir/store/state"
)

// lineSender writes each record as a line.
type lineSender struct {
	out   io.Writer
	lines []byte
}

func (*lineSender) check(context.Context) error { return nil }

func (l *lineSender) send(ctx context.Context, entries []state.Entry, _ func(error)) (int, error) {
	lines := l.lines[:0]
	for i := range entries {
		lines = append(append(lines, entries[i].Body...), '\n')
	}
	// Nothing interrupts a write to a pipe that nobody reads. So at a stop, and only then, it is left behind.
	written := make(chan error, 1)
	go func() {
		_, err := l.out.Write(lines)
		written <- err
	}()
	select {
	case <-ctx.Done():
		return 0, ctx.Err()
	case err := <-written:
		if l.lines = lines; err != nil {
			return 0, err
		}
		return len(entries), nil
	}
}

func (*lineSender) close() {}
