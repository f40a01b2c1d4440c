package rules

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"math/bits"
	"net/url"
	"os"
	"path/filepath"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"weir/store/durable"
)

// format is the version of the schema and of the records' bodies. It is stored twice, as SQLite's
// user_version and in the head table, so that a flipped bit is not taken for a later version.
const format = 1

// SQLite checks its own structure but not the values in it, so every row has a checksum.
// A body comes last in its row, where reading the other columns does not touch it.
const schema = `CREATE TABLE head (format INTEGER, revision INTEGER, changes INTEGER, total INTEGER, checksum INTEGER);
CREATE TABLE history (id INTEGER PRIMARY KEY, subject TEXT, checksum INTEGER, body TEXT);
CREATE TABLE records (kind TEXT, name TEXT, version INTEGER, checksum INTEGER, body TEXT, PRIMARY KEY (kind, name))`

var errDamaged = errors.New("damaged")

// transact runs do in one transaction on an existing database.
//
// A rollback journal with synchronous=EXTRA keeps the last commit through a power cut. Unlike WAL
// it needs no shared memory, so the file can be read on a full or read-only disk.
func transact(path string, write bool, do func(*sql.Tx) error) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	dsn := url.URL{Scheme: "file", Path: path, RawQuery: "mode=rw&_busy_timeout=5000&_synchronous=EXTRA&_txlock=immediate&_pragma=temp_store(memory)"}
	db, err := sql.Open("sqlite", dsn.String())
	if err != nil {
		return err
	}
	defer db.Close()
	tx, err := db.BeginTx(context.Background(), &sql.TxOptions{ReadOnly: !write})
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // fails only after a commit, or when closing rolls back anyway
	if err := do(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// readDatabase returns a database's contents. Given what it held before, it reads only the records
// that differ; given nil, it checks every byte. With errDamaged it returns the records that are sound.
func readDatabase(path string, known *contents) (*contents, error) {
	c := newContents()
	if _, err := os.Stat(path); err != nil {
		return c, err
	}
	err := transact(path, false, func(tx *sql.Tx) error {
		headErr := c.readHead(tx)
		switch {
		case errors.Is(headErr, ErrNewer), isUnavailable(headErr):
			return headErr
		case headErr == nil && known != nil && known.head == c.head:
			c = known
			return nil
		}
		if err := errors.Join(headErr, c.readRecords(tx, known)); err != nil || known != nil {
			return err
		}
		return checkStructure(tx)
	})
	if err == nil && known == nil {
		err = checkWritable(path)
	}
	switch {
	case err == nil:
		return c, nil
	case errors.Is(err, ErrNewer):
		return c, refuseNewer(path, err)
	case isUnavailable(err):
		return c, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return c, fmt.Errorf("%s is %w: %v", path, errDamaged, err) //nolint:errorlint // only the verdict is to be matched
}

func refuseNewer(path string, err error) error {
	return fmt.Errorf("%s was %w; run that version, or restore a backup made by this one", path, err)
}

// CheckFormat returns ErrNewer if Open would, and mends nothing. Any other fault is left for Open.
func CheckFormat(dir string) error {
	for _, name := range []string{mainFile, spareFile} {
		path := filepath.Join(dir, name)
		if err := transact(path, false, newContents().readHead); errors.Is(err, ErrNewer) {
			return refuseNewer(path, err)
		}
	}
	return nil
}

// isUnavailable tells a file that cannot be read just now from one whose bytes are wrong.
func isUnavailable(err error) bool {
	switch sqliteCode(err) {
	case sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM,
		sqlite3.SQLITE_READONLY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_NOMEM:
		return true
	}
	_, ok := errors.AsType[*fs.PathError](err)
	return ok
}

func sqliteCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return sqlite3.SQLITE_OK
}

func (c *contents) readHead(tx *sql.Tx) error {
	var version, second, sum int64
	if err := tx.QueryRow("PRAGMA user_version").Scan(&version); err != nil {
		return err
	}
	err := tx.QueryRow("SELECT format, revision, changes, total, checksum FROM head").Scan(&second, &c.revision, &c.changes, &c.total, &sum)
	flipped := second == format && bits.OnesCount64(uint64(version^format)) == 1
	switch {
	case version > format && !flipped:
		return fmt.Errorf("%w (format %d; this one reads %d)", ErrNewer, version, format)
	case err != nil:
		return err
	case version != format || second != format || sum != c.checksum():
		c.head = head{}
		return errors.New("its head does not match its checksum")
	}
	return nil
}

func (c *contents) readRecords(tx *sql.Tx, known *contents) error {
	body, err := tx.Prepare("SELECT body FROM records WHERE rowid = ?")
	if err != nil {
		return err
	}
	rows, err := tx.Query("SELECT rowid, kind, name, version, checksum FROM records")
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var rowid int64
		var r record
		if rows.Scan(&rowid, &r.kind, &r.name, &r.version, &r.checksum) != nil {
			continue // a row that is skipped shows in the total
		}
		if known != nil {
			if old := known.records[r.recordID]; old != nil && old.version == r.version && old.checksum == r.checksum {
				c.records[r.recordID] = old
				continue
			}
		}
		if body.QueryRow(rowid).Scan(&r.body) == nil && newRecord(r.recordID, r.version, r.body).checksum == r.checksum {
			c.records[r.recordID] = &r
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	if c.sum() != c.total {
		return errors.New("a record is missing or does not match its checksum")
	}
	return nil
}

// checkStructure looks for damage outside the records, which a later edit would trip over.
func checkStructure(tx *sql.Tx) error {
	var verdict, tables string
	err := tx.QueryRow(`SELECT (SELECT integrity_check FROM pragma_integrity_check LIMIT 1),
		(SELECT group_concat(sql, ';' || char(10) ORDER BY name) FROM sqlite_schema)`).Scan(&verdict, &tables)
	switch {
	case err != nil:
		return err
	case verdict != "ok" || tables != schema:
		return errors.New("its structure is broken")
	}
	return eachChange(tx, "", 0, func(storedChange) {})
}

// checkWritable looks at the header's write version. SQLite reads a file in which that byte is
// damaged without complaint, and then refuses every write. No connection may be open on the file,
// since closing any descriptor drops SQLite's locks.
func checkWritable(path string) error {
	const writeVersionOffset, highestKnown = 18, 2
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	var version [1]byte
	if _, err := f.ReadAt(version[:], writeVersionOffset); err != nil {
		return err
	}
	if version[0] > highestKnown {
		return errors.New("its header is broken")
	}
	return nil
}

// writeDatabase takes a database from one revision to the next.
func writeDatabase(path string, from head, to *contents, changed map[recordID]*record, history []storedChange) error {
	return transact(path, true, func(tx *sql.Tx) error {
		var found contents
		if err := found.readHead(tx); err != nil {
			return err
		}
		if found.head != from {
			return fmt.Errorf("%s is at revision %d, not %d", path, found.revision, from.revision)
		}
		return write(tx, to.head, changed, history)
	})
}

// createDatabase puts a whole new database at path. beforeRename runs once it is complete.
func createDatabase(path string, c *contents, history []storedChange, beforeRename func() error) error {
	return durable.Replace(durable.OS{}, path, func(durable.File) error {
		temp := path + durable.TempSuffix
		err := transact(temp, true, func(tx *sql.Tx) error {
			if _, err := tx.Exec(fmt.Sprintf("%s; PRAGMA user_version = %d", schema, format)); err != nil {
				return err
			}
			return write(tx, c.head, c.records, history)
		})
		if err != nil {
			return err
		}
		if err := beforeRename(); err != nil {
			return err
		}
		// The old file's journal would be rolled back into the new one.
		return ignoreMissing(os.Remove(path + "-journal"))
	})
}

func write(tx *sql.Tx, h head, changed map[recordID]*record, history []storedChange) error {
	put, err := tx.Prepare("REPLACE INTO records VALUES (?, ?, ?, ?, ?)")
	if err != nil {
		return err
	}
	for id, r := range changed {
		if r == nil {
			_, err = tx.Exec("DELETE FROM records WHERE kind = ? AND name = ?", id.kind, id.name)
		} else {
			_, err = put.Exec(r.kind, r.name, r.version, r.checksum, r.body)
		}
		if err != nil {
			return err
		}
	}
	if err := appendHistory(tx, history, h.changes); err != nil {
		return err
	}
	_, err = tx.Exec("REPLACE INTO head (rowid, format, revision, changes, total, checksum) VALUES (1, ?, ?, ?, ?, ?)",
		format, h.revision, h.changes, h.total, h.checksum())
	return err
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
