package webui

import (
	"cmp"
	"net/http"
	"time"

	"github.com/buger/jsonparser"

	"weir/engine"
	"weir/engine/rule"
	"weir/engine/strict"
)

// The lengths of a list in one answer. The loop stands still while the engine's are made.
const (
	defaultLimit = 1000
	largestLimit = 10_000
)

// ActionRequest is the body of an operator's action. It names an active Alarm, or else a Rule and Key.
type ActionRequest struct {
	Alarm string `json:"alarm,omitempty"`
	Rule  string `json:"rule,omitempty"`
	Key   string `json:"key,omitempty"`
	By    string `json:"by,omitempty"`
	Note  string `json:"note,omitempty"`
	// A shelf lasts For a duration such as 2h, or Until a time on the gateway's clock.
	For   string    `json:"for,omitempty"`
	Until time.Time `json:"until,omitzero"`
}

func (a ActionRequest) action(kind engine.ActionKind) (engine.Action, error) {
	action := engine.Action{Kind: kind, Alarm: a.Alarm, Rule: a.Rule, Key: a.Key, By: a.By, Note: a.Note, Until: a.Until}
	switch {
	case (a.Alarm == "") == (a.Rule == ""):
		return action, badRequest("give either alarm, or rule and key")
	case kind != engine.Shelve && (a.For != "" || !a.Until.IsZero()):
		return action, badRequest("only shelve takes for or until")
	case kind == engine.Shelve && (a.For == "") == a.Until.IsZero():
		return action, badRequest("say when the shelf ends: either for, such as 2h, or until")
	case a.For != "":
		length, err := strict.ParseDuration(a.For)
		if err != nil {
			return action, badRequest("for: %v", err)
		}
		action.Until = time.Now().Add(length).Round(time.Millisecond)
	}
	return action, nil
}

func (s *Server) act(w http.ResponseWriter, r *http.Request) error {
	kind := engine.ActionKind(r.PathValue("action"))
	switch kind {
	case engine.Acknowledge, engine.Shelve, engine.Unshelve, engine.Forget:
	default:
		return refuse(http.StatusNotFound, "the actions are acknowledge, shelve, unshelve and forget")
	}
	var request ActionRequest
	if err := readJSON(w, r, smallBody, &request); err != nil {
		return err
	}
	request.By = cmp.Or(request.By, actor(r))
	action, err := request.action(kind)
	if err != nil {
		return err
	}
	var outcome error
	if err := s.deps.Gateway.Do(r.Context(), func(e *engine.Engine) { outcome = e.Act(action) }); err != nil {
		return err
	}
	if outcome != nil {
		return outcome
	}
	return noContent(w)
}

func (s *Server) getAlarms(w http.ResponseWriter, r *http.Request) error {
	q := queryOf(r)
	limit := q.count("limit", defaultLimit, largestLimit)
	if err := q.done(); err != nil {
		return err
	}
	var alarms []engine.AlarmView
	var total int
	if err := s.deps.Gateway.Do(r.Context(), func(e *engine.Engine) { alarms, total = e.Alarms(limit) }); err != nil {
		return err
	}
	return writePage(w, alarms, total)
}

func (s *Server) getAlerts(w http.ResponseWriter, r *http.Request) error {
	q := queryOf(r)
	id, key, limit := q.text("rule"), q.text("key"), q.count("limit", defaultLimit, largestLimit)
	if err := q.done(); err != nil {
		return err
	}
	hasKey := func([]byte) bool { return true }
	if key != "" {
		view, err := s.rule(id)
		if err != nil {
			return err
		}
		hasKey = keyMatcher(view.Program, key)
	}
	return writeJSON(w, s.deps.History.Alerts(limit, func(alert []byte) bool {
		return (id == "" || holds(alert, id, "rule")) && hasKey(alert)
	}))
}

func keyMatcher(p *rule.Program, key string) func(alert []byte) bool {
	parts := p.SplitKey(key)
	return func(alert []byte) bool {
		for i, field := range p.KeyNames {
			if i >= len(parts) || !holds(alert, parts[i], "key", field) {
				return false
			}
		}
		return true
	}
}

func holds(object []byte, want string, path ...string) bool {
	text, err := jsonparser.GetString(object, path...)
	return err == nil && text == want
}
