package history

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"weir/engine/alarm"
	"weir/store/durable"
)

// The file is a copy of the whole history with what came later appended. Appending spends credit,
// which grows by 15.6 MB a day. When there is more to save than credit, only the peaks are appended,
// so after a kill the chart is coarser. A clean stop saves everything.
const (
	creditPerTick  = 180 * int(tickEvery/time.Second)
	startingCredit = 64 << 10
	maxCredit      = 256 << 10
	// writeCost is charged on top of an append's length, since flash is written in whole pages.
	writeCost  = 4 << 10
	leastWrite = 4 << 10
	// Values wait this long, to share a write. Alerts wait only for credit.
	valuesWait = time.Minute

	// A whole history takes about half of this, so the file is rewritten less than twice a day.
	maxFileBytes = 12 << 20
	frameBytes   = 64 << 10
	leastPoints  = 5
)

type file struct {
	disk    durable.FS
	path    string
	size    int64 // up to the end of the last sound frame
	foreign bool  // it could not be read, so it is left as it is
	credit  int
	savedAt time.Duration
	cursor  int // the series to append first, so that all get their turn
}

func (s *Store) load() error {
	err := s.scan()
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	s.file.foreign = errors.Is(err, errNewerFormat)
	return err
}

var errNewerFormat = errors.New("the file was written by a newer weir")

func (s *Store) scan() error {
	f, err := os.Open(s.file.path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	var newest uint64
	err = durable.Scan(f, info.Size(), func(offset int64, payload []byte) {
		newest = max(newest, s.restore(payload))
		s.file.size = offset + durable.FrameHeader + int64(len(payload))
	})
	if newest > formatVersion {
		return fmt.Errorf("%w (format %d, and this one reads %d)", errNewerFormat, newest, formatVersion)
	}
	return err
}

func (s *Store) saveIfDue() {
	f := &s.file
	f.credit = min(f.credit+creditPerTick, maxCredit)
	if f.foreign || f.credit < writeCost+leastWrite {
		return
	}
	frame := s.takeUnsaved(f.credit - writeCost)
	if frame == nil {
		return
	}
	f.credit -= writeCost + len(frame)
	err := f.append(frame)
	if err == nil && f.size > maxFileBytes {
		if err = s.rewrite(); err != nil {
			f.credit -= maxFileBytes // Trying again at once would wear a disk that is already failing.
		}
	}
	s.report(err)
}

func (f *file) append(frame []byte) error {
	out, err := f.disk.Open(f.path)
	if err != nil {
		return err
	}
	_, err = out.WriteAt(frame, f.size)
	if err = errors.Join(err, out.Truncate(f.size+int64(len(frame))), out.Sync(), out.Close()); err == nil {
		f.size += int64(len(frame))
	}
	return err
}

// takeUnsaved returns a frame of about budget bytes at most, or nil if nothing is due.
func (s *Store) takeUnsaved(budget int) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	valuesDue := s.dirty && s.room.now-s.file.savedAt >= valuesWait
	if !valuesDue && s.alerts.unsaved == 0 {
		return nil
	}
	var w frameWriter
	w.reset()
	if !valuesDue {
		s.takeAlerts(&w, budget)
		return w.sealed()
	}
	s.takeAlerts(&w, budget/2)
	s.takeValues(&w, budget)
	s.file.savedAt = s.room.now
	return w.sealed()
}

// takeAlerts writes as many of the newest unsaved alerts as fit.
func (s *Store) takeAlerts(w *frameWriter, budget int) {
	bodies := s.alerts.bodies()
	first := len(bodies)
	for first > max(len(bodies)-s.alerts.unsaved, 0) && len(bodies[first-1]) <= budget {
		first--
		budget -= len(bodies[first])
	}
	for _, body := range bodies[first:] {
		w.alert(body)
	}
	s.alerts.unsaved = 0
}

// takeValues gives each series with unsaved points an equal part of what is left of budget.
func (s *Store) takeValues(w *frameWriter, budget int) {
	all, waiting := s.room.all, 1
	for _, series := range all {
		waiting += min(series.unsaved, 1)
	}
	share := max((budget-len(w.frame))/waiting/pointBytes-1, leastPoints)
	var samples []alarm.Sample
	for range all {
		if len(w.frame) >= budget {
			return
		}
		s.file.cursor = (s.file.cursor + 1) % len(all)
		if series := all[s.file.cursor]; series.unsaved > 0 {
			samples = series.appendLast(samples[:0], series.unsaved)
			w.series(series, Thin(samples, share))
			series.unsaved = 0
		}
	}
	s.dirty = false
}

// rewrite replaces the file by a copy of the whole history. Record is held up for one series at a time.
func (s *Store) rewrite() error {
	var size int64
	err := durable.Replace(s.file.disk, s.file.path, func(f durable.File) (err error) {
		size, err = s.writeAll(io.NewOffsetWriter(f, 0))
		return err
	})
	if err != nil {
		return fmt.Errorf("save the history: %w", err)
	}
	s.file.size = size
	return nil
}

func (s *Store) writeAll(out io.Writer) (size int64, err error) {
	var w frameWriter
	w.reset()
	s.mu.Lock()
	for _, body := range s.alerts.bodies() {
		w.alert(body)
	}
	s.alerts.unsaved = 0
	all := slices.Clone(s.room.all)
	s.mu.Unlock()

	var samples []alarm.Sample
	for _, series := range all {
		if len(w.frame) >= frameBytes {
			if _, err := out.Write(w.sealed()); err != nil {
				return 0, err
			}
			size += int64(len(w.frame))
			w.reset()
		}
		s.mu.Lock()
		samples = series.appendLast(samples[:0], series.len())
		series.unsaved = 0
		s.mu.Unlock()
		if len(samples) > 0 {
			w.series(series, samples)
		}
	}
	_, err = out.Write(w.sealed())
	return size + int64(len(w.frame)), err
}
