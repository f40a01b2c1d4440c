package main

import (
	"fmt"
	"strings"
	"testing"

	"weir/ingest/servertest"
)

func TestCentralRulesReachARunningGatewayAndOutliveTheServer(t *testing.T) {
	server := servertest.StartMySQL(t)
	db := server.Database(t)
	const local = "gateway: cold-1\nbroker: {listen: $BROKER}\n"
	s := newSite(t, local+fmt.Sprintf("central: {dsn: %q, every: 100ms}", db.DSN), "")
	s.expectCommand("central push -", exitFailed, "weir central init")
	s.expectCommand("central init", 0, "ready")
	s.expectCommand("central push - --gateways cold-[", exitUsage, "cannot be read")
	s.expectCommand("central push - --gateways cold-*", 0, "rule overheat added")
	s.expectCommand("central push - --gateways cold-*", 0, "nothing changed")

	s.Start()
	db.Exec("INSERT INTO weir_settings (rule_id, setting, value) VALUES ('overheat', 'above', '35')")
	servertest.Eventually(t, "the central limit", func() bool { return strings.Contains(s.expectCommand("rules export", 0), "above=35") })
	s.expectCommand("rules delete overheat", exitUsage, "managed centrally")

	server.Kill()
	s.Kill()
	s.Start()
	s.AwaitProblem("central_down")
	connectDevice(t, s.Broker).Send("sensors/a",
		`{"sensorId":"cool","temperature":33,"timestamp":1760000400000}`, `{"sensorId":"cool","temperature":0,"timestamp":1760000720000}`,
		`{"sensorId":"hot","temperature":36,"timestamp":1760000400000}`, `{"sensorId":"hot","temperature":36,"timestamp":1760000720000}`)
	if alert := s.AwaitPrinted(1)[0]; alert.Key["sensorId"] != "hot" {
		t.Errorf("the first alert is %+v", alert)
	}
	s.Stop()

	s.expectCommand("central detach", exitUsage, "remove the central block")
	s.Configure(local)
	s.expectCommand("rules delete door", exitUsage, "weir central detach")
	s.expectCommand("central detach", 0, "no longer central")
	s.expectCommand("rules delete door", 0)
}

func TestAnUpdateOfAnExistingTableReachesTheNextWindow(t *testing.T) {
	db := servertest.StartMySQL(t).Database(t)
	db.Exec("CREATE TABLE t_alert_rule (id INT PRIMARY KEY, rule_type VARCHAR(32), time_window BIGINT, upper_limit DECIMAL(6,2))")
	db.Exec("INSERT INTO t_alert_rule VALUES (3, 'timeWindow', 60000, 35)")
	const query = "SELECT 'overheat' AS rule, upper_limit AS above, time_window AS window_ms FROM t_alert_rule WHERE id = 3"
	s := newSite(t, pageConfig+fmt.Sprintf("\ncentral: {dsn: %q, every: 100ms, query: %q}", db.DSN, query),
		"rules: [{id: overheat, key: [sensorId], window: 5m, out_of_order: 0s, value: avg(temperature), above: 30}]")
	s.Start()
	awaitRuleSets := func(n int) {
		servertest.Eventually(t, "the engine to follow", func() bool { return strings.Count(s.stderr.String(), "rules in force") >= n })
	}
	awaitRuleSets(2)
	sensor := connectDevice(t, s.Broker)
	sensor.Send("sensors/s1", eachMinute(0, 33, 33)...)
	s.AwaitMessages(2)

	db.Exec("UPDATE t_alert_rule SET upper_limit = 31, time_window = 120000 WHERE id = 3")
	awaitRuleSets(3)
	sensor.Send("sensors/s1", eachMinute(2, 32, 34, 20)...)

	// Minute 1 was open, and finishes under the old limit. Minutes 2 and 3 are the first window of the new size.
	alert := s.AwaitPrinted(1)[0]
	if got := fmt.Sprint(alert.Start.Minute(), alert.End.Minute(), alert.Count, alert.Value, alert.Above); got != "2 4 2 33 31" {
		t.Errorf("the first alert is %+v", alert)
	}
}
