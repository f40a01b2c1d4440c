package rules

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"time"

	"weir/engine/report"
	"weir/store/durable"
)

// The files in the data folder.
const (
	mainFile    = "rules.db"
	spareFile   = "rules.db.spare"
	damagedFile = "rules.db.damaged"
	lockFile    = "rules.lock"
)

const (
	// Some file systems keep times to the second or two, so a second write in that span may not show in stat.
	settleTime = 2 * time.Second
	mendEvery  = 10 * time.Second
)

// disk is the database, its spare copy, and what they hold. The spare takes each transaction after
// the database does, so it is at most one behind, and an edit rewrites only its own rows in both.
type disk struct {
	dir string
	log *slog.Logger
	now *contents

	seen      fs.FileInfo // the database when it was last read or written; nil if there was none
	checked   bool        // every byte has been checked, and nothing has cast doubt on it since
	settledAt time.Time   // until then, stat is not trusted; zero afterwards
	loadedAt  time.Time

	mainErr  error // why now is not what the database holds
	spareErr error // why it is not what the spare holds
	setAside bool  // a damaged file is in the folder
}

func (d *disk) path(name string) string { return filepath.Join(d.dir, name) }

// refresh reads the database again if it may have changed. Otherwise it costs one stat.
func (d *disk) refresh() error {
	d.setAside = d.setAside && stat(d.path(damagedFile)) != nil
	if (d.mainErr != nil || d.spareErr != nil) && time.Since(d.loadedAt) > mendEvery {
		d.checked = false
	}
	if d.checked && d.settledAt.IsZero() && unchanged(d.seen, stat(d.path(mainFile))) {
		return nil
	}
	if _, err := os.Stat(d.dir); d.now.revision == 0 && errors.Is(err, fs.ErrNotExist) {
		return nil // merely reading makes no folder
	}
	return d.locked(d.load)
}

// load brings now up to date, and mends whichever file needs it. The caller holds the lock.
func (d *disk) load() error {
	info := stat(d.path(mainFile))
	touched := !unchanged(d.seen, info)
	if touched {
		d.settledAt = time.Now().Add(settleTime)
	} else if time.Now().After(d.settledAt) {
		d.settledAt = time.Time{}
	}
	if d.checked && d.mainErr != nil && !touched {
		return nil
	}
	if d.checked && d.mainErr == nil {
		// A file that was written to and claims the same revision was not written by weir.
		if found, err := readDatabase(d.path(mainFile), d.now); err == nil && (found != d.now || !touched) {
			d.now, d.seen = found, info
			return nil
		}
	}
	if err := d.checkAndMend(); err != nil {
		return err
	}
	d.checked, d.loadedAt = true, time.Now()
	d.seen, d.setAside = stat(d.path(mainFile)), stat(d.path(damagedFile)) != nil
	return nil
}

func (d *disk) checkAndMend() error {
	main, mainErr := readDatabase(d.path(mainFile), nil)
	if errors.Is(mainErr, ErrNewer) {
		return mainErr
	}
	spare, spareErr := readDatabase(d.path(spareFile), nil)
	switch {
	case errors.Is(spareErr, ErrNewer):
		return spareErr
	case mainErr == nil:
		d.adopt(main)
		d.mainErr, d.spareErr = nil, nil
		if spareErr != nil || spare.head != main.head {
			d.spareErr = d.copyTo(spareFile)
		}
		if errors.Is(spareErr, errDamaged) && d.spareErr == nil {
			d.log.Warn("wrote the spare copy of the rules again", "cause", spareErr)
		}
	case errors.Is(mainErr, fs.ErrNotExist) && errors.Is(spareErr, fs.ErrNotExist) && d.now.revision == 0:
		// Nothing was ever stored.
	case errors.Is(mainErr, errDamaged), errors.Is(mainErr, fs.ErrNotExist):
		d.restore(mainErr, main, spare, spareErr == nil)
	case spareErr == nil:
		// For instance, a journal that cannot be rolled back on a read-only disk.
		d.mainErr = mainErr
		if spare.revision > d.now.revision {
			d.now = spare
		}
	default:
		return mainErr
	}
	return nil
}

// adopt keeps what has been compiled if the contents are the same.
func (d *disk) adopt(c *contents) {
	if c.head != d.now.head {
		d.now = c
	}
}

