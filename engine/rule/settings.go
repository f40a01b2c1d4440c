package rule

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"weir/engine/expr"
	"weir/engine/strict"
)

// MaxOverlap is the most windows that one reading may belong to.
const MaxOverlap = 10_000

// Settings are the values in force for a rule or one of its keys.
type Settings struct {
	Above       float64 // +Inf when unset
	Below       float64 // -Inf when unset
	ClearMargin float64
	Window      time.Duration
	Within      time.Duration
	For         time.Duration
	ClearFor    time.Duration
	SilentFor   time.Duration
	Enabled     bool
	Params      []float64 // in the order of Program.Params
}

// Tweak changes one setting without touching the definition.
type Tweak struct {
	Key   string // empty for the whole rule
	Name  string // a setting or a param
	Value string // such as 28, 7m or false
}

var builtinSettings = []string{"above", "below", "window", "within", "silent_for", "clear_margin", "for", "clear_for", "enabled"}

// SettingNames lists what can be tweaked: the settings of the rule's kind, then its params.
func (r *Rule) SettingNames() []string {
	kind := r.Kind()
	names := slices.DeleteFunc(slices.Clone(builtinSettings), func(name string) bool { return !kind.takes(name) })
	return append(names, sortedKeys(r.Params)...)
}

// Defined lists the settings that the definition itself sets, its overrides last.
func (r *Rule) Defined() []Tweak {
	tweaks := r.tweaks("", r.Params)
	for _, key := range sortedKeys(r.Overrides) {
		tweaks = append(tweaks, r.Overrides[key].tweaks(key, r.Overrides[key].Params)...)
	}
	return tweaks
}

func (t Tunables) tweaks(key string, params map[string]float64) []Tweak {
	values := map[string]string{
		"above": textOf(t.Above, formatNumber), "below": textOf(t.Below, formatNumber),
		"clear_margin": textOf(t.ClearMargin, formatNumber), "enabled": textOf(t.Enabled, strconv.FormatBool),
		"window": textOf(t.Window, Duration.String), "within": textOf(t.Within, Duration.String),
		"for": textOf(t.For, Duration.String), "clear_for": textOf(t.ClearFor, Duration.String),
		"silent_for": textOf(t.SilentFor, Duration.String),
	}
	var tweaks []Tweak
	for _, name := range builtinSettings {
		if values[name] != "" {
			tweaks = append(tweaks, Tweak{Key: key, Name: name, Value: values[name]})
		}
	}
	for _, name := range sortedKeys(params) {
		tweaks = append(tweaks, Tweak{Key: key, Name: name, Value: formatNumber(params[name])})
	}
	return tweaks
}

func textOf[T any](value *T, format func(T) string) string {
	if value == nil {
		return ""
	}
	return format(*value)
}

func formatNumber(f float64) string { return string(expr.AppendJSONNumber(nil, f)) }

// CheckTweak validates one tweak by itself and returns it in canonical text. The error is strict.Errors.
// Only Compile sees whether it fits with the other settings, as below must with above.
func (r *Rule) CheckTweak(t Tweak) (Tweak, error) {
	t.Name = strings.TrimPrefix(strings.TrimSpace(t.Name), "params.")
	if t.Key != "" {
		if err := r.checkKey(t.Key); err != nil {
			return t, strict.Collect(err)
		}
	}
	params := sortedKeys(r.Params)
	text, err := r.set(&Settings{Params: make([]float64, len(params))}, params, t)
	if err != nil {
		return t, strict.Collect(strict.At(err, t.Name))
	}
	t.Value = text
	return t, nil
}

func (r *Rule) checkKey(key string) error {
	switch {
	case len(r.Key) == 0:
		return strict.Mistake(fmt.Sprintf("%.48q cannot be a key, as the rule has no key fields", key), "add key: [field] to the rule, or leave the key out")
	case key == "" || len(splitKey(key, len(r.Key))) != len(r.Key):
		return strict.Mistake(fmt.Sprintf("%.48q is not a key of this rule", key),
			"write the value of "+strings.Join(r.Key, ",")+`; between several put a comma, and write one inside a value as \,`)
	case len(r.Key) > 1 && slices.ContainsFunc(splitKey(key, len(r.Key)), func(part string) bool { return part != strings.TrimSpace(part) }):
		return strict.Mistake(fmt.Sprintf("the space in %.48q would be part of the key", key), "write no space beside the comma")
	}
	return nil
}

