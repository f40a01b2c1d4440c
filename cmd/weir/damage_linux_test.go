package main

import (
	"bytes"
	"database/sql"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"weir/ingest/servertest"
	"weir/store/durable"
)

const hotRule = "rules: [{id: hot, key: sensorId, value: temperature, above: 30}]"

func hot(sensor string) string { return temperature(sensor, 0, 35) }

// awaitAlert waits for an alert on standard output that has the given member in its key.
func (s *site) awaitAlert(status, member, value string) {
	s.t.Helper()
	servertest.Eventually(s.t, fmt.Sprintf("an alert: %s %s", status, value), func() bool {
		return slices.ContainsFunc(s.Printed(), func(a received) bool { return a.Status == status && a.Key[member] == value })
	})
}

// contents reads every ordinary file under dir.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	servertest.Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		files[strings.TrimPrefix(path, dir+"/")] = string(content)
		return err
	}))
	return files
}

// usedFolder is the files of a gateway that was killed with alarms in its checkpoint, in its log and in an outbox file.
func usedFolder(t *testing.T) (files map[string]string, alarms int) {
	const many = 600
	longAlerts := strings.Replace(hotRule, "}", ", labels: {note: "+strings.Repeat("x", 4000)+"}}", 1)
	s := newSite(t, builtInBroker+fmt.Sprintf("outputs: [{webhook: {url: 'http://%s'}}]", servertest.FreeAddr(t)), longAlerts)
	s.Start()
	var readings []string
	for i := range many {
		readings = append(readings, hot(fmt.Sprint("s", i)))
	}
	connectDevice(t, s.Broker).Send("sensors", readings...)
	s.Stop()
	s.Start()
	d := connectDevice(t, s.Broker)
	for _, sensor := range []string{"a", "b", "c"} {
		d.Send("sensors", hot(sensor))
	}
	s.Kill()
	return contents(t, s.Data), many + 3
}

// Each harm returns what is left of a file; nil deletes it.
var harms = map[string]func([]byte) []byte{
	"deleted":   func([]byte) []byte { return nil },
	"zeroed":    func(b []byte) []byte { return make([]byte, len(b)) },
	"truncated": func(b []byte) []byte { return b[:min(len(b)/2, pageBytes+10)] },
	"flipped": func(b []byte) []byte {
		for at := 20; at < len(b); at += pageBytes {
			b[at] ^= 0x10
		}
		return b
	},
}

func TestDamageToAnyFileIsHarmlessOrReportedAndAlarmingResumes(t *testing.T) { damageTrial(t, false) }

func TestSoakOfEveryDamageToEveryFile(t *testing.T) {
	soakLength(t)
	damageTrial(t, true)
}

func damageTrial(t *testing.T, everyHarm bool) {
	t.Parallel()
	files, alarms := usedFolder(t)
	queued := slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool { return !strings.HasPrefix(name, "outbox/") })
	for i, name := range []string{"state.db", "state-a.log", "rules.db", queued[0], "state-b.log", "state.mark", "rules.db.spare", "history", "instance"} {
		for j, harm := range slices.Sorted(maps.Keys(harms)) {
			if j != (i+1)%len(harms) && !everyHarm {
				continue
			}
			t.Run(name+" "+harm, func(t *testing.T) {
				s := newSite(t, builtInBroker, "")
				for path, text := range files {
					content := []byte(text)
					if path == name {
						content = harms[harm](content)
					}
					if path = filepath.Join(s.Data, path); content != nil {
						servertest.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
						servertest.Must(t, os.WriteFile(path, content, 0o600))
					}
				}
				s.Start()
				connectDevice(t, s.Broker).Send("sensors", hot("new"))
				servertest.Eventually(t, "the new alert", func() bool { return strings.Contains(s.stdout.String(), `"new"`) })
				active, sent := int(s.Metric("weir_active_alarms")), strings.Count(s.stdout.String(), `"rule":"hot"`)
				if active != alarms+1 || sent < alarms+1 || name == "rules.db" {
					s.awaitAlert("firing", "problem", "data_lost")
				}
				s.Stop()
			})
		}
	}
}

func TestNewerDataIsRefusedAndNoFileChanges(t *testing.T) {
	t.Parallel()
	for name, upgrade := range map[string]func(t *testing.T, path string){
		"state.db": upgradeFrame, "state-a.log": upgradeFrame,
		"rules.db": func(t *testing.T, path string) {
			db, err := sql.Open("sqlite", path)
			servertest.Must(t, err)
			defer db.Close()
			_, err = db.Exec("PRAGMA user_version = 2; UPDATE head SET format = 2")
			servertest.Must(t, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, builtInBroker, hotRule)
			s.Start()
			connectDevice(t, s.Broker).Send("sensors", hot("s1"))
			s.Kill()
			upgrade(t, filepath.Join(s.Data, name))
			before := contents(t, s.Data)
			run := weirCommand("run", "--config", s.Config)
			defer time.AfterFunc(time.Minute, func() { _ = run.Process.Kill() }).Stop()
			if out, _ := run.CombinedOutput(); run.ProcessState.ExitCode() != exitFailed || !strings.Contains(string(out), "newer") {
				t.Errorf("exit status %d: %s", run.ProcessState.ExitCode(), out)
			}
			for name, after := range contents(t, s.Data) {
				if before[name] != after {
					t.Errorf("%s was changed", name)
				}
			}
		})
	}
}

// upgradeFrame raises the version in the last frame of a state file.
func upgradeFrame(t *testing.T, path string) {
	content, err := os.ReadFile(path)
	servertest.Must(t, err)
	frame := content[bytes.LastIndex(content, []byte("\xf7wr\x01")):]
	payload, _, err := durable.CutFrame(frame)
	servertest.Must(t, err)
	payload[0]++
	durable.Seal(frame[:durable.FrameHeader+len(payload)])
	servertest.Must(t, os.WriteFile(path, content, 0o600))
}

