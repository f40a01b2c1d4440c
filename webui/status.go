package webui

import (
	"bytes"
	"net/http"
	"slices"
	"time"

	"weir/engine/report"
	"weir/ingest"
	"weir/store/central"
	"weir/store/forward"
	"weir/store/state"
)

// Status is the gateway's condition now.
type Status struct {
	Gateway string `json:"gateway"`
	Version string `json:"version"`
	// Time is the gateway's clock, and Uptime the seconds since weir started.
	Time   time.Time `json:"time"`
	Uptime float64   `json:"uptime"`
	// Messages and Alerts count from weir's start; Rules, Keys and Alarms are what there is now.
	Messages int64 `json:"messages"`
	Alerts   int64 `json:"alerts"`
	Rules    int   `json:"rules"`
	Keys     int   `json:"keys"`
	Alarms   int   `json:"alarms"`

	Problems []report.Problem `json:"problems"`
	Inputs   []ingest.Status  `json:"inputs"`
	Outputs  []forward.Status `json:"outputs"`
	// Sync is nil without a central database.
	Sync     *central.Status `json:"sync"`
	Disk     state.Status    `json:"disk"`
	SetAside []report.Count  `json:"set_aside"`
}

func (s *Server) getStatus(w http.ResponseWriter, r *http.Request) error {
	status, err := s.deps.Gateway.Status(r.Context())
	if err != nil {
		return err
	}
	status.Problems, status.Inputs, status.Outputs = orEmpty(status.Problems), orEmpty(status.Inputs), orEmpty(status.Outputs)
	// This is polled, so it carries only the newest sample of each count.
	status.SetAside = orEmpty(slices.Clone(status.SetAside))
	for i, count := range status.SetAside {
		status.SetAside[i].Samples = count.Samples[max(len(count.Samples)-1, 0):]
	}
	return writeJSON(w, status)
}

func (s *Server) getSetAside(w http.ResponseWriter, r *http.Request) error {
	q := queryOf(r)
	id, limit := q.text("rule"), q.count("limit", defaultLimit, largestLimit)
	if err := q.done(); err != nil {
		return err
	}
	status, err := s.deps.Gateway.Status(r.Context())
	if err != nil {
		return err
	}
	// What was set aside before any rule saw it may have been meant for this one.
	counts := slices.DeleteFunc(slices.Clone(status.SetAside), func(c report.Count) bool {
		return id != "" && c.Rule != "" && c.Rule != id
	})
	return writePage(w, counts[:min(limit, len(counts))], len(counts))
}

func (s *Server) getSeen(w http.ResponseWriter, r *http.Request) error {
	seen, err := s.deps.Gateway.Seen(r.Context())
	if err != nil {
		return err
	}
	return writeJSON(w, seen)
}

func (s *Server) getMetrics(w http.ResponseWriter, r *http.Request) error {
	var text bytes.Buffer
	if err := s.deps.Gateway.WriteMetrics(r.Context(), &text); err != nil {
		return err
	}
	return writeText(w, "text/plain; version=0.0.4; charset=utf-8", text.Bytes())
}
