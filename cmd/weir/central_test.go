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
