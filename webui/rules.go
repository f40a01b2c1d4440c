package webui

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strings"

	"github.com/buger/jsonparser"

	"weir/engine"
	"weir/engine/expr"
	"weir/engine/rule"
	"weir/store/rules"
)

const yamlType = "application/yaml"

// ruleAnswer is a stored rule with what the engine holds for it.
type ruleAnswer struct {
	rules.View
	// Effective is the whole rule's settings, in the form that PATCH takes.
	Effective map[string]json.RawMessage `json:"effective"`
	State     engine.RuleView            `json:"state"`
}

func (s *Server) rule(id string) (rules.View, error) {
	snapshot, err := s.deps.Rules.Snapshot()
	if err != nil {
		return rules.View{}, err
	}
	view, ok := snapshot.Rule(id)
	if !ok {
		return view, fmt.Errorf("rule %q was %w", id, rules.ErrNotFound)
	}
	return view, nil
}

func (s *Server) describe(r *http.Request, views ...rules.View) ([]ruleAnswer, error) {
	var running []engine.RuleView
	if err := s.deps.Gateway.Do(r.Context(), func(e *engine.Engine) { running = e.Rules() }); err != nil {
		return nil, err
	}
	states := make(map[string]engine.RuleView, len(running))
	for _, state := range running {
		states[state.ID] = state
	}
	answers := make([]ruleAnswer, len(views))
	for i, view := range views {
		answers[i] = ruleAnswer{View: view, Effective: effective(view), State: states[view.ID]}
		answers[i].State.ID = view.ID
	}
	return answers, nil
}

func effective(view rules.View) map[string]json.RawMessage {
	values := map[string]json.RawMessage{}
	for _, setting := range view.Settings {
		if setting.Key != "" || setting.Value == "" {
			continue
		}
		// The canonical text of a number or a truth is already JSON; a duration's is not.
		if values[setting.Name] = []byte(setting.Value); !json.Valid(values[setting.Name]) {
			values[setting.Name] = expr.AppendJSONString(nil, setting.Value)
		}
	}
	return values
}

func (s *Server) writeRule(w http.ResponseWriter, r *http.Request, id string) error {
	view, err := s.rule(id)
	if err != nil {
		return err
	}
	answers, err := s.describe(r, view)
	if err != nil {
		return err
	}
	setVersion(w, view.Version)
	return writeJSON(w, answers[0])
}

func (s *Server) getRules(w http.ResponseWriter, r *http.Request) error {
	q := queryOf(r)
	search := strings.ToLower(q.text("search"))
	offset, limit := q.count("offset", 0, math.MaxInt32), q.count("limit", math.MaxInt32, math.MaxInt32)
	if err := q.done(); err != nil {
		return err
	}
	snapshot, err := s.deps.Rules.Snapshot()
	if err != nil {
		return err
	}
	var found []rules.View
	total := 0
	for _, view := range snapshot.Rules {
		if strings.Contains(strings.ToLower(view.ID+"\n"+view.Rule.Name), search) {
			if total++; total > offset && len(found) < limit {
				found = append(found, view)
			}
		}
	}
	answers, err := s.describe(r, found...)
	if err != nil {
		return err
	}
	return writePage(w, answers, total)
}

func (s *Server) getRule(w http.ResponseWriter, r *http.Request) error {
	return s.writeRule(w, r, r.PathValue("id"))
}

func (s *Server) getRuleYAML(w http.ResponseWriter, r *http.Request) error {
	view, err := s.rule(r.PathValue("id"))
	if err != nil {
		return err
	}
	setVersion(w, view.Version)
	return writeText(w, yamlType, view.Rule.YAML())
}

// readRule parses the body. A rule that states no id takes the path's.
func readRule(w http.ResponseWriter, r *http.Request) (*rule.Rule, error) {
	body, err := readBody(w, r, largeBody)
	if err != nil {
		return nil, err
	}
	if _, _, _, err := jsonparser.Get(body, "definition"); err == nil {
		return nil, badRequest("this is a rule as GET describes it; send only its definition, or PATCH its settings")
	}
	id := r.PathValue("id")
	parsed, err := rule.ParseRuleAs(id, "", body)
	if err == nil && id != "" && parsed.ID != id {
		return nil, badRequest("the rule's id is %q, but this is the address of %q; to rename a rule, create the new one and delete the old", parsed.ID, id)
	}
	return parsed, err
}

func checkRule(w http.ResponseWriter, r *http.Request) error {
	parsed, err := readRule(w, r)
	if err != nil {
		return err
	}
	return writeText(w, yamlType, parsed.YAML())
}

func (s *Server) createRule(w http.ResponseWriter, r *http.Request) error {
	return s.storeRule(w, r, rules.Edit{By: actor(r), IfVersion: rules.Absent})
}

func (s *Server) putRule(w http.ResponseWriter, r *http.Request) error {
	edit, err := editOf(r)
	if err != nil {
		return err
	}
	return s.storeRule(w, r, edit)
}

func (s *Server) storeRule(w http.ResponseWriter, r *http.Request, edit rules.Edit) error {
	parsed, err := readRule(w, r)
	if err != nil {
		return err
	}
	if _, err := s.deps.Rules.Put(parsed, edit); err != nil {
		return err
	}
	return s.writeRule(w, r, parsed.ID)
}

func (s *Server) deleteRule(w http.ResponseWriter, r *http.Request) error {
	return remove(w, r, r.PathValue("id"), s.deps.Rules.Delete)
}

// remove deletes a rule or a list. It takes no parameters, so that ?key= is never mistaken for forgetting a key.
func remove(w http.ResponseWriter, r *http.Request, name string, del func(string, rules.Edit) ([]rules.Change, error)) error {
	edit, err := editOf(r)
	if err := cmp.Or(err, queryOf(r).done()); err != nil {
		return err
	}
	if _, err := del(name, edit); err != nil {
		return err
	}
	return noContent(w)
}

func (s *Server) getChanges(w http.ResponseWriter, r *http.Request) error {
	q := queryOf(r)
	name, limit := q.text("name"), q.count("limit", defaultLimit, largestLimit)
	if err := q.done(); err != nil {
		return err
	}
	changes, err := s.deps.Rules.History(name, max(limit, 1))
	if err != nil {
		return err
	}
	return writeJSON(w, changes[:min(limit, len(changes))])
}
