package central

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"weir/engine/report"
	"weir/engine/rule"
	"weir/store/rules"
)

// The codes of this package's problems.
const (
	codeDown    = "central_down"
	codeEmpty   = "central_empty"
	codeInvalid = "central_invalid"
	codeNull    = "central_null"
	codeUnsaved = "central_not_stored"
)

const (
	remedyInvalid = "correct the row; until then the last good version stays in force"
	// problemsShown bounds the problems of each code, and messageLength the words of each.
	problemsShown = 10
	messageLength = 600
)

type settingID struct {
	scope
	name string
}

// plan works out what the store is to hold. Wherever the server gives nothing that can be
// trusted, it keeps what the store holds and flags the cause.
type plan struct {
	rules.Mirror
	held         rules.Mirror
	heldSettings map[settingID]rules.Row
	problems     []report.Problem
	flagged      map[string]int // by code
}

func newPlan(m *remote, held rules.Mirror, hasQuery bool) (*plan, error) {
	p := &plan{held: held, heldSettings: map[settingID]rules.Row{}, flagged: map[string]int{}}
	for _, row := range held.Rows {
		for name := range row.Values {
			p.heldSettings[settingID{scope{row.Rule, row.Key}, name}] = row
		}
	}
	p.addDefinitions(m)
	p.addLists(m)
	p.addSettings(m)
	if hasQuery {
		return p, p.addQuery(m.last.query)
	}
	return p, nil
}

func (p *plan) addDefinitions(m *remote) {
	if p.isEmptied(m, rulesTable, len(p.held.Rules) > 0) {
		p.Rules = p.held.Rules
		return
	}
	p.Rules = map[string]*rule.Rule{}
	for _, id := range slices.Sorted(maps.Keys(m.definitions)) {
		p.Rules[id] = m.definitions[id].rule
		if err := m.definitions[id].err; err != nil {
			p.flag(codeInvalid, tables[rulesTable].name, err.Error(), remedyInvalid)
		}
	}
}

func (p *plan) addLists(m *remote) {
	p.Lists = m.lists
	if p.isEmptied(m, listsTable, len(p.held.Lists) > 0) {
		p.Lists = p.held.Lists
	}
	for _, err := range m.listErrors {
		p.flag(codeInvalid, tables[listsTable].name, err.Error(), remedyInvalid)
	}
}

// addSettings takes the most closely addressed row of each setting.
func (p *plan) addSettings(m *remote) {
	source := tables[settingsTable].name
	if p.isEmptied(m, settingsTable, slices.ContainsFunc(p.held.Rows, func(row rules.Row) bool { return row.Source == source })) {
		p.keepSource(source)
	}
	taken := map[settingID]bool{}
	for _, row := range slices.Backward(m.settings) {
		c, value := readColumn(textOf(row.cells[2])), row.cells[3]
		id := settingID{scope{textOf(row.cells[0]), textOf(row.cells[1])}, c.name}
		switch {
		case taken[id]:
		case row.rank == unreadable:
			p.flag(codeInvalid, source, fmt.Sprintf("%s: %v", id.scope, CheckGateways(row.gateways)), remedyInvalid)
			p.keepSetting(source, id.scope, id.name)
		case !value.Valid:
			p.flagNull(source, id.scope, id.name)
			if !p.keepSetting(source, id.scope, id.name) {
				continue
			}
		default:
			p.Rows = append(p.Rows, rules.Row{Source: source, Rule: id.rule, Key: id.key, Values: map[string]string{id.name: c.value(textOf(value))}})
		}
		taken[id] = true
	}
}

// isEmptied flags a table that has lost all its rows while the gateway still holds some.
func (p *plan) isEmptied(m *remote, table int, holdsSome bool) bool {
	stamp, name := m.last.stamps[table], tables[table].name
	switch {
	case stamp.hasRows || !holdsSome:
		return false
	case stamp.present:
		p.flag(codeEmpty, name, "the table has become empty, so what this gateway last had from it stays in force",
			"restore its rows; if it is meant to be empty, add one row whose gateways is 'none'")
	default:
		p.flag(codeEmpty, name, "weir's tables are missing or may not be read, so what this gateway last had from them stays in force",
			"restore them, or grant this account SELECT on all four")
	}
	return true
}

func (p *plan) keepSource(source string) {
	for _, row := range p.held.Rows {
		if row.Source == source {
			p.Rows = append(p.Rows, row)
		}
	}
}

// keepSetting keeps the value that a source last gave a setting, and reports whether there is one.
func (p *plan) keepSetting(source string, at scope, name string) bool {
	row, ok := p.heldSettings[settingID{at, name}]
	if ok = ok && row.Source == source; ok {
		p.Rows = append(p.Rows, row)
	}
	return ok
}

func (p *plan) flagNull(source string, at scope, name string) {
	p.flag(codeNull, source, fmt.Sprintf("%s: %s is NULL, so it stays as it was", at, name),
		"give it a value; to go back to the definition's, remove the row or the column")
}

func (p *plan) flag(code, subject, message, remedy string) {
	p.flagged[code]++
	if p.flagged[code] <= problemsShown {
		message = fmt.Sprintf("%.*s", messageLength, strings.ReplaceAll(message, "\n", " | "))
		p.problems = append(p.problems, report.Problem{Code: code, Subject: subject, Message: message, Remedy: remedy})
	}
}

// allProblems returns those that were flagged, and counts the ones left out.
func (p *plan) allProblems() []report.Problem {
	problems := p.problems
	for _, code := range slices.Sorted(maps.Keys(p.flagged)) {
		if more := p.flagged[code] - problemsShown; more > 0 {
			problems = append(problems, report.Problem{Code: code, Subject: "central", Message: fmt.Sprintf("%d more rows have such a fault", more)})
		}
	}
	return problems
}
