package central

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"weir/engine/report"
	"weir/store/rules"
)

// syncLimit ends a sync that makes progress too slowly ever to be of use.
const syncLimit = 15 * time.Minute

// Status is how the sync is doing.
type Status struct {
	// Server is host:port/database.
	Server    string `json:"server"`
	Connected bool   `json:"connected"`
	// LastSync is when the gateway last agreed with the server, and LastChange when that changed something.
	LastSync   time.Time `json:"last_sync,omitzero"`
	LastChange time.Time `json:"last_change,omitzero"`
	// Error is why the latest sync failed, if it did.
	Error string `json:"error,omitempty"`
}

// Syncer keeps the rule store in step with the central database.
type Syncer struct {
	config Config
	store  *rules.Store
	log    *slog.Logger

	// These belong to Run.
	server       server
	remote       remote
	compared     *rules.Snapshot  // the store when it was last compared with remote; nil if that is due
	listVersions map[string]int64 // of the central lists, as the last sync left them

	mu       sync.Mutex
	status   Status
	failure  *report.Problem
	problems []report.Problem // with the rows that were last read
}

// New checks the configuration and its files. It does not connect.
func New(c Config, gateway string, store *rules.Store, log *slog.Logger) (*Syncer, error) {
	db, err := c.open(c.timeout())
	if err != nil {
		return nil, err
	}
	s := &Syncer{
		config: c, store: store, log: cmp.Or(log, slog.New(slog.DiscardHandler)),
		server: server{config: c, gateway: gateway}, status: Status{Server: c.address()},
	}
	return s, db.Close()
}

// Run syncs at once and then at every interval, until ctx ends.
func (s *Syncer) Run(ctx context.Context) {
	defer s.server.close()
	ticker := time.NewTicker(cmp.Or(s.config.Every, defaultEvery))
	defer ticker.Stop()
	for {
		s.sync(ctx)
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// Status returns how the sync is doing.
func (s *Syncer) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.status
}

// Problems returns what is wrong with the server or with its rows.
func (s *Syncer) Problems() []report.Problem {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure != nil {
		return append([]report.Problem{*s.failure}, s.problems...)
	}
	return slices.Clone(s.problems)
}

func (s *Syncer) sync(ctx context.Context) {
	limited, cancel := context.WithTimeout(ctx, syncLimit)
	defer cancel()
	r, err := s.server.read(limited, s.remote.last)
	if ctx.Err() != nil {
		return
	}
	if err != nil {
		s.finish(codeDown, err)
		return
	}
	if r != nil {
		s.remote.update(r)
		s.compared = nil
	}
	if err = s.copyToStore(); errors.Is(err, errQuery) || errors.Is(err, rules.ErrInvalid) {
		s.finish(codeInvalid, err)
	} else {
		s.finish(codeUnsaved, err)
	}
}

// copyToStore acts when either side has changed: a rule applied here may give meaning to a central
// setting, and a restored backup may have brought back old rows.
func (s *Syncer) copyToStore() error {
	before, err := s.store.Snapshot()
	if err != nil || before == s.compared {
		return err
	}
	held, err := s.store.Mirror()
	if err != nil {
		return err
	}
	p, err := newPlan(&s.remote, held, s.config.Query != "")
	if err != nil {
		return err
	}
	changes, refused, err := s.store.Sync(p.Mirror, s.config.address())
	if err != nil {
		return err
	}
	for _, err := range refused {
		p.flag(codeInvalid, "central", err.Error(), remedyInvalid)
	}
	s.record(changes, p.allProblems())
	s.compared = before
	return s.releaseLists(before)
}

// releaseLists drops the entries that the store now has. They are fetched again if it loses them.
func (s *Syncer) releaseLists(before *rules.Snapshot) error {
	if s.listVersions != nil && !maps.Equal(s.listVersions, centralVersions(before)) {
		s.remote.forgetLists()
	}
	for name := range s.remote.lists {
		s.remote.lists[name] = nil
	}
	after, err := s.store.Snapshot()
	if err == nil {
		s.listVersions = centralVersions(after)
	}
	return err
}

func centralVersions(snapshot *rules.Snapshot) map[string]int64 {
	versions := map[string]int64{}
	for _, list := range snapshot.Lists {
		if list.Origin == rules.Central {
			versions[list.Name] = list.Version
		}
	}
	return versions
}

func (s *Syncer) record(changes []rules.Change, problems []report.Problem) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(changes) > 0 {
		s.status.LastChange = time.Now()
		s.log.Info("central rules changed", "changes", len(changes), "first", changes[0].String())
	}
	if len(problems) > 0 && !slices.Equal(problems, s.problems) {
		s.log.Warn("central rows are not in use", "problems", len(problems), "first", problems[0].Message)
	}
	s.problems = problems
}

// finish records the outcome of a sync, and logs it if that is a change.
func (s *Syncer) finish(code string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status.Connected = code != codeDown
	if err == nil {
		if s.failure != nil {
			s.log.Info("central sync works again", "server", s.status.Server)
		}
		s.failure, s.status.Error, s.status.LastSync = nil, "", time.Now()
		return
	}
	cause, remedy := s.config.explain(err)
	if s.failure == nil || s.failure.Code != code {
		s.log.Warn("central sync failed; the last rules stay in force", "server", s.status.Server, "cause", cause, "remedy", remedy)
	}
	s.status.Error = cause
	s.failure = &report.Problem{Code: code, Subject: s.status.Server, Remedy: remedy,
		Message: "the sync with the central MySQL database fails, and the last rules stay in force: " + cause}
}
