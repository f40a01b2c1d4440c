package central

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"weir/ingest/connect"
	"weir/ingest/servertest"
)

// TestAgainstARealServer gives each case a database of its own on one server.
func TestAgainstARealServer(t *testing.T) {
	ca := servertest.NewCA(t)
	server := servertest.StartMySQL(t, servertest.MySQLTLS(ca)...)
	for name, run := range map[string]func(*office){
		"an UPDATE on an existing table arrives":              existingTable,
		"a tweak outlives syncs until its own column changes": tweakPrecedence,
		"NULL, invalid and missing rows disarm nothing":       badQueryRows,
		"a query gives keys, params and any column type":      queryColumns,
		"a setting waits for its rule":                        settingBeforeRule,
		"a wrong query changes nothing and cannot write":      wrongQuery,
		"pushed rules follow plain SQL":                       plainSQL,
		"the closest address wins":                            addressing,
		"an invalid row keeps its last good version":          invalidRows,
		"an emptied or dropped table disarms nothing":         emptiedTables,
		"a push changes all or nothing":                       atomicPush,
		"a sync with no change writes nothing, reads little":  idleSync,
		"changes that fire no trigger arrive":                 withoutTriggers,
		"a restored backup is brought up to date":             restoredBackup,
		"newer tables are refused":                            newerTables,
		"the last values hold while the server is away":       serverAway,
		"a result cut short changes nothing":                  cutResult,
		"a private CA and a client certificate":               mutualTLS,
		"Run follows and stops":                               runLoop,
	} {
		t.Run(name, func(t *testing.T) {
			db := server.Database(t)
			run(&office{Database: db, t: t, server: server, ca: ca, config: Config{DSN: connect.Secret(db.DSN), Timeout: time.Minute}})
		})
	}
}

func serverAway(o *office) {
	o.legacy()
	proxy := o.behindProxy()
	g := o.gateway("gw").apply(overheat).syncs().has("", 35, time.Minute)
	before := g.files()

	proxy.Cut()
	g.syncs(codeDown).has("", 35, time.Minute)
	if status := g.Status(); status.Connected || status.Error == "" || status.LastSync.IsZero() {
		o.t.Errorf("status = %+v", status)
	}
	o.gatewayIn(g.dir, "gw").syncs(codeDown).has("", 35, time.Minute) // a restart
	proxy.Mend()
	g.syncs()
	proxy.Cut()
	proxy.Mend()
	g.syncs() // a connection that died between syncs is no failure
	if g.files() != before {
		o.t.Error("reconnecting wrote to the disk")
	}

	proxy.Hang()
	o.config.Timeout = 200 * time.Millisecond
	o.gatewayIn(g.dir, "gw").syncs(codeDown).has("", 35, time.Minute).says("silent for 200ms")
	proxy.Mend()
	o.Exec("UPDATE t_alert_rule SET upper_limit = 36")
	g.syncs().has("", 36, time.Minute)
}

func cutResult(o *office) {
	o.push(withList, Everyone)
	whole := o.gateway("gw").syncs()
	o.push(bigList(5000), Everyone)

	// This link ends after 20 kB from the server, which is in the middle of the list.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(o.t, err)
	var links sync.WaitGroup
	links.Go(func() {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		defer client.Close()
		server, err := net.Dial("tcp", o.server.Addr)
		if err != nil {
			return
		}
		defer server.Close()
		links.Go(func() { _, _ = io.Copy(server, client) })
		_, _ = io.CopyN(client, server, 20_000)
	})
	defer links.Wait()
	defer listener.Close()

	o.config.DSN = connect.Secret(strings.Replace(o.DSN, o.server.Addr, listener.Addr().String(), 1))
	o.gatewayIn(whole.dir, "gw").syncs(codeDown).blocks("192.0.2.7", "198.51.100.0/24")
	if size := whole.syncs().snapshot().Lists[0].Size; size != 5000 {
		o.t.Errorf("over a sound link the list has %d entries", size)
	}
}

func bigList(size int) string {
	var text strings.Builder
	text.WriteString("lists:\n  blocked:\n")
	for i := range size {
		fmt.Fprintf(&text, "    - 10.%d.%d.%d\n", i>>16, i>>8&255, i&255)
	}
	return text.String()
}

