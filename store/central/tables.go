package central

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"
)

// format is the version of the tables, kept as a row of weir_revisions.
const format = 1

// adminSilence is how long the server may take over one statement of Init or Push.
const adminSilence = 2 * time.Minute

// table is one of weir's tables. Every row has a gateways column too, which says whom it is for.
type table struct {
	name       string
	columns    string
	definition string
}

// The places of weir's tables in tables.
const (
	rulesTable = iota
	settingsTable
	listsTable
	tableCount
)

// The gateways column leads each key, so a gateway reads its own rows without scanning the others'.
var tables = [tableCount]table{
	rulesTable: {"weir_rules", "rule_id, definition", `
		rule_id VARCHAR(128) NOT NULL,
		definition MEDIUMTEXT COMMENT 'one rule, in YAML or JSON',
		gateways VARCHAR(255) NOT NULL DEFAULT '*' COMMENT 'names or globs, with commas between',
		PRIMARY KEY (gateways, rule_id)`},
	settingsTable: {"weir_settings", "rule_id, rule_key, setting, value", `
		rule_id VARCHAR(128) NOT NULL,
		rule_key VARCHAR(255) NOT NULL DEFAULT '' COMMENT 'empty for the whole rule',
		setting VARCHAR(128) NOT NULL COMMENT 'above, below, window, enabled, a param...',
		value VARCHAR(64) COMMENT 'such as 28, 7m or false',
		gateways VARCHAR(255) NOT NULL DEFAULT '*' COMMENT 'names or globs, with commas between',
		PRIMARY KEY (gateways, rule_id, rule_key, setting)`},
	listsTable: {"weir_lists", "list_name, entry", `
		list_name VARCHAR(128) NOT NULL,
		entry VARCHAR(380) NOT NULL COMMENT 'a value or a CIDR range; empty to say that the list exists',
		gateways VARCHAR(255) NOT NULL DEFAULT '*' COMMENT 'names or globs, with commas between',
		PRIMARY KEY (gateways, list_name, entry)`},
}

const createTable = "CREATE TABLE IF NOT EXISTS %s (%s) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin"

// ErrNoTriggers comes from an Init that made the tables but was not allowed to make their triggers.
// The sync works all the same, at a higher cost to the server.
var ErrNoTriggers = errors.New("the triggers could not be created")

// Init creates whichever of weir's tables and triggers are missing. It changes no data.
//
// The triggers count each table's changes in weir_revisions. That lets people edit the tables
// with plain SQL, and lets a gateway learn that nothing has changed by reading a few rows.
func (c Config) Init(ctx context.Context) error {
	return c.administer(ctx, func(db *sql.DB) error {
		if _, err := db.ExecContext(ctx, fmt.Sprintf(createTable, "weir_revisions", "name VARCHAR(64) PRIMARY KEY, revision BIGINT NOT NULL")); err != nil {
			return err
		}
		if _, err := db.ExecContext(ctx, "INSERT IGNORE INTO weir_revisions VALUES ('format', ?)", format); err != nil {
			return err
		}
		if err := checkFormat(ctx, db); err != nil {
			return err
		}
		for _, t := range tables {
			if _, err := db.ExecContext(ctx, fmt.Sprintf(createTable, t.name, t.definition)); err != nil {
				return err
			}
		}
		for _, t := range tables {
			if err := t.createTriggers(ctx, db); err != nil {
				return err
			}
		}
		return nil
	})
}

// createTriggers gives the table a revision only if all three triggers are there to advance it.
func (t table) createTriggers(ctx context.Context, db *sql.DB) error {
	for _, event := range []string{"INSERT", "UPDATE", "DELETE"} {
		_, err := db.ExecContext(ctx, fmt.Sprintf(
			"CREATE TRIGGER %[1]s_%[2]s AFTER %[3]s ON %[1]s FOR EACH ROW UPDATE weir_revisions SET revision = revision + 1 WHERE name = '%[1]s'",
			t.name, strings.ToLower(event), event))
		switch {
		case isServerError(err, tableDenied, privilegeDenied, binlogNeedsSuper):
			return fmt.Errorf("%w: %v", ErrNoTriggers, err) //nolint:errorlint // not to be explained as a missing grant on a table
		case err != nil && !isServerError(err, triggerExists):
			return err
		}
	}
	_, err := db.ExecContext(ctx, "INSERT INTO weir_revisions VALUES (?, 1) ON DUPLICATE KEY UPDATE revision = revision + 1", t.name)
	return err
}

func checkFormat(ctx context.Context, db *sql.DB) error {
	var found int64
	if err := db.QueryRowContext(ctx, "SELECT "+revisionOf("format")).Scan(&found); err != nil {
		return err
	}
	return refuseNewer(found)
}

func refuseNewer(found int64) error {
	if found > format {
		return fmt.Errorf("the central tables were made by a newer version of weir (format %d; this one reads %d); upgrade weir", found, format)
	}
	return nil
}

// revisionOf is the SQL for a row of weir_revisions, which gives 0 if there is none.
func revisionOf(name string) string {
	return "COALESCE((SELECT revision FROM weir_revisions WHERE name = '" + name + "'), 0)"
}

// administer runs do on one connection in strict mode, where a value that is too long is refused, not cut.
func (c Config) administer(ctx context.Context, do func(*sql.DB) error) error {
	db, err := c.open(max(adminSilence, c.timeout()))
	if err != nil {
		return err
	}
	defer db.Close()
	db.SetMaxOpenConns(1)
	greeting, cancel := context.WithTimeout(ctx, c.timeout())
	defer cancel()
	if _, err = db.ExecContext(greeting, "SET SESSION sql_mode = 'STRICT_ALL_TABLES'"); err == nil {
		err = do(db)
	}
	return c.explained(err)
}
