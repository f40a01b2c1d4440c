package central

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/engine/rule"
	"weir/ingest/connect"
	"weir/ingest/servertest"
	"weir/store/rules"
)

const overheat = `
rules:
  - {id: overheat, key: [sensorId], window: 5m, value: avg(temperature), above: 30}
`

const withList = `
rules:
  - {id: door, key: [ip], where: 'ip in list("blocked")', value: open, above: 0}
lists:
  blocked: [192.0.2.7, 198.51.100.0/24]
`

var must = servertest.Must

// office is a central database.
type office struct {
	*servertest.Database
	t      testing.TB
	server *servertest.MySQL
	ca     *servertest.CA
	config Config
}

func parse(t testing.TB, text string) *rule.File {
	t.Helper()
	f, err := rule.ParseFile("rules.yaml", []byte(text))
	must(t, err)
	return f
}

func (o *office) push(text, gateways string) []string {
	o.t.Helper()
	must(o.t, o.config.Init(o.t.Context()))
	changes, err := o.config.Push(o.t.Context(), parse(o.t, text), gateways)
	must(o.t, err)
	return changes
}

// legacy creates the table of the manual's example, and sets the manual's query.
func (o *office) legacy() {
	o.t.Helper()
	o.Exec(example(o.t, "sql", "CREATE TABLE t_alert_rule"))
	_, o.config.Query, _ = strings.Cut(example(o.t, "yaml", "t_alert_rule"), "query: >")
}

// example returns the first fenced block of the manual that is in this language and holds this text.
func example(t testing.TB, language, text string) string {
	t.Helper()
	page, err := os.ReadFile("../../docs/central.md")
	must(t, err)
	for part := range strings.SplitSeq(string(page), "```") {
		if block, ok := strings.CutPrefix(part, language+"\n"); ok && strings.Contains(block, text) {
			return block
		}
	}
	t.Fatalf("the manual has no %s block with %q", language, text)
	return ""
}

// account creates a user who may only read, and returns its configuration.
func (o *office) account(table, options string) Config {
	o.t.Helper()
	o.Exec(fmt.Sprintf("CREATE USER %[1]s@'127.0.0.1' IDENTIFIED BY 's3cret' %[3]s; GRANT SELECT ON %[1]s.%[2]s TO %[1]s@'127.0.0.1'", o.Name, table, options))
	c := o.config
	c.DSN = connect.Secret(fmt.Sprintf("%[1]s:s3cret@tcp(%[2]s)/%[1]s", o.Name, o.server.Addr))
	return c
}

// behindProxy puts a link that can be broken in front of the gateways made from now on.
func (o *office) behindProxy() *servertest.Proxy {
	proxy := servertest.StartProxy(o.t, o.server.Addr)
	o.config.DSN = connect.Secret(strings.Replace(o.DSN, o.server.Addr, proxy.Addr, 1))
	return proxy
}

// gateway syncs only when the test says so.
type gateway struct {
	*Syncer
	t   testing.TB
	dir string
}

func (o *office) gateway(name string) *gateway { return o.gatewayIn(o.t.TempDir(), name) }

func (o *office) gatewayIn(dir, name string) *gateway {
	o.t.Helper()
	store, err := rules.Open(dir, rules.Options{})
	must(o.t, err)
	syncer, err := New(o.config, name, store, nil)
	must(o.t, err)
	o.t.Cleanup(syncer.server.close)
	return &gateway{syncer, o.t, dir}
}

func (g *gateway) apply(text string) *gateway {
	g.t.Helper()
	_, err := g.store.Apply(parse(g.t, text), "test")
	must(g.t, err)
	return g
}

func (g *gateway) tweak(name, value string) {
	g.t.Helper()
	_, err := g.store.Set("overheat", rules.Tweaking{Values: map[string]string{name: value}}, rules.Edit{})
	must(g.t, err)
}

// syncs runs one sync, which must leave problems of exactly these codes.
func (g *gateway) syncs(codes ...string) *gateway {
	g.t.Helper()
	g.sync(g.t.Context())
	var found []string
	for _, p := range g.Problems() {
		found = append(found, p.Code)
	}
	if !slices.Equal(found, codes) {
		g.t.Fatalf("problems = %+v, want %v", g.Problems(), codes)
	}
	return g
}

func (g *gateway) says(words string) {
	g.t.Helper()
	if text := fmt.Sprint(g.Problems()); !strings.Contains(text, words) {
		g.t.Fatalf("problems = %s, want %q in them", text, words)
	}
}

func (g *gateway) snapshot() *rules.Snapshot {
	g.t.Helper()
	snapshot, err := g.store.Snapshot()
	must(g.t, err)
	return snapshot
}

// has checks the settings that the engine would be given for a key of overheat.
func (g *gateway) has(key string, above float64, window time.Duration) *gateway {
	g.t.Helper()
	view, ok := g.snapshot().Rule("overheat")
	if !ok {
		g.t.Fatal("there is no rule overheat")
	}
	if s := view.Program.SettingsFor(key); s.Above != above || s.Window != window || !s.Enabled {
		g.t.Fatalf("settings of %q = %+v, want above %v and window %v", key, *s, above, window)
	}
	return g
}

func (g *gateway) blocks(entries ...string) {
	g.t.Helper()
	if got := g.snapshot().Set.Lists["blocked"].Entries(); !slices.Equal(got, entries) {
		g.t.Fatalf("blocked = %q, want %q", got, entries)
	}
}

// files describes the data folder so that any write changes the text.
func (g *gateway) files() (text string) {
	g.t.Helper()
	paths, err := filepath.Glob(filepath.Join(g.dir, "*"))
	must(g.t, err)
	for _, path := range append(paths, g.dir) {
		info, err := os.Stat(path)
		must(g.t, err)
		text += fmt.Sprintln(path, info.Size(), info.ModTime())
	}
	return text
}
