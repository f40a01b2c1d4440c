package central

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"weir/engine/strict"
	"weir/store/rules"
)

// querySource names the configured query as the source of a setting.
const querySource = "central.query"

var (
	durationSettings = []string{"window", "within", "for", "clear_for", "silent_for"}
	plainColumns     = []string{"rule", "key", "above", "below", "clear_margin", "enabled"}
)

// column is a name that the query or weir_settings gives a setting.
type column struct {
	name string
	unit string // of a duration that is given as a bare number
}

// readColumn ignores letter case in weir's own names. Any other name is a param's.
func readColumn(name string) column {
	lower := strings.ToLower(name)
	for _, unit := range []string{"ms", "s"} {
		if stem, ok := strings.CutSuffix(lower, "_"+unit); ok && slices.Contains(durationSettings, stem) {
			return column{stem, unit}
		}
	}
	if slices.Contains(durationSettings, lower) || slices.Contains(plainColumns, lower) {
		return column{name: lower}
	}
	return column{name: name}
}

// value spells a cell as the rule store reads it. What is not a value is left for that to refuse.
func (c column) value(text string) string {
	if c.name == "enabled" && (text == "\x00" || text == "\x01") { // a BIT(1)
		return strconv.Itoa(int(text[0]))
	}
	if number, err := strict.ParseNumber(text); err == nil && c.unit != "" {
		return strconv.FormatFloat(number, 'f', -1, 64) + c.unit
	}
	return text
}

func readColumns(names []string) ([]column, error) {
	var columns []column
	seen := map[string]bool{}
	for _, name := range names {
		c := readColumn(name)
		if seen[c.name] {
			return nil, fmt.Errorf("%w: two columns give %s", errQuery, c.name)
		}
		columns, seen[c.name] = append(columns, c), true
	}
	if !seen["rule"] {
		return nil, fmt.Errorf("%w: no column is named rule, as in SELECT 'overheat' AS rule, upper_limit AS above", errQuery)
	}
	if delete(seen, "key"); len(seen) == 1 {
		return nil, fmt.Errorf("%w: no column gives a setting, as upper_limit AS above does", errQuery)
	}
	return columns, nil
}

// scope is a rule, or one of its keys.
type scope struct{ rule, key string }

func (s scope) String() string {
	if s.key == "" {
		return "rule " + s.rule
	}
	return fmt.Sprintf("rule %s, key %q", s.rule, s.key)
}

// queryRow is the query's rows for one scope, joined.
type queryRow struct {
	scope
	values   map[string]string
	nulls    []string
	conflict string // a setting to which two rows give different values
}

func joinRows(columns []column, rows []cells) []*queryRow {
	var joined []*queryRow
	byScope := map[scope]*queryRow{}
	ruleAt, keyAt := slices.Index(columns, column{name: "rule"}), slices.Index(columns, column{name: "key"})
	for _, row := range rows {
		at := scope{rule: textOf(row[ruleAt])}
		if keyAt >= 0 {
			at.key = textOf(row[keyAt])
		}
		if byScope[at] == nil {
			byScope[at] = &queryRow{scope: at, values: map[string]string{}}
			joined = append(joined, byScope[at])
		}
		for i, c := range columns {
			if i != ruleAt && i != keyAt {
				byScope[at].add(c.name, c.value(textOf(row[i])), row[i].Valid)
			}
		}
	}
	return joined
}

func (r *queryRow) add(name, value string, valid bool) {
	old, twice := r.values[name]
	switch {
	case !valid:
		r.nulls = append(r.nulls, name)
	case twice && old != value:
		r.conflict = name
	default:
		r.values[name] = value
	}
}

// addQuery adds the settings that the configured query gave.
func (p *plan) addQuery(found result) error {
	columns, err := readColumns(found.columns)
	if err != nil {
		return err
	}
	if len(found.rows) == 0 {
		p.flag(codeEmpty, querySource, "the query returns no rows, so the last settings stay", "restore the rows, or correct the query")
		p.keepSource(querySource)
		return nil
	}
	rows, used := joinRows(columns, found.rows), map[string]bool{}
	for _, row := range rows {
		for name := range row.values {
			used[name] = true
		}
	}
	// A row that has lost its rule could have been any of those that are now missing.
	if slices.ContainsFunc(rows, func(row *queryRow) bool { return row.rule == "" }) {
		p.flag(codeInvalid, querySource, "a row names no rule, so no setting is removed", remedyInvalid)
		p.keepSource(querySource)
	}
	for _, row := range rows {
		if row.rule != "" {
			p.addQueryRow(row, used)
		}
	}
	return nil
}

func (p *plan) addQueryRow(row *queryRow, used map[string]bool) {
	if row.conflict != "" {
		p.flag(codeInvalid, querySource, fmt.Sprintf("%s: two rows give different values for %s", row.scope, row.conflict), remedyInvalid)
		for _, name := range slices.Concat(slices.Sorted(maps.Keys(row.values)), row.nulls) {
			p.keepSetting(querySource, row.scope, name)
		}
		return
	}
	for _, name := range row.nulls {
		// In a table of many rows, a NULL that never was anything else is just a setting not made.
		if _, set := row.values[name]; !set && (p.keepSetting(querySource, row.scope, name) || !used[name]) {
			p.flagNull(querySource, row.scope, name)
		}
	}
	p.Rows = append(p.Rows, rules.Row{Source: querySource, Rule: row.rule, Key: row.key, Values: row.values})
}
