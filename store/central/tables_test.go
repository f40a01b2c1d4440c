package central

import (
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"weir/store/rules"
)

func plainSQL(o *office) {
	if err := o.config.Check(o.t.Context()); err == nil || !strings.Contains(err.Error(), "weir central init") {
		o.t.Errorf("before init, Check = %v", err)
	}
	o.push(overheat, Everyone)
	o.push(withList, Everyone)
	o.config = o.account("*", "")
	g := o.gateway("gw-17").syncs().has("", 30, 5*time.Minute)
	g.blocks("192.0.2.7", "198.51.100.0/24")
	if _, err := g.store.Delete("overheat", rules.Edit{}); !errors.Is(err, rules.ErrCentral) {
		o.t.Errorf("deleting a central rule: %v", err)
	}

	o.Exec(example(o.t, "sql", "INSERT INTO weir_settings"))
	g.syncs().has("", 32, 5*time.Minute).has("freezer-1", -15, 5*time.Minute).blocks("198.51.100.0/24", "203.0.113.9")
	o.Exec("UPDATE weir_rules SET definition = REPLACE(definition, '5m', '7m'); DELETE FROM weir_settings WHERE rule_key <> ''")
	g.syncs().has("freezer-1", 32, 7*time.Minute)
	o.Exec("DELETE FROM weir_rules WHERE rule_id = 'door'")
	if _, stays := g.syncs().snapshot().Rule("door"); stays {
		o.t.Error("a removed row left its rule behind")
	}
}

func addressing(o *office) {
	o.push(overheat, Everyone)
	o.push(strings.Replace(overheat, "5m", "1m", 1), "cold-*, lab")
	o.push(withList, Everyone)
	o.push("lists: {blocked: [203.0.113.1]}", "cold-7")
	o.Exec(`INSERT INTO weir_settings (rule_id, setting, value, gateways) VALUES
		('overheat', 'above', '31', '*'), ('overheat', 'above', '32', 'cold-*'), ('overheat', 'above', '33', 'COLD-7'), ('overheat', 'above', '34', 'cold-1?')`)
	o.gateway("gw").syncs().has("", 31, 5*time.Minute).blocks("192.0.2.7", "198.51.100.0/24")
	o.gateway("lab").syncs().has("", 31, time.Minute)
	o.gateway("cold-2").syncs().has("", 32, time.Minute)
	o.gateway("cold-12").syncs().has("", 34, time.Minute)
	g := o.gateway("cold-7").syncs().has("", 33, time.Minute)
	g.blocks("192.0.2.7", "198.51.100.0/24", "203.0.113.1")
	o.Exec("DELETE FROM weir_settings WHERE gateways = 'COLD-7'")
	g.syncs().has("", 32, time.Minute)
}

func invalidRows(o *office) {
	o.push(overheat, Everyone)
	o.push(withList, Everyone)
	o.Exec("INSERT INTO weir_settings (rule_id, setting, value) VALUES ('overheat', 'above', '32')")
	g := o.gateway("gw").syncs()
	for _, step := range []struct{ statement, code, undo string }{
		{"UPDATE weir_rules SET definition = REPLACE(definition, 'avg(', 'avg((')", codeInvalid, "UPDATE weir_rules SET definition = REPLACE(definition, '((', '(')"},
		{"UPDATE weir_rules SET gateways = 'gw[' WHERE rule_id = 'overheat'", codeInvalid, "UPDATE weir_rules SET gateways = '*'"},
		{"UPDATE weir_settings SET value = 'hot'", codeInvalid, "UPDATE weir_settings SET value = '32'"},
		{"UPDATE weir_settings SET value = NULL", codeNull, "UPDATE weir_settings SET value = '32'"},
		{"INSERT INTO weir_settings (rule_id, setting, value) VALUES ('overheat', 'below', '99')", codeInvalid, "DELETE FROM weir_settings WHERE setting = 'below'"},
		{"UPDATE weir_lists SET entry = '198.51.100.0/99' WHERE entry LIKE '%/24'", codeInvalid, "UPDATE weir_lists SET entry = REPLACE(entry, '/99', '/24')"},
	} {
		before := g.files()
		o.Exec(step.statement)
		g.syncs(step.code).syncs(step.code).has("", 32, 5*time.Minute).blocks("192.0.2.7", "198.51.100.0/24")
		o.Exec(step.undo)
		if g.syncs().files() != before {
			o.t.Errorf("%s: the store was written to", step.statement)
		}
	}
	o.Exec("UPDATE weir_rules SET definition = NULL WHERE rule_id = 'door'; UPDATE weir_settings SET value = '33'")
	if _, ok := g.syncs(codeInvalid).has("", 33, 5*time.Minute).snapshot().Rule("door"); !ok {
		o.t.Error("a NULL definition removed its rule")
	}
}