// set changes one of s, and returns the canonical text of its new value.
func (r *Rule) set(s *Settings, params []string, t Tweak) (text string, err error) {
	if i, found := slices.BinarySearch(params, t.Name); found {
		return setNumber(&s.Params[i], t.Value, math.Inf(-1))
	}
	if kind := r.Kind(); slices.Contains(builtinSettings, t.Name) && !kind.takes(t.Name) {
		return "", strict.Mistake(fmt.Sprintf("a %s rule has no such setting", kind), "use one of "+strings.Join(r.SettingNames(), ", "))
	}
	switch t.Name {
	case "above":
		return setNumber(&s.Above, t.Value, math.Inf(-1))
	case "below":
		return setNumber(&s.Below, t.Value, math.Inf(-1))
	case "clear_margin":
		return setNumber(&s.ClearMargin, t.Value, 0)
	case "window":
		if text, err = setDuration(&s.Window, t.Value, time.Millisecond); err == nil {
			err = checkSlide(s.Window, r.Slide.or(0))
		}
		return text, err
	case "within":
		return setDuration(&s.Within, t.Value, time.Millisecond)
	case "silent_for":
		return setDuration(&s.SilentFor, t.Value, time.Millisecond)
	case "for":
		return setDuration(&s.For, t.Value, 0)
	case "clear_for":
		return setDuration(&s.ClearFor, t.Value, 0)
	case "enabled":
		s.Enabled, err = strict.ParseBool(t.Value)
		return strconv.FormatBool(s.Enabled), err
	}
	return "", strict.Mistake("the rule has no such setting or param", strict.Suggest(t.Name, r.SettingNames()))
}

func setNumber(target *float64, text string, least float64) (string, error) {
	f, err := strict.ParseNumber(text)
	if err != nil {
		return "", err
	}
	if f < least {
		return "", strict.Mistake(formatNumber(f)+" is too small", "write "+formatNumber(least)+" or more")
	}
	*target = f
	return formatNumber(f), nil
}

func setDuration(target *time.Duration, text string, least time.Duration) (string, error) {
	d, err := strict.ParseDuration(text)
	if err != nil {
		return "", err
	}
	if d < least {
		return "", strict.Mistake(Duration(d).String()+" is too short", "write "+Duration(least).String()+" or more")
	}
	*target = d
	return Duration(d).String(), nil
}

func checkSlide(window, slide time.Duration) error {
	switch {
	case slide > window:
		return strict.Mistake(fmt.Sprintf("%s is shorter than the slide, %s, so some readings would be in no window", Duration(window), Duration(slide)),
			"make the window at least as long as the slide")
	case slide > 0 && (window-1)/slide >= MaxOverlap:
		return strict.Mistake(fmt.Sprintf("%s with a slide of %s puts each reading in more than %d windows", Duration(window), Duration(slide), MaxOverlap),
			"lengthen the slide or shorten the window")
	}
	return nil
}

// checkBand refuses limits that no value could stay inside.
func (s *Settings) checkBand() error {
	switch {
	case s.Below > s.Above:
		return strict.Mistake(fmt.Sprintf("every value is above %s or below %s", formatNumber(s.Above), formatNumber(s.Below)),
			"together they alert outside a band, so below must be the lower; to alert inside one, use a value such as abs(x - 15) with below")
	case s.Above-s.ClearMargin < s.Below+s.ClearMargin:
		return strict.Mistake("clear_margin is more than half the band between below and above, so no alarm could clear", "make it smaller")
	}
	return nil
}

// settings applies the definition and then the tweaks: first to the rule, then to each key that has its own.
func (c *compiler) settings(tweaks []Tweak) {
	r, p := c.rule, c.program
	p.Settings = &Settings{Above: math.Inf(1), Below: math.Inf(-1), Enabled: true, Params: make([]float64, len(p.Params))}
	all := append(r.Defined(), tweaks...)
	slices.SortStableFunc(all, func(a, b Tweak) int { return cmp.Compare(a.Key, b.Key) })
	for _, t := range all {
		if t.Key == "" && slices.Contains(builtinSettings, t.Name) && !p.Kind.takes(t.Name) && !slices.Contains(tweaks, t) {
			continue // reported, with a better remedy, as a field of another kind
		}
		_, err := r.set(c.settingsOf(t.Key), p.Params, t)
		c.check(err, append(scopePath(t.Key), t.Name)...)
	}
	ruleBand := p.Settings.checkBand()
	c.check(ruleBand, "above")
	for _, key := range sortedKeys(p.Overrides) {
		c.check(r.checkKey(key), scopePath(key)...)
		if ruleBand == nil {
			c.check(p.Overrides[key].checkBand(), scopePath(key)...)
		}
	}
	for _, key := range sortedKeys(r.Overrides) {
		if key == "" || p.Overrides[key] == nil { // it sets nothing of its own, so it was not checked above
			c.check(r.checkKey(key), "overrides", key)
		}
	}
}

func (c *compiler) settingsOf(key string) *Settings {
	p := c.program
	if key != "" && p.Overrides[key] == nil {
		if p.Overrides == nil {
			p.Overrides = map[string]*Settings{}
		}
		own := *p.Settings
		own.Params = slices.Clone(own.Params)
		p.Overrides[key] = &own
	}
	return p.SettingsFor(key)
}

func scopePath(key string) []string {
	if key == "" {
		return nil
	}
	return []string{"overrides", key}
}