// restore replaces a lost database with the best that is left, and records the loss in it.
func (d *disk) restore(cause error, salvaged, spare *contents, spareIsSound bool) {
	if !errors.Is(d.mainErr, errUnmended) {
		best, outcome := d.now, "the rules were restored from memory"
		switch {
		case spareIsSound && spare.revision >= best.revision:
			best, outcome = spare, "the rules were restored from the spare copy"
			if salvaged.revision > spare.revision {
				outcome += ", which lacks the latest changes; check them with `weir rules list`"
			}
		case best.revision == 0:
			best = merge(spare, salvaged)
			outcome = fmt.Sprintf("its spare copy is lost too; %d rules and %d lists could be saved, and any others must be applied again",
				len(best.sorted(kindRule)), len(best.sorted(kindList)))
		}
		if errors.Is(cause, fs.ErrNotExist) {
			cause = fmt.Errorf("%s is missing", d.path(mainFile))
		}
		loss := newRecord(recordID{kindLoss, rand.Text()}, best.revision+1, fmt.Sprintf("%v; %s", cause, outcome))
		d.now = best.next(map[recordID]*record{loss.recordID: loss}, 0)
		d.log.Error("the rules database was lost", "detail", loss.body)
	}
	if err := d.copyTo(mainFile); err != nil {
		d.mainErr = fmt.Errorf("%w: %w", errUnmended, err)
		return
	}
	d.mainErr, d.spareErr = nil, d.copyTo(spareFile)
}

var errUnmended = errors.New("the rules database is damaged and cannot be replaced")

// merge joins the sound records of two damaged copies.
func merge(older, newer *contents) *contents {
	merged := &contents{head{changes: max(older.changes, newer.changes)}, maps.Clone(older.records)}
	maps.Copy(merged.records, newer.records)
	for _, r := range merged.records {
		merged.revision = max(merged.revision, r.version)
	}
	return merged
}

// copyTo writes the named file afresh. A database that it replaces is set aside.
func (d *disk) copyTo(name string) error {
	if err := durable.MakeDir(durable.OS{}, d.dir); err != nil {
		return err
	}
	path := d.path(name)
	return createDatabase(path, d.now, d.salvageHistory(), func() error {
		if err := d.giveToOwner(path + durable.TempSuffix); err != nil || name != mainFile {
			return err
		}
		return ignoreMissing(os.Rename(path, d.path(damagedFile)))
	})
}

// save makes one transaction durable. The caller holds the lock and has called load.
func (d *disk) save(changed map[recordID]*record, history []storedChange) error {
	if d.mainErr != nil {
		return d.mainErr
	}
	if d.seen == nil {
		if err := d.copyTo(mainFile); err != nil {
			return err
		}
	}
	from, to := d.now.head, d.now.next(changed, len(history))
	if err := writeDatabase(d.path(mainFile), from, to, changed, history); err != nil {
		// The outcome of a failed commit is unknown, and the cause may be damage.
		d.settledAt = time.Now()
		d.checked = isUnavailable(err)
		return err
	}
	d.now, d.seen, d.settledAt = to, stat(d.path(mainFile)), time.Now().Add(settleTime)
	if d.spareErr = writeDatabase(d.path(spareFile), from, to, changed, history); d.spareErr != nil {
		d.spareErr = d.copyTo(spareFile)
	}
	return nil
}

func (d *disk) problems() []report.Problem {
	const remedy = "free space on the disk or make it writable; weir then mends this by itself"
	var problems []report.Problem
	if d.mainErr != nil {
		problems = append(problems, report.Problem{Code: "rules_not_stored", Subject: d.path(mainFile),
			Message: "the rules run from memory and cannot be changed: " + d.mainErr.Error(), Remedy: remedy})
	}
	if d.spareErr != nil {
		problems = append(problems, report.Problem{Code: "rules_no_spare", Subject: d.path(spareFile),
			Message: "the spare copy of the rules is out of date: " + d.spareErr.Error(), Remedy: remedy})
	}
	if d.setAside {
		problems = append(problems, report.Problem{Code: "rules_damaged", Subject: d.path(damagedFile),
			Message: "the rules database was damaged, and has been set aside and rebuilt",
			Remedy:  "check the rules and the health of the disk, then delete " + d.path(damagedFile)})
	}
	return problems
}

// stat returns nil for a file that cannot be seen; reading it gives the reason.
func stat(path string) fs.FileInfo {
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	return info
}

func unchanged(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