func emptiedTables(o *office) {
	o.push(overheat, Everyone)
	o.push(withList, Everyone)
	o.Exec("INSERT INTO weir_settings (rule_id, setting, value) VALUES ('overheat', 'above', '32')")
	g := o.gateway("gw").syncs()
	o.Exec("TRUNCATE weir_rules; DELETE FROM weir_settings; TRUNCATE weir_lists")
	g.syncs(codeEmpty, codeEmpty, codeEmpty).has("", 32, 5*time.Minute).blocks("192.0.2.7", "198.51.100.0/24")

	o.Exec("INSERT INTO weir_settings (rule_id, setting, gateways) VALUES ('', '', 'none')")
	o.push("lists: {blocked: []}", Everyone)
	g.syncs(codeEmpty).has("", 30, 5*time.Minute).blocks()

	o.Exec("DROP TABLE weir_rules")
	g.syncs(codeDown, codeEmpty).has("", 30, 5*time.Minute)
	o.legacy()
	o.gatewayIn(g.dir, "gw").syncs(codeEmpty, codeEmpty).has("", 35, time.Minute)
}

func atomicPush(o *office) {
	if changes := o.push(withList, Everyone); !slices.Equal(changes, []string{"list blocked added: 2 in all", "rule door added"}) {
		o.t.Errorf("changes = %q", changes)
	}
	if changes := o.push(withList, Everyone); len(changes) > 0 {
		o.t.Errorf("a second push changed %q", changes)
	}
	for _, text := range []string{
		overheat + "lists: {blocked: [changed], long: [" + strings.Repeat("x", 400) + "]}",
		strings.Replace(withList, `"blocked"`, `"absent"`, 1),
	} {
		if _, err := o.config.Push(o.t.Context(), parse(o.t, text), Everyone); err == nil {
			o.t.Errorf("no error for %.80s", text)
		}
	}
	g := o.gateway("gw").syncs()
	g.blocks("192.0.2.7", "198.51.100.0/24")
	o.push(`lists: {blocked: [192.0.2.7, "it's", a, A]}`, Everyone)
	g.syncs().blocks("192.0.2.7", "A", "a", "it's")
}

func idleSync(o *office) {
	o.push(overheat, Everyone)
	o.push(bigList(5000), Everyone)
	g := o.gateway("gw").syncs().syncs()
	rowsRead := func() (total int) {
		counters, err := selectAll(o.t.Context(), g.server.conn, "SHOW SESSION STATUS LIKE 'Handler_read%'")
		must(o.t, err)
		for _, row := range counters.rows {
			n, err := strconv.Atoi(row[1].String)
			must(o.t, err)
			total += n
		}
		return total
	}
	files, snapshot, before := g.files(), g.snapshot(), rowsRead()
	if g.syncs().files() != files || g.snapshot() != snapshot {
		o.t.Error("a sync with no change touched the store")
	}
	o.Exec("INSERT INTO weir_settings (rule_id, setting, value) VALUES ('overheat', 'above', '32')")
	if g.syncs().has("", 32, 5*time.Minute).snapshot().Set.Lists["blocked"] != snapshot.Set.Lists["blocked"] {
		o.t.Error("a change of setting rebuilt the list")
	}
	if read := rowsRead() - before; read > 200 {
		o.t.Errorf("the server read %d rows for two syncs", read)
	}
}

func withoutTriggers(o *office) {
	o.push(withList, Everyone)
	g := o.gateway("gw").syncs()
	o.Exec("DROP TRIGGER weir_lists_delete; DELETE FROM weir_lists WHERE entry = '192.0.2.7'")
	g.server.auditedAt = time.Now().Add(-2 * auditEvery)
	g.syncs().blocks("198.51.100.0/24")

	o.Exec("DROP TABLE weir_rules, weir_settings, weir_lists, weir_revisions")
	o.config = o.account("*", "")
	o.Exec("GRANT CREATE, INSERT, UPDATE, DELETE ON " + o.Name + ".* TO " + o.Name + "@'127.0.0.1'")
	if err := o.config.Init(o.t.Context()); !errors.Is(err, ErrNoTriggers) {
		o.t.Fatalf("Init without the TRIGGER privilege: %v", err)
	}
	_, err := o.config.Push(o.t.Context(), parse(o.t, overheat), Everyone)
	must(o.t, err)
	g = o.gateway("gw").syncs()
	o.Exec("UPDATE weir_rules SET definition = REPLACE(definition, '30', '31')")
	g.syncs().has("", 31, 5*time.Minute)
}

func restoredBackup(o *office) {
	o.push(withList, Everyone)
	o.push(overheat, Everyone)
	g, backup := o.gateway("gw").syncs(), filepath.Join(o.t.TempDir(), "backup.db")
	must(o.t, g.store.Backup(backup))
	o.push(strings.Replace(overheat, "30", "31", 1)+"lists: {blocked: [new]}", Everyone)
	g.syncs().syncs()
	_, err := g.store.Restore(backup, "test")
	must(o.t, err)
	g.syncs().syncs().has("", 31, 5*time.Minute).blocks("new")
}
