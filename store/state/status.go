package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"weir/engine/report"
	"weir/store/durable"
)

const (
	// A loss stays among the problems for lossShown.
	lossShown  = time.Hour
	lossesKept = 16
	// Each report of an overflow is itself an alert for the full outbox, so they are spaced out.
	overflowEvery = time.Minute
)

// Status is the condition of the data folder. Counts run from the start of this process.
type Status struct {
	// Durable is false while commits cannot be stored; Error then says why.
	Durable         bool   `json:"durable"`
	Error           string `json:"error,omitempty"`
	FreeBytes       int64  `json:"free_bytes"`
	TotalBytes      int64  `json:"total_bytes"`
	CheckpointBytes int64  `json:"checkpoint_bytes"`
	LogBytes        int64  `json:"log_bytes"`
	OutboxBytes     int64  `json:"outbox_bytes"`
	OutboxLimit     int64  `json:"outbox_limit"`
	Commits         int64  `json:"commits"`
	Checkpoints     int64  `json:"checkpoints"`
	WrittenBytes    int64  `json:"written_bytes"`
	DroppedAlerts   int64  `json:"dropped_alerts"`
	DroppedLate     int64  `json:"dropped_late"`
	DroppedResults  int64  `json:"dropped_results"`
}

type loss struct {
	words string
	at    time.Time
}

type losses struct {
	untold []string
	recent []loss
	// overflow is the last report of dropped records, which counted those in told.
	overflow loss
	told     [kinds]int64
}

// lost records a loss, unless it has been recorded lately in the same words.
func (s *Store) lost(words string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := &s.losses
	if slices.ContainsFunc(l.recent, func(old loss) bool { return old.words == words && time.Since(old.at) < lossShown }) {
		return
	}
	s.Log.Error("stored data was damaged or lost", "detail", words)
	l.recent = append(l.recent[max(len(l.recent)-lossesKept+1, 0):], loss{words, time.Now()})
	l.untold = append(l.untold[max(len(l.untold)-lossesKept+1, 0):], words)
}

// Losses returns, in words and once each, what was damaged or dropped. It is cheap when there is nothing.
func (s *Store) Losses() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := &s.losses
	untold := l.untold
	l.untold = nil
	if dropped := s.dropped(); dropped != l.told && time.Since(l.overflow.at) >= overflowEvery {
		l.told, l.overflow = dropped, loss{overflowWords(dropped), time.Now()}
		s.Log.Error(l.overflow.words)
		untold = append(untold, l.overflow.words)
	}
	return untold
}

func (s *Store) dropped() (dropped [kinds]int64) {
	for kind := range kinds {
		dropped[kind] = s.queues[kind].dropped
	}
	return dropped
}

// overflowWords gives totals, since an earlier report may itself have been dropped.
func overflowWords(dropped [kinds]int64) string {
	var counts []string
	for kind := range kinds {
		if dropped[kind] > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", dropped[kind], kind))
		}
	}
	return "the outbox was full, and has dropped " + strings.Join(counts, " and ") + " since weir started"
}

// Status returns the condition of the data folder.
func (s *Store) Status() Status {
	db := s.db.Status()
	status := Status{
		Durable: db.WriteErr == nil, CheckpointBytes: db.CheckpointBytes, LogBytes: db.LogBytes, OutboxLimit: s.OutboxBytes,
		Commits: db.Commits, Checkpoints: db.Folds, WrittenBytes: db.Written,
	}
	if db.WriteErr != nil {
		status.Error = db.WriteErr.Error()
	}
	status.FreeBytes, status.TotalBytes, _ = durable.Space(s.dir) // zero if the folder could not be made
	s.mu.Lock()
	defer s.mu.Unlock()
	dropped := s.dropped()
	status.OutboxBytes = s.outboxBytes
	status.DroppedAlerts, status.DroppedLate, status.DroppedResults = dropped[Alert], dropped[Late], dropped[Result]
	return status
}

// Problems says what is wrong with the data folder now, and what was lost in the last hour.
func (s *Store) Problems() []report.Problem {
	var problems []report.Problem
	add := func(code, message, remedy string) {
		problems = append(problems, report.Problem{Code: code, Subject: s.dir, Message: message, Remedy: remedy})
	}
	db, status := s.db.Status(), s.Status()
	switch {
	case db.WriteErr != nil:
		add("disk_unwritable", "nothing can be stored, so a restart would lose open windows and unsent alerts: "+status.Error, diskRemedy(db.WriteErr))
	case db.FoldErr != nil:
		add("checkpoint_failing", "commits are stored, but no checkpoint can be written: "+db.FoldErr.Error(), diskRemedy(db.FoldErr))
	case status.FreeBytes < min(status.TotalBytes/8, maxReserve):
		add("disk_low", "the disk has only "+humanize.IBytes(uint64(status.FreeBytes))+" free, so the outbox cannot grow", diskRemedy(syscall.ENOSPC))
	}
	if _, err := os.Stat(filepath.Join(s.dir, parkedName)); err == nil {
		add("records_parked", "an output refused some records for good; they are parked in "+parkedName, "read the file, then delete it")
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	const outboxRemedy = "bring the outputs back, or raise limits.outbox"
	if dropped := s.dropped(); dropped != s.losses.told || time.Since(s.losses.overflow.at) < lossShown {
		add("outbox_full", overflowWords(dropped), outboxRemedy)
	} else if status.OutboxBytes > s.OutboxBytes/5*4 {
		add("outbox_filling", "the outbox is over 80% full", outboxRemedy)
	}
	for _, l := range s.losses.recent {
		if time.Since(l.at) < lossShown {
			add("data_lost", l.words, "")
		}
	}
	return problems
}

func diskRemedy(err error) string {
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return "free some space; weir recovers by itself"
	case errors.Is(err, syscall.EROFS):
		return "check the storage and mount it for writing; weir recovers by itself"
	case errors.Is(err, fs.ErrPermission):
		return "let weir's user write to the data folder and its files"
	}
	return "check the storage and the kernel's log"
}
