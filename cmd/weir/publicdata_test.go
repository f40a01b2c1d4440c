package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"weir/ingest/servertest"
)

const machine, ambient = "machine_temperature_system_failure.csv", "ambient_temperature_system_failure.csv"

func publicData(t *testing.T, file string) string {
	t.Helper()
	dir := os.Getenv("WEIR_TEST_DATA")
	if dir == "" {
		t.Skip("WEIR_TEST_DATA does not name the folder of public sensor data")
	}
	return filepath.Join(dir, file)
}

func TestReplayOfPublicData(t *testing.T) {
	for _, c := range []struct{ file, rule, summary, first string }{
		{machine, "window: 1h, value: avg(value), above: 100", "1,891 windows, 129 firing", "2013-12-11 05:00 101.119584 12"},
		{machine, "window: 5m, value: avg(value), above: 100", "1,586 firing, 239 resolved\nSet aside by r: 10 late", ""},
		{machine, "value: value, above: 100", " 239 firing, 239 resolved", ""},
		{machine, "value: value, above: 100, clear_margin: 2", " 30 firing, 30 resolved", ""},
		{ambient, "silent_for: 12h", " 8 firing, 8 resolved", ""},
		{"datatraining.txt", "time: date, window: 1h, value: avg(CO2), above: 1000", "137 windows, 15 firing", "2015-02-05 10:00 1030.280055 61"},
		{"testing.csv", "time: date, window: 1h, value: avg(Appliances), above: 300", "2,712 windows, 132 firing", "2016-01-12 00:00 380.000000 1"},
	} {
		t.Run(c.file+" "+c.rule, func(t *testing.T) {
			r := mustReplay(t, oneRule(c.rule), "", publicData(t, c.file))
			r.expectSaid(c.summary)
			if strings.Contains(r.stderr, "Set aside") != strings.Contains(c.summary, "Set aside") {
				t.Errorf("readings were set aside:\n%s", r.stderr)
			}
			a := r.alerts[0]
			if first := fmt.Sprintf("%s %.6f %d", a.Start.Format("2006-01-02 15:04"), a.Value, a.Count); c.first != "" && first != c.first {
				t.Errorf("the first alert is %s, want %s", first, c.first)
			}
		})
	}
}

const machineRules = `rules:
  - {id: hourly, timezone: UTC, window: 1h, value: avg(value), above: 100}
  - {id: brief, timezone: UTC, window: 5m, value: avg(value), above: 100}
  - {id: plain, timezone: UTC, value: value, above: 100}
  - {id: calm, timezone: UTC, value: value, above: 100, clear_margin: 2}
  - {id: every-hour, timezone: UTC, window: 1h, value: count(value), above: 0}
  - {id: done, value: done, above: 0}
`

// expectMachineResults checks the alerts of machineRules.
func expectMachineResults(t *testing.T, alerts []received) {
	t.Helper()
	got := map[string]int{}
	for _, a := range alerts {
		got[a.Rule+" "+a.Status]++
	}
	for what, want := range map[string]int{
		"every-hour firing": 1891, "hourly firing": 129, "brief firing": 1586,
		"plain firing": 239, "plain resolved": 239, "calm firing": 30, "calm resolved": 30,
	} {
		if got[what] != want {
			t.Errorf("%s: %d, want %d", what, got[what], want)
		}
	}
}

// publishMachineData sends the machine's readings through Mosquitto to weir, killing it so many times on the way.
func publishMachineData(t *testing.T, command commander, kills int) {
	t.Helper()
	rows, err := os.ReadFile(publicData(t, machine))
	servertest.Must(t, err)
	var readings []string
	for _, row := range strings.Split(strings.TrimSpace(string(rows)), "\n")[1:] {
		at, value, _ := strings.Cut(strings.TrimSpace(row), ",")
		readings = append(readings, fmt.Sprintf(`{"timestamp":%q,"value":%s}`, at, value))
	}
	// Live input has no end, so a later reading closes the last windows.
	readings = append(readings, `{"timestamp":"2014-02-19 17:00:00","value":0}`, `{"done":1}`)

	broker, upstream := servertest.StartMosquitto(t, "max_queued_messages 0"), startUpstream(t)
	s := newSite(t, fmt.Sprintf("inputs: [{mqtt: {url: %q, topics: [machine]}}]\n", broker.URL)+kafkaOutput(upstream), "")
	s.Command = command
	s.Apply(machineRules)
	s.Start()
	d, rng := connectDevice(t, broker.Addr), rand.New(rand.NewPCG(3, 4))
	for left := kills; left > 0; left-- {
		n := 1 + rng.IntN(len(readings)/left)
		d.Send("machine", readings[:n]...)
		readings = readings[n:]
		s.Kill()
		s.Start()
	}
	d.Send("machine", readings...)
	alerts := consumeAlerts(t, upstream, 1)
	for alerts[len(alerts)-1].Rule != "done" {
		alerts = consumeAlerts(t, upstream, len(alerts)+1)
	}
	expectMachineResults(t, alerts)
	upstream.Consume("late", 10)
	s.Stop()
	late := map[string]bool{} // a kill may repeat a record
	for _, record := range upstream.Consume("late", 10) {
		late[string(record.Value)] = true
	}
	if len(late) != 10 {
		t.Errorf("%d readings were late, want 10", len(late))
	}
}

func TestPublicDataOverMQTT(t *testing.T) {
	for _, kills := range []int{0, 8} {
		t.Run(fmt.Sprint(kills, " kills"), func(t *testing.T) { publishMachineData(t, weirCommand, kills) })
	}
}
