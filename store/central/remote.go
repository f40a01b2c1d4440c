package central

import (
	"fmt"
	"maps"
	"slices"

	"weir/engine/rule"
)

// definition is a row of weir_rules, parsed.
type definition struct {
	text string
	rule *rule.Rule // nil if the row is invalid
	err  error
}

// remote is the gateway's picture of the server. It outlives a sync, so that a table is read and
// parsed only when it changes, and so that what could not be stored need not be fetched again.
type remote struct {
	last        *reading
	definitions map[string]definition
	settings    []addressed
	// lists is nil for a list that the store has been given, or that is to be left alone.
	lists map[string][]string
	// listErrors is why some lists are left alone.
	listErrors []error
}

func (m *remote) update(r *reading) {
	if r.changed[rulesTable] {
		m.definitions = parseDefinitions(r.rows[rulesTable], m.definitions)
	}
	if r.changed[settingsTable] {
		m.settings = r.rows[settingsTable]
	}
	if r.changed[listsTable] {
		m.joinLists(r.rows[listsTable])
	}
	r.rows, m.last = [tableCount][]addressed{}, r
}

// parseDefinitions takes the most closely addressed row of each rule.
func parseDefinitions(rows []addressed, last map[string]definition) map[string]definition {
	definitions := map[string]definition{}
	for _, row := range rows {
		id, text := textOf(row.cells[0]), row.cells[1].String
		switch known := last[id]; {
		case row.rank == unreadable:
			definitions[id] = definition{err: fmt.Errorf("rule %s: %w", id, CheckGateways(row.gateways))}
		case known.rule != nil && known.text == text:
			definitions[id] = known
		default:
			definitions[id] = parseDefinition(id, text)
		}
	}
	return definitions
}

func parseDefinition(id, text string) definition {
	r, err := rule.ParseRuleAs(id, "rule "+id, []byte(text))
	switch {
	case err != nil:
		return definition{err: err}
	case r.ID != id:
		return definition{err: fmt.Errorf("rule %s: the definition has another id, %s", id, r.ID)}
	}
	return definition{text: text, rule: r}
}

// joinLists gives each list the entries of all its rows, however they are addressed.
func (m *remote) joinLists(rows []addressed) {
	m.lists, m.listErrors = map[string][]string{}, nil
	invalid := map[string]error{}
	for _, row := range rows {
		name, entry := textOf(row.cells[0]), textOf(row.cells[1])
		if m.lists[name] == nil {
			m.lists[name] = []string{}
		}
		if row.rank == unreadable {
			invalid[name] = CheckGateways(row.gateways)
		} else if entry != "" {
			m.lists[name] = append(m.lists[name], entry)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.lists)) {
		slices.Sort(m.lists[name])
		m.lists[name] = slices.Compact(m.lists[name])
		err := invalid[name]
		if err == nil {
			err = rule.CheckList(name, m.lists[name])
		}
		if err != nil {
			m.lists[name], m.listErrors = nil, append(m.listErrors, fmt.Errorf("list %s: %w", name, err))
		}
	}
}

// forgetLists makes the next reading fetch weir_lists again.
func (m *remote) forgetLists() {
	m.last.stamps[listsTable].revision = -1
}
