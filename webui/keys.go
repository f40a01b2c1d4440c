package webui

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"weir/engine"
	"weir/engine/alarm"
	"weir/engine/rule"
	"weir/store/history"
)

const (
	keysShown = 100
	mostKeys  = 1000
	// Paging deeper would hold up the loop to sort keys that nobody reads; search finds them.
	deepestOffset = 10_000
	mostPoints    = 2000
	// A value further ahead than this of the last to arrive has a wild timestamp, which would squash the chart.
	furthestAhead = 24 * time.Hour
)

// keyAnswer is a key's state, and its recent values as [Unix milliseconds, value] in order of time.
type keyAnswer struct {
	engine.KeyDetail
	Points [][2]float64 `json:"points"`
}

// chartQuery asks for at most so many points, over a span that ends at a key's last value. Zero is all that is kept.
type chartQuery struct {
	points int
	span   time.Duration
}

func chartQueryOf(q *query) chartQuery {
	return chartQuery{points: q.count("points", 0, mostPoints), span: q.duration("span")}
}

func (s *Server) chart(p *rule.Program, key engine.KeyDetail, q chartQuery) keyAnswer {
	answer := keyAnswer{KeyDetail: key, Points: [][2]float64{}}
	if q.points == 0 || p.Kind != rule.Window && p.Kind != rule.Reading {
		return answer
	}
	s.deps.History.Watch(p, key.Key)
	last := key.Last.UnixNano()
	samples := slices.DeleteFunc(s.deps.History.Samples(p, key.Key), func(sample alarm.Sample) bool {
		return sample.Start-last > int64(furthestAhead) || q.span > 0 && last-sample.End > int64(q.span)
	})
	if len(samples) == 0 && q.span == 0 {
		samples = remembered(p, key)
	}
	history.SortByTime(samples)
	for _, sample := range history.Thin(samples, max(q.points, history.Thinnest)) {
		answer.Points = append(answer.Points, [2]float64{float64(sample.End / int64(time.Millisecond)), sample.Value})
	}
	return answer
}

// remembered is what the engine itself knows of a key that has no history.
func remembered(p *rule.Program, key engine.KeyDetail) (samples []alarm.Sample) {
	if a := key.Alarm; a != nil && a.Value != nil {
		samples = append(samples, alarm.Sample{End: a.End.UnixNano(), Value: *a.Value})
	}
	if p.Kind == rule.Reading && key.Value != nil {
		samples = append(samples, alarm.Sample{End: key.Last.UnixNano(), Value: *key.Value})
	}
	return samples
}

func (s *Server) getKeys(w http.ResponseWriter, r *http.Request) error {
	q := queryOf(r)
	wanted := engine.KeyQuery{Search: q.text("search"), Offset: q.count("offset", 0, deepestOffset), Limit: q.count("limit", keysShown, mostKeys)}
	chart := chartQueryOf(q)
	view, err := s.rule(r.PathValue("id"))
	if err := cmp.Or(q.done(), err); err != nil {
		return err
	}
	var keys []engine.KeyDetail
	var total int
	err = s.deps.Gateway.Do(r.Context(), func(e *engine.Engine) {
		var page []engine.KeyView
		page, total = e.Keys(view.ID, wanted)
		for _, key := range page {
			detail := engine.KeyDetail{KeyView: key}
			if view.Program.Kind == rule.Window { // Partial matches are too dear to list for every key.
				detail, _ = e.Key(view.ID, key.Key)
			}
			keys = append(keys, detail)
		}
	})
	if err != nil {
		return err
	}
	answers := make([]keyAnswer, len(keys))
	for i, key := range keys {
		answers[i] = s.chart(view.Program, key, chart)
	}
	return writePage(w, answers, total)
}

func (s *Server) getKey(w http.ResponseWriter, r *http.Request) error {
	q := queryOf(r)
	name, chart := q.text("key"), chartQueryOf(q)
	view, err := s.rule(r.PathValue("id"))
	if err := cmp.Or(q.done(), err); err != nil {
		return err
	}
	var key engine.KeyDetail
	var known bool
	if err := s.deps.Gateway.Do(r.Context(), func(e *engine.Engine) { key, known = e.Key(view.ID, name) }); err != nil {
		return err
	}
	if !known {
		return fmt.Errorf("%w: rule %q has no key %q", engine.ErrNotFound, view.ID, name)
	}
	return writeJSON(w, s.chart(view.Program, key, chart))
}

// keptKeys is the one key asked for, or for "" all that have history.
func (s *Server) keptKeys(p *rule.Program, key string) []string {
	if key != "" {
		return []string{key}
	}
	return s.deps.History.Keys(p)
}
