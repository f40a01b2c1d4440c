package rules

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"
)

// The kinds of record, and what the body of each holds.
const (
	kindRule     = "rule"     // a ruleState, as JSON
	kindList     = "list"     // a listState, as JSON
	kindPassword = "password" // the hash
	kindLoss     = "loss"     // damage that the gateway has yet to report, in words
)

type recordID struct{ kind, name string }

var passwordID = recordID{kindPassword, "admin"}

// record is one row of the database. Its stored fields never change: an edit makes a new record,
// so whatever is derived from one can be cached on it, and the others are left alone.
type record struct {
	recordID
	version  int64 // the revision that wrote it
	checksum int64
	body     string

	rule *ruleState
	view *View
	list *ListView
}

func newRecord(id recordID, version int64, body string) *record {
	return &record{recordID: id, version: version, body: body, checksum: checksum(id.kind, id.name, fmt.Sprint(version), body)}
}

func checksum(fields ...string) int64 {
	hash := crc32.NewIEEE()
	for _, field := range fields {
		_, _ = io.WriteString(hash, field) // a hash never fails
		_, _ = hash.Write([]byte{0})
	}
	return int64(hash.Sum32())
}

// head identifies one state of the database.
type head struct {
	revision int64 // counts transactions
	changes  int64 // counts entries ever added to the history
	total    int64 // the sum of the records' checksums, which shows a record gone missing
}

func (h head) checksum() int64 { return checksum(fmt.Sprint(h.revision, h.changes, h.total)) }

// contents is everything in the database but its history. It is not changed once it is in use.
type contents struct {
	head
	records map[recordID]*record
}

func newContents() *contents { return &contents{records: map[recordID]*record{}} }

// next returns the following revision, in which each nil record is deleted.
func (c *contents) next(changed map[recordID]*record, changes int) *contents {
	next := &contents{head{c.revision + 1, c.changes + int64(changes), 0}, maps.Clone(c.records)}
	for id, r := range changed {
		if r == nil {
			delete(next.records, id)
		} else {
			next.records[id] = r
		}
	}
	next.total = next.sum()
	return next
}

func (c *contents) sum() (total int64) {
	for _, r := range c.records {
		total += r.checksum
	}
	return total
}

// sorted returns the records of one kind, by name.
func (c *contents) sorted(kind string) []*record {
	var records []*record
	for id, r := range c.records {
		if id.kind == kind {
			records = append(records, r)
		}
	}
	slices.SortFunc(records, func(a, b *record) int { return cmp.Compare(a.name, b.name) })
	return records
}
