package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"weir/engine/expr"
)

const (
	parkedName = "parked.jsonl"
	// At maxParkedBytes the file becomes parked.jsonl.old, in place of the one before.
	maxParkedBytes = 8 << 20
)

// Park writes an entry that the output will never accept to parked.jsonl, so that the caller can move past it.
// If that fails, the entry is reported as lost: it must not hold up those behind it.
func (r *Reader) Park(e *Entry, reason string) {
	s := r.store
	line, err := json.Marshal(struct {
		At     time.Time       `json:"at"`
		Output string          `json:"output"`
		Reason string          `json:"reason"`
		Record json.RawMessage `json:"record"`
	}{time.Now().UTC(), r.Output, reason, expr.AppendPayload(nil, e.Body)})
	if err == nil {
		err = s.appendParked(append(line, '\n'))
	}
	if err != nil {
		s.lost(fmt.Sprintf("%s refused one of the %s of rule %s, and it could not be parked: %v", r.Output, r.Kind, e.Rule, err))
	}
}

func (s *Store) appendParked(line []byte) error {
	s.parking.Lock()
	defer s.parking.Unlock()
	path := filepath.Join(s.dir, parkedName)
	var size int64
	if info, err := os.Stat(path); err == nil {
		size = info.Size()
	}
	if size >= maxParkedBytes {
		if _, err := os.Stat(path + ".old"); err == nil {
			s.lost("the oldest parked records were deleted to make room for more")
		}
		if err := s.Disk.Rename(path, path+".old"); err != nil {
			return err
		}
		size = 0
	}
	file, err := s.Disk.Open(path)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(line, size)
	return errors.Join(err, file.Sync(), file.Close(), s.Disk.SyncDir(s.dir))
}
