package central

import (
	"strings"
	"time"

	"weir/store/rules"
)

func existingTable(o *office) {
	o.legacy()
	o.config = o.account("t_alert_rule", "")
	must(o.t, o.config.Check(o.t.Context()))
	g := o.gateway("gw").apply(overheat).syncs().has("s1", 35, time.Minute)
	o.Exec("UPDATE t_alert_rule SET upper_limit = 40.5, time_window = 420000 WHERE id = 3")
	g.syncs().has("s1", 40.5, 7*time.Minute)

	history, err := g.store.History("overheat", 1)
	must(o.t, err)
	if c := history[0]; c.Origin != rules.Central || c.Setting != "window" || c.Old != "1m" || c.New != "7m" {
		o.t.Errorf("the latest change is %+v", c)
	}
}

func tweakPrecedence(o *office) {
	o.legacy()
	g := o.gateway("gw").apply(overheat).syncs()
	g.tweak("above", "28")
	g.syncs().has("", 28, time.Minute)
	o.Exec("UPDATE t_alert_rule SET time_window = 120000")
	g.syncs().has("", 28, 2*time.Minute)
	g = o.gatewayIn(g.dir, "gw").syncs().has("", 28, 2*time.Minute) // a restart

	for _, detour := range []string{"upper_limit = NULL", "time_window = -1", "id = 4"} {
		o.Exec("UPDATE t_alert_rule SET " + detour)
		g.sync(o.t.Context())
		o.Exec("UPDATE t_alert_rule SET id = 3, upper_limit = 35, time_window = 120000")
		g.syncs().has("", 28, 2*time.Minute)
	}
	o.Exec("UPDATE t_alert_rule SET upper_limit = 36")
	g.syncs().has("", 36, 2*time.Minute)
}

func badQueryRows(o *office) {
	o.legacy()
	g := o.gateway("gw").apply(overheat).syncs()
	o.Exec("UPDATE t_alert_rule SET upper_limit = NULL, time_window = 120000")
	g.syncs(codeNull).has("", 35, 2*time.Minute).says("above is NULL")
	o.Exec("UPDATE t_alert_rule SET upper_limit = 50, time_window = 0")
	g.syncs(codeInvalid).has("", 35, 2*time.Minute).says("window")
	o.Exec("DELETE FROM t_alert_rule")
	g.syncs(codeEmpty).has("", 35, 2*time.Minute)
	o.gatewayIn(g.dir, "gw").syncs(codeEmpty).has("", 35, 2*time.Minute)
	o.Exec("DROP TABLE t_alert_rule")
	g.syncs(codeDown, codeEmpty).has("", 35, 2*time.Minute).says("t_alert_rule")
	o.legacy()
	g.syncs().has("", 35, time.Minute)
}

func queryColumns(o *office) {
	o.Exec(`CREATE TABLE limits (name TEXT, sensor TEXT, hot FLOAT, seconds DECIMAL(8,2), active BIT(1), offset_ms INT);
		INSERT INTO limits VALUES ('overheat', NULL, 0.1, 1.5, 1, 7), ('overheat', 'Küche ', -15, NULL, NULL, NULL)`)
	o.config.Query = "SELECT name AS RULE, sensor AS `key`, hot AS Above, seconds AS window_s, active AS enabled, offset_ms FROM limits;"
	g := o.gateway("gw").apply(strings.Replace(overheat, "avg(temperature)", "avg(temperature) + offset_ms, params: {offset_ms: 0}", 1))
	const window = 1500 * time.Millisecond
	g.syncs().has("s1", 0.1, window).has("Küche", -15, window)
	if params := g.snapshot().Set.Programs[0].Settings.Params; params[0] != 7 {
		o.t.Errorf("params = %v", params)
	}

	o.Exec("INSERT INTO limits (name, sensor, hot) VALUES ('overheat', 'Küche', 99)")
	g.syncs(codeInvalid).has("Küche", -15, window).says("two rows")
	o.Exec("UPDATE limits SET name = NULL WHERE sensor IS NOT NULL")
	g.syncs(codeInvalid).has("Küche", -15, window)
	o.Exec("DELETE FROM limits WHERE name IS NULL")
	g.syncs().has("Küche", 0.1, window)
}

func settingBeforeRule(o *office) {
	o.legacy()
	g := o.gateway("gw").syncs()
	if p := g.snapshot().Problems[0]; p.Code != "setting_unknown_rule" || p.Subject != "overheat" {
		o.t.Errorf("the store's problem is %+v", p)
	}
	g.apply(overheat).has("", 35, time.Minute)
	g.tweak("window", "3m")
	g.syncs().has("", 35, 3*time.Minute) // 60000ms, now spelt 1m, is no change
}

func wrongQuery(o *office) {
	o.legacy()
	dir := o.gateway("gw").apply(overheat).syncs().dir
	for query, words := range map[string]string{
		"SELECT upper_limit AS above FROM t_alert_rule":                    "no column is named rule",
		"SELECT 'overheat' AS rule":                                        "no column gives a setting",
		"SELECT 'overheat' AS rule, 1 AS window_s, 5 AS window_ms":         "two columns give window",
		"SELECT 'overheat' AS rule, upper_limt AS above FROM t_alert_rule": "correct central.query",
		"DELETE FROM t_alert_rule":                                         "READ ONLY",
	} {
		o.config.Query = query
		g := o.gatewayIn(dir, "gw")
		g.sync(o.t.Context())
		g.has("", 35, time.Minute).says(words)
		if err := o.config.Check(o.t.Context()); err == nil || !strings.Contains(err.Error(), words) {
			o.t.Errorf("%s: Check = %v", query, err)
		}
	}
	o.config.Query = "SELECT 'overheat' AS rule, 50 AS abve, 60 AS window_s"
	o.gatewayIn(dir, "gw").syncs(codeInvalid).says("did you mean above")
}
