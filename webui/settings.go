package webui

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"

	"weir/store/rules"
)

// readTweaking reads a body such as {"above": 28, "window": "1m", "below": null}, and its scope.
func readTweaking(w http.ResponseWriter, r *http.Request) (rules.Tweaking, error) {
	q := queryOf(r)
	t := rules.Tweaking{Key: q.text("key"), For: q.duration("for"), Values: map[string]string{}}
	if q.values.Has("key") && t.Key == "" {
		q.fail("key is empty; leave it out to change the whole rule")
	}
	var body map[string]json.RawMessage
	if err := cmp.Or(q.done(), readJSON(w, r, smallBody, &body)); err != nil {
		return t, err
	}
	// A param may be named alone, or under params as in a definition.
	var params map[string]json.RawMessage
	if json.Unmarshal(body["params"], &params) == nil && params != nil {
		delete(body, "params")
		maps.Copy(body, params)
	}
	if len(body) == 0 {
		return t, badRequest(`name at least one setting, such as {"above": 28}`)
	}
	for _, name := range slices.Sorted(maps.Keys(body)) {
		var text *string
		switch {
		case json.Unmarshal(body[name], &text) != nil:
			t.Values[name] = string(body[name])
		case text == nil:
			t.Revert = append(t.Revert, name)
		default:
			t.Values[name] = *text
		}
	}
	return t, nil
}

func (s *Server) patchSettings(w http.ResponseWriter, r *http.Request) error {
	edit, err := editOf(r)
	if err != nil {
		return err
	}
	t, err := readTweaking(w, r)
	if err != nil {
		return err
	}
	if _, err := s.deps.Rules.Set(r.PathValue("id"), t, edit); err != nil {
		return err
	}
	return s.writeRule(w, r, r.PathValue("id"))
}