func TestACardThatCannotBeWrittenStopsNoAlertAndNothingIsFalselyAcknowledged(t *testing.T) {
	t.Parallel()
	var all sync.WaitGroup
	defer all.Wait()
	readOnly, writable := func(_ *site, c *card) { c.Remount("ro") }, func(c *card) { c.Remount("rw") }
	for name, fault := range map[string]struct {
		harm func(*site, *card) // weir is started afterwards, unless it runs
		mend func(*card)
	}{
		"full at the first start":      {func(_ *site, c *card) { c.Fill() }, (*card).Free},
		"read-only at the first start": {readOnly, writable},
		"read-only after a kill":       {func(s *site, c *card) { s.Start(); s.Kill(); readOnly(s, c) }, writable},
		"full while running":           {func(s *site, c *card) { s.Start(); exhaustLogs(s, c) }, (*card).Free},
		"full before a kill":           {func(s *site, c *card) { s.Start(); exhaustLogs(s, c); s.Kill() }, (*card).Free},
	} {
		alongside(t, &all, name, func(t *testing.T) {
			broker := servertest.StartMosquitto(t)
			s, c := siteOnCard(t, builtInBroker+fmt.Sprintf("inputs: [{mqtt: {url: %q, topics: [sensors/#]}}]", broker.URL))
			s.Apply(hotRule)
			if fault.harm(s, c); s.process == nil {
				s.Start()
			}
			direct, through := &sender{addr: s.Broker, id: "direct", patience: 300 * time.Millisecond}, connectDevice(t, broker.Addr)
			defer direct.Close()
			s.awaitAlert("firing", "problem", "disk_failing")
			s.AwaitProblem("disk_unwritable")
			s.AwaitProblem("qos_lowered")
			for i := range 50 { // more than Mosquitto's window
				through.Send("sensors/all", hot(fmt.Sprint("s", i)))
			}
			if direct.Try("sensors/direct", hot("direct")) == nil {
				t.Error("a reading was acknowledged that could not be stored")
			}
			if status, answer, _ := s.request(http.MethodPatch, "/api/rules/hot/settings", `{"above": 31}`); status == http.StatusOK {
				t.Errorf("an edit was confirmed that could not be stored: %s", answer)
			}
			s.awaitAlert("firing", "sensorId", "s49")
			s.awaitAlert("firing", "sensorId", "direct")

			fault.mend(c)
			servertest.Must(t, direct.Deliver(t.Context(), "sensors/direct"))
			s.awaitAlert("resolved", "problem", "disk_failing")
			s.Call(http.MethodPatch, "/api/rules/hot/settings", `{"above": 32}`)
			servertest.Eventually(t, "commands to get through", func() bool { return weirCommand("alarms", "list", "--config", s.Config).Run() == nil })
			servertest.Eventually(t, "the problems to pass", func() bool { return len(s.Problems()) == 0 })
			time.Sleep(time.Second) // for the chores that come once a second

			s.Kill()
			c.Boot(c.Snapshot())
			through.Send("sensors/all", hot("meanwhile"))
			s.Start()
			s.awaitAlert("firing", "sensorId", "meanwhile")
			if active := s.Metric("weir_active_alarms"); active != 52 {
				t.Errorf("%v alarms are active after a power cut, want 52", active)
			}
		})
	}
}

// A failing card does this, and only a reboot brings it back.
func TestAlertsGoOnWhenTheKernelTurnsTheCardReadOnly(t *testing.T) {
	t.Parallel()
	s, c := siteOnCard(t, builtInBroker)
	s.Apply(hotRule)
	s.Start()
	d := &sender{addr: s.Broker, id: "d", patience: 300 * time.Millisecond}
	defer d.Close()
	servertest.Must(t, d.Deliver(t.Context(), "sensors", hot("before")))
	c.Fail()
	if d.Try("sensors", hot("after")) == nil {
		t.Error("a reading was acknowledged that could not be stored")
	}
	s.awaitAlert("firing", "sensorId", "after")
	s.awaitAlert("firing", "problem", "disk_failing")
	s.Kill()
	c.Boot(c.Snapshot())
	s.Start()
	servertest.Must(t, d.Deliver(t.Context(), "sensors"))
	if active := s.Metric("weir_active_alarms"); active != 2 {
		t.Errorf("%v alarms are active after the reboot, want 2", active)
	}
}

func TestAPowerCutInTheFirstStartLeavesAFolderThatWorks(t *testing.T) { firstStartTrial(t, 4) }

func TestSoakOfPowerCutsInTheFirstStart(t *testing.T) {
	soakLength(t)
	firstStartTrial(t, 100)
}

func firstStartTrial(t *testing.T, cuts int) {
	t.Parallel()
	s, c := siteOnCard(t, builtInBroker)
	blank, began := c.Snapshot(), time.Now()
	s.Start()
	startup := time.Since(began)
	for i := range cuts {
		s.Kill()
		c.Boot(blank)
		s.Launch()
		time.Sleep(startup * time.Duration(i+1) / time.Duration(cuts))
		s.Kill()
		c.Boot(c.Snapshot())
		s.Apply(hotRule)
		s.Start()
		sensor := fmt.Sprint("s", i)
		connectDevice(t, s.Broker).Send("sensors", hot(sensor))
		s.awaitAlert("firing", "sensorId", sensor)
		if problems := s.Problems(); len(problems) > 0 {
			t.Fatalf("problems after a cut %d/%d of the way: %v", i+1, cuts, problems)
		}
	}
}
