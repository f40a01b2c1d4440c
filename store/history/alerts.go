package history

import (
	"bytes"
	"encoding/json"
	"slices"

	"weir/engine/wire"
)

const alertGenerationBytes = 512 << 10

// alertLog keeps the newest alerts in two buffers that take turns, so that a flood allocates nothing.
type alertLog struct {
	older, newer []byte // counted bodies, oldest first
	unsaved      int
}

func (l *alertLog) add(body []byte) {
	if len(l.newer)+len(body) > alertGenerationBytes {
		l.older, l.newer = l.newer, l.older[:0]
	}
	l.newer = wire.AppendBytes(l.newer, body)
}

// bodies lists the alerts, oldest first. They are valid until the next add.
func (l *alertLog) bodies() [][]byte {
	var bodies [][]byte
	for _, generation := range [][]byte{l.older, l.newer} {
		for r := wire.NewReader(generation); r.More(); {
			bodies = append(bodies, r.Bytes())
		}
	}
	return bodies
}

// Alert keeps a copy of an alert's JSON among the recent ones.
func (s *Store) Alert(body []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.alerts.add(body)
	s.alerts.unsaved++
	s.changed = true
}

// Alerts returns at most limit recent alerts, newest first, of those that are wanted.
func (s *Store) Alerts(limit int, wanted func(body []byte) bool) []json.RawMessage {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := []json.RawMessage{}
	for _, body := range slices.Backward(s.alerts.bodies()) {
		if len(found) == limit {
			break
		}
		if wanted(body) {
			found = append(found, bytes.Clone(body))
		}
	}
	return found
}
