package rules

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"weir/engine/rule"
	"weir/ingest/servertest"
)

const overheat = `
rules:
  - id: overheat
    key: [sensorId]
    window: 5m
    value: avg(temperature) + offset
    params: {offset: 0}
    above: 30
    overrides: {freezer: {above: -15}}
`

const door = `
rules:
  - {id: door, key: [ip], where: 'ip in list("blocked")', value: open, above: 0}
lists:
  blocked: [192.0.2.7, 198.51.100.0/24]
`

var must = servertest.Must

// clock is a machine's two clocks, moved by hand.
type clock struct {
	mu  sync.Mutex
	now Moment
}

var (
	today = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	epoch = time.Unix(0, 0)
)

func (c *clock) read() Moment {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

func (c *clock) change(edit func(*Moment)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit(&c.now)
}

func (c *clock) pass(d time.Duration) {
	c.change(func(m *Moment) { m.Wall, m.Uptime = m.Wall.Add(d), m.Uptime+d })
}

func (c *clock) step(to time.Time) { c.change(func(m *Moment) { m.Wall = to }) }

func (c *clock) reboot(at time.Time) {
	c.change(func(m *Moment) { *m = Moment{Wall: at, Boot: m.Boot + "'"} })
}

// fixture is a store with checks that end the test.
type fixture struct {
	*Store
	t     testing.TB
	dir   string
	clock *clock
}

func newFixture(t testing.TB, files ...string) *fixture {
	t.Helper()
	f := (&fixture{t: t, dir: filepath.Join(t.TempDir(), "da ta?#%"), clock: &clock{now: Moment{Wall: today, Uptime: time.Hour}}}).reopen()
	for _, text := range files {
		f.apply(text)
	}
	return f
}

// reopen is another process, or this one after a restart.
func (f *fixture) reopen() *fixture {
	f.t.Helper()
	s, err := Open(f.dir, Options{Clock: f.clock.read})
	must(f.t, err)
	return &fixture{s, f.t, f.dir, f.clock}
}

func parse(t testing.TB, text string) *rule.File {
	t.Helper()
	file, err := rule.ParseFile("rules.yaml", []byte(text))
	must(t, err)
	return file
}

func (f *fixture) apply(text string) string {
	f.t.Helper()
	return f.did(f.Apply(parse(f.t, text), "test"))
}

func (f *fixture) did(changes []Change, err error) string {
	f.t.Helper()
	must(f.t, err)
	var lines []string
	for _, c := range changes {
		lines = append(lines, c.String())
	}
	return strings.Join(lines, "\n")
}

func (f *fixture) set(key, name, value string) {
	f.t.Helper()
	f.did(f.Set("overheat", Tweaking{Key: key, Values: map[string]string{name: value}}, Edit{}))
}

func (f *fixture) setFor(length time.Duration) {
	f.t.Helper()
	f.did(f.Set("overheat", Tweaking{Values: map[string]string{"above": "99"}, For: length}, Edit{}))
}

// syncAbove gives overheat a central limit.
func (f *fixture) syncAbove(m Mirror, value string) {
	f.t.Helper()
	m.Rows = []Row{{Source: "test", Rule: "overheat", Values: map[string]string{"above": value}}}
	_, refused, err := f.Sync(m, "test")
	must(f.t, err)
	equal(f.t, len(refused), 0)
}

func centralRules(t testing.TB, text string) Mirror {
	file := parse(t, text)
	return Mirror{Rules: map[string]*rule.Rule{file.Rules[0].ID: file.Rules[0]}, Lists: file.Lists}
}

func (f *fixture) now() *Snapshot {
	f.t.Helper()
	snapshot, err := f.Snapshot()
	must(f.t, err)
	return snapshot
}

// above checks the limit for a key of overheat, both as compiled and as shown.
func (f *fixture) above(key string, want float64, origin Origin) {
	f.t.Helper()
	view, ok := f.now().Rule("overheat")
	if !ok {
		f.t.Fatal("there is no rule overheat")
	}
	equal(f.t, view.Program.SettingsFor(key).Above, want)
	var shown Setting
	for _, s := range view.Settings {
		if s.Name == "above" && (s.Key == "" || s.Key == key) {
			shown = s
		}
	}
	equal(f.t, shown.Value+" "+string(shown.Origin), fmt.Sprint(want, " ", origin))
}

func (f *fixture) problems(codes ...string) {
	f.t.Helper()
	var found []string
	for _, p := range f.now().Problems {
		found = append(found, p.Code)
	}
	if !slices.Equal(found, codes) {
		f.t.Fatalf("problems = %+v, want %v", f.now().Problems, codes)
	}
}

func (f *fixture) read(name string) []byte {
	f.t.Helper()
	data, err := os.ReadFile(filepath.Join(f.dir, name))
	must(f.t, err)
	return data
}

func (f *fixture) write(name string, data []byte) {
	f.t.Helper()
	must(f.t, os.WriteFile(filepath.Join(f.dir, name), data, 0o600))
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func contains(t testing.TB, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Fatalf("got %q, want %q in it", text, want)
	}
}
