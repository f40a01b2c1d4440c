package central

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"weir/engine/rule"
)

// pushBatch is how many list entries go into one statement.
const pushBatch = 1000

// Push adds or replaces a file's rules and lists for the given gateways, all or none, and leaves
// other rows alone. It writes only rows that differ, and returns a line for each rule or list changed.
func (c Config) Push(ctx context.Context, f *rule.File, gateways string) (changes []string, err error) {
	if err := CheckGateways(gateways); err != nil {
		return nil, err
	}
	err = c.administer(ctx, func(db *sql.DB) error {
		if err := checkFormat(ctx, db); err != nil {
			return err
		}
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer tx.Rollback() //nolint:errcheck // fails only after a commit, or on a lost connection, which rolls back too
		p := pushing{tx: tx, gateways: gateways}
		if err := p.file(ctx, f); err != nil {
			return err
		}
		changes = p.changes
		return tx.Commit()
	})
	if err != nil {
		return nil, err
	}
	return changes, nil
}

type pushing struct {
	tx       *sql.Tx
	gateways string
	changes  []string
}

func (p *pushing) file(ctx context.Context, f *rule.File) error {
	lists, err := selectTexts(ctx, p.tx, "SELECT DISTINCT list_name FROM weir_lists")
	if err != nil {
		return err
	}
	if err := f.CheckLists(lists); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(f.Lists)) {
		if err := p.list(ctx, name, f.Lists[name]); err != nil {
			return fmt.Errorf("list %s: %w", name, err)
		}
	}
	return p.rules(ctx, f.Rules)
}

func (p *pushing) rules(ctx context.Context, rules []*rule.Rule) error {
	stored, err := selectAll(ctx, p.tx, "SELECT rule_id, definition FROM weir_rules WHERE gateways = ? FOR UPDATE", p.gateways)
	if err != nil {
		return err
	}
	definitions := map[string]string{}
	for _, row := range stored.rows {
		definitions[row[0].String] = row[1].String
	}
	put, err := p.tx.PrepareContext(ctx, "INSERT INTO weir_rules (rule_id, gateways, definition) VALUES (?, ?, ?) ON DUPLICATE KEY UPDATE definition = ?")
	if err != nil {
		return err
	}
	defer put.Close()
	for _, r := range rules {
		text, action := string(r.YAML()), "added"
		if old, ok := definitions[r.ID]; old == text {
			continue
		} else if ok {
			action = "replaced"
		}
		if _, err := put.ExecContext(ctx, r.ID, p.gateways, text, text); err != nil {
			return fmt.Errorf("rule %s: %w", r.ID, err)
		}
		p.changes = append(p.changes, fmt.Sprintf("rule %s %s", r.ID, action))
	}
	return nil
}

func (p *pushing) list(ctx context.Context, name string, entries []string) error {
	if slices.ContainsFunc(entries, func(entry string) bool { return entry == "" || entry != strings.TrimSpace(entry) }) {
		return errors.New("a central list cannot hold an entry that is empty, or that begins or ends with a space")
	}
	stored, err := selectTexts(ctx, p.tx, "SELECT entry FROM weir_lists WHERE gateways = ? AND list_name = ? FOR UPDATE", p.gateways, name)
	if err != nil {
		return err
	}
	wanted := slices.Compact(slices.Sorted(slices.Values(entries)))
	size, action := len(wanted), "replaced"
	if size == 0 {
		wanted = []string{""}
	}
	slices.Sort(stored)
	if slices.Equal(stored, wanted) {
		return nil
	}
	if len(stored) == 0 {
		action = "added"
	}
	p.changes = append(p.changes, fmt.Sprintf("list %s %s: %d in all", name, action, size))
	for batch := range slices.Chunk(without(stored, wanted), pushBatch) {
		statement := "DELETE FROM weir_lists WHERE gateways = ? AND list_name = ? AND entry IN (" + repeat("?", len(batch)) + ")"
		if _, err := p.tx.ExecContext(ctx, statement, arguments(append([]string{p.gateways, name}, batch...))...); err != nil {
			return err
		}
	}
	for batch := range slices.Chunk(without(wanted, stored), pushBatch) {
		var values []string
		for _, entry := range batch {
			values = append(values, p.gateways, name, entry)
		}
		statement := "INSERT INTO weir_lists (gateways, list_name, entry) VALUES " + repeat("(?, ?, ?)", len(batch))
		if _, err := p.tx.ExecContext(ctx, statement, arguments(values)...); err != nil {
			return err
		}
	}
	return nil
}

// without returns the entries that are not in others, which is sorted.
func without(entries, others []string) []string {
	return slices.DeleteFunc(slices.Clone(entries), func(entry string) bool {
		_, found := slices.BinarySearch(others, entry)
		return found
	})
}
