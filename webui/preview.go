package webui

import (
	"maps"
	"net/http"
	"slices"
	"time"

	"weir/engine/alarm"
	"weir/engine/rule"
	"weir/store/rules"
)

// previewAnswer compares two sets of settings over the kept history.
type previewAnswer struct {
	Keys     int       `json:"keys"`
	Values   int       `json:"values"`
	From     time.Time `json:"from,omitzero"`
	To       time.Time `json:"to,omitzero"`
	Current  outcome   `json:"current"`
	Proposed outcome   `json:"proposed"`
}

type outcome struct {
	Alerts   int `json:"alerts"`
	Episodes int `json:"episodes"`
	// Keys counts those that raised an alert.
	Keys int `json:"keys"`
}

func (o *outcome) add(p *rule.Program, key string, samples []alarm.Sample) {
	if settings := p.SettingsFor(key); settings.Enabled {
		alerts, episodes := alarm.Preview(p, settings, samples)
		o.Alerts, o.Episodes, o.Keys = o.Alerts+alerts, o.Episodes+episodes, o.Keys+min(alerts, 1)
	}
}

func (a *previewAnswer) cover(samples []alarm.Sample) {
	from, to := time.Unix(0, samples[0].Start).UTC(), time.Unix(0, samples[len(samples)-1].End).UTC()
	if a.Keys == 0 || from.Before(a.From) {
		a.From = from
	}
	if to.After(a.To) {
		a.To = to
	}
	a.Keys++
	a.Values += len(samples)
}

func (s *Server) preview(w http.ResponseWriter, r *http.Request) error {
	t, err := readTweaking(w, r)
	if err != nil {
		return err
	}
	view, err := s.rule(r.PathValue("id"))
	if err != nil {
		return err
	}
	proposed, err := propose(view, t)
	if err != nil {
		return err
	}
	var answer previewAnswer
	for _, key := range s.keptKeys(view.Program, t.Key) {
		if samples := s.deps.History.Samples(view.Program, key); len(samples) > 0 {
			answer.cover(samples)
			answer.Current.add(view.Program, key, samples)
			answer.Proposed.add(proposed, key, samples)
		}
	}
	return writeJSON(w, answer)
}

// propose compiles the rule as it would be after t.
func propose(view rules.View, t rules.Tweaking) (*rule.Program, error) {
	var tweaks []rule.Tweak
	for _, setting := range view.Settings {
		if setting.Origin == rules.Local && setting.Key == t.Key && slices.Contains(t.Revert, setting.Name) {
			setting.Value = setting.Under
		}
		if setting.Value != "" {
			tweaks = append(tweaks, rule.Tweak{Key: setting.Key, Name: setting.Name, Value: setting.Value})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.Values)) {
		tweak, err := view.Rule.CheckTweak(rule.Tweak{Key: t.Key, Name: name, Value: t.Values[name]})
		if err != nil {
			return nil, err
		}
		tweaks = append(tweaks, tweak)
	}
	return rule.Compile(view.Rule, tweaks)
}