func mutualTLS(o *office) {
	o.push(overheat, Everyone)
	o.config = o.account("*", "REQUIRE X509")
	for words, block := range map[string]*connect.TLS{
		"refused the login":          {CA: o.ca.Client.CA},
		"not signed by an authority": servertest.NewCA(o.t).Client,
		"certificate is not for":     {CA: o.ca.Client.CA, ServerName: "elsewhere.test"},
	} {
		o.config.TLS = block
		if err := o.config.Check(o.t.Context()); err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "s3cret") {
			o.t.Errorf("Check = %v, want %q and no password", err, words)
		}
	}
	o.config.TLS = o.ca.Client
	o.config.DSN = connect.Secret(strings.Replace(string(o.config.DSN), ":s3cret", "", 1))
	o.config.PasswordFile = filepath.Join(o.t.TempDir(), "password")
	must(o.t, os.WriteFile(o.config.PasswordFile, []byte("s3cret\n"), 0o600))
	must(o.t, o.config.Check(o.t.Context()))
	o.gateway("gw").syncs().has("", 30, 5*time.Minute)
}

func runLoop(o *office) {
	o.legacy()
	o.config.Every = leastInterval
	g := o.gateway("gw").apply(overheat)
	ctx, stop := context.WithCancel(o.t.Context())
	var running sync.WaitGroup
	running.Go(func() { g.Run(ctx) })
	defer running.Wait()
	defer stop()
	servertest.Eventually(o.t, "the first sync", func() bool { return g.Status().Connected })
	o.Exec("UPDATE t_alert_rule SET upper_limit = 41")
	servertest.Eventually(o.t, "the new limit", func() bool { return g.snapshot().Set.Programs[0].Settings.Above == 41 })
}

func newerTables(o *office) {
	o.push(overheat, Everyone)
	g := o.gateway("gw").syncs()
	o.Exec("UPDATE weir_revisions SET revision = 2 WHERE name = 'format'; UPDATE weir_rules SET rule_id = 'other'")
	g.syncs(codeDown).has("", 30, 5*time.Minute).says("newer version")
	_, pushErr := o.config.Push(o.t.Context(), parse(o.t, overheat), Everyone)
	if initErr := o.config.Init(o.t.Context()); pushErr == nil || initErr == nil {
		o.t.Error("newer tables were written to:", errors.Join(pushErr, initErr))
	}
}

func TestValidateNeverQuotesThePassword(t *testing.T) {
	for dsn, words := range map[string]string{
		"weir:s3cret@tcp(db:3306)/alerting":     "",
		"weir:s3cret/@:)@tcp(db)/alerting":      "",
		"weir:s3cret@unix(/run/mysql)/alerting": "",
		"":                                      "dsn is missing",
		"mysql://weir:s3cret@db:3306/alerting":  "cannot be read",
		"weir:s3cret@db:3306/alerting":          "write it like",
		"weir:s3cret@/alerting":                 "names no server",
		"weir:s3cret@tcp()/alerting":            "names no server",
		"weir:s3cret@tcp(db:3306)/":             "names no database",
		"weir:s3cret@tcp(db)/a?tls=s3cret":      "cannot be read",
	} {
		err := Config{DSN: connect.Secret(dsn)}.Validate()
		if text := fmt.Sprint(err); (err == nil) != (words == "") || !strings.Contains(text, words) || strings.Contains(text, "s3cret") {
			t.Errorf("%s: got %v, want %q", dsn, err, words)
		}
	}
}

func BenchmarkHundredThousandEntries(b *testing.B) {
	server := servertest.StartMySQL(b)
	db := server.Database(b)
	o := &office{Database: db, t: b, server: server, config: Config{DSN: connect.Secret(db.DSN)}}
	start := time.Now()
	o.push(overheat+bigList(100_000), Everyone)
	b.Log("the push took", time.Since(start))
	g := o.gateway("gw").syncs().syncs()
	b.Run("no change", func(b *testing.B) {
		for b.Loop() {
			g.syncs()
		}
	})
	b.Run("first sync", func(b *testing.B) {
		for b.Loop() {
			o.gateway("gw").syncs().server.close()
		}
	})
}
