package rules

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const (
	historyKept = 20_000
	longestKept = 16 << 10 // of an old or new value
)

// History returns the latest changes to the rule or list of that name, or to all for "", newest first.
// A limit of 0 gives all that are kept.
func (s *Store) History(name string, limit int) ([]Change, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.refresh(); err != nil {
		return nil, err
	}
	changes := []Change{}
	if s.disk.now.changes == 0 {
		return changes, nil
	}
	var stored []storedChange
	err := s.disk.locked(func() error {
		return transact(s.disk.path(mainFile), false, func(tx *sql.Tx) error {
			return eachChange(tx, name, limit, func(c storedChange) { stored = append(stored, c) })
		})
	})
	if err != nil {
		s.disk.checked = false
		return nil, fmt.Errorf("cannot read the history: %w", err)
	}
	for _, c := range stored {
		var change Change
		if err := json.Unmarshal([]byte(c.body), &change); err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	return changes, nil
}

// storedChange is a row of the history table.
type storedChange struct {
	id            int64
	subject, body string
}

func (c Change) stored() (storedChange, error) {
	c.Old, c.New = shorten(c.Old, longestKept), shorten(c.New, longestKept)
	body, err := json.Marshal(c)
	return storedChange{c.ID, c.Rule + c.List, string(body)}, err
}

func shorten(text string, length int) string {
	if len(text) <= length {
		return text
	}
	return strings.ToValidUTF8(text[:length], "") + "…"
}

func (c storedChange) checksum() int64 {
	return checksum(strconv.FormatInt(c.id, 10), c.subject, c.body)
}

// eachChange visits the sound rows, newest first, and fails at the end if it met any others.
func eachChange(tx *sql.Tx, subject string, limit int, visit func(storedChange)) error {
	rows, err := tx.Query("SELECT id, subject, checksum, body FROM history WHERE ?1 IN ('', subject) ORDER BY id DESC LIMIT ?2",
		subject, cmp.Or(limit, -1))
	if err != nil {
		return err
	}
	defer rows.Close()
	var damage error
	for rows.Next() {
		var c storedChange
		var sum int64
		if rows.Scan(&c.id, &c.subject, &sum, &c.body) != nil || sum != c.checksum() {
			damage = errors.New("an entry of the history does not match its checksum")
			continue
		}
		visit(c)
	}
	return errors.Join(rows.Err(), damage)
}

func appendHistory(tx *sql.Tx, history []storedChange, newest int64) error {
	insert, err := tx.Prepare("REPLACE INTO history VALUES (?, ?, ?, ?)")
	if err != nil {
		return err
	}
	for _, c := range history[max(0, len(history)-historyKept):] {
		if _, err := insert.Exec(c.id, c.subject, c.checksum(), c.body); err != nil {
			return err
		}
	}
	_, err = tx.Exec("DELETE FROM history WHERE id <= ?", newest-historyKept)
	return err
}

// salvageHistory returns every sound entry of either file, oldest first.
func (d *disk) salvageHistory() []storedChange {
	found := map[int64]storedChange{}
	for _, name := range []string{spareFile, mainFile} {
		// Either may be missing or damaged; that has been reported.
		_ = transact(d.path(name), false, func(tx *sql.Tx) error {
			return eachChange(tx, "", 0, func(c storedChange) {
				if c.id <= d.now.changes {
					found[c.id] = c
				}
			})
		})
	}
	return slices.SortedFunc(maps.Values(found), func(a, b storedChange) int { return cmp.Compare(a.id, b.id) })
}
