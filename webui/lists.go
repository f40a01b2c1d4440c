package webui

import (
	"fmt"
	"net/http"

	"weir/store/rules"
)

type listAnswer struct {
	rules.ListView
	Entries []string `json:"entries"`
}

func (s *Server) getLists(w http.ResponseWriter, _ *http.Request) error {
	snapshot, err := s.deps.Rules.Snapshot()
	if err != nil {
		return err
	}
	return writeJSON(w, snapshot.Lists)
}

func (s *Server) getList(w http.ResponseWriter, r *http.Request) error {
	snapshot, err := s.deps.Rules.Snapshot()
	if err != nil {
		return err
	}
	for _, list := range snapshot.Lists {
		if list.Name == r.PathValue("name") {
			setVersion(w, list.Version)
			return writeJSON(w, listAnswer{list, orEmpty(list.List.Entries())})
		}
	}
	return fmt.Errorf("list %q was %w", r.PathValue("name"), rules.ErrNotFound)
}

func (s *Server) putList(w http.ResponseWriter, r *http.Request) error {
	edit, err := editOf(r)
	if err != nil {
		return err
	}
	var body struct {
		Entries []string `json:"entries"`
	}
	if err := readJSON(w, r, largeBody, &body); err != nil {
		return err
	}
	if body.Entries == nil {
		return badRequest(`give the whole list as {"entries": ["a", "b"]}`)
	}
	if _, err := s.deps.Rules.PutList(r.PathValue("name"), body.Entries, edit); err != nil {
		return err
	}
	return s.getList(w, r)
}

func (s *Server) deleteList(w http.ResponseWriter, r *http.Request) error {
	return remove(w, r, r.PathValue("name"), s.deps.Rules.DeleteList)
}
