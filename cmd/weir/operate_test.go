package main

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"weir/ingest/servertest"
)

func TestABackupOfARunningGatewayRestoresOnAnother(t *testing.T) {
	old := newSite(t, builtInBroker, string(overheatRule))
	old.Start()
	connectDevice(t, old.Broker).Send("sensors", temperature("s1", 0, 31))
	file := filepath.Join(t.TempDir(), "backup.zip")
	old.Run("backup", file)

	old.Run("rules", "delete", "overheat")
	old.AwaitProblem("no_rules")
	if out := old.Run("restore", file); !strings.Contains(out, "kept the gateway's own") {
		t.Errorf("restoring while running: %s", out)
	}
	servertest.Eventually(t, "the rule to be back", func() bool { return old.Metric("weir_rules") == 1 })
	old.Stop()
	old.Run("backup", filepath.Join(t.TempDir(), "stopped.zip"))

	replacement := newSite(t, builtInBroker, "")
	replacement.Run("restore", file)
	replacement.Start()
	connectDevice(t, replacement.Broker).Send("sensors", temperature("s1", time.Minute, 33), temperature("s1", 6*time.Minute, 20))
	expectBriefs(t, replacement.AwaitPrinted(1), "firing s1 0s-5m0s 32×2")
}

func TestCheckSaysWhatIsWrongWithEachConnection(t *testing.T) {
	k := startUpstream(t)
	s := newSite(t, kafkaOutput(k), "")
	if out := s.Run("check"); strings.Contains(out, "FAILED") || !strings.Contains(out, "ok      output") {
		t.Errorf("with all well:\n%s", out)
	}
	s.Configure(kafkaOutput(k) + fmt.Sprintf("inputs:\n  - kafka: {brokers: [%q], topics: [absent]}\n  - mqtt: {url: 'tcp://%s', topics: [a]}", k.Addr, servertest.FreeAddr(t)))
	cmd := weirCommand("check", "--config", s.Config)
	out, _ := cmd.CombinedOutput()
	for _, want := range []string{"absent: the topic does not exist; create it", "that the server is running", "2 of 5 checks failed"} {
		if cmd.ProcessState.ExitCode() != exitFailed || !strings.Contains(string(out), want) {
			t.Errorf("exit status %d, and no %q in:\n%s", cmd.ProcessState.ExitCode(), want, out)
		}
	}
}

func TestMistakesOfUsageExitWithTwo(t *testing.T) {
	bad := filepath.Join(t.TempDir(), "bad.yaml")
	servertest.Must(t, os.WriteFile(bad, []byte("rules:\n  - id: r\n    windw: 5m\n"), 0o600))
	for args, want := range map[string]string{
		"rn":                  "run",
		"run --confg x":       "--confg",
		"rules":               "apply",
		"rules aply":          "aply",
		"run --config " + bad: "bad.yaml:1",
		"check " + bad:        "bad.yaml:3",
		"restore " + bad:      "not a whole backup",
	} {
		cmd := weirCommand(strings.Fields(args)...)
		cmd.Dir = t.TempDir()
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != exitUsage || !strings.Contains(string(out), want) {
			t.Errorf("weir %s: exit status %d, and no %q in:\n%s", args, cmd.ProcessState.ExitCode(), want, out)
		}
	}
}

func TestTheHeartbeatAndResultsReachHeadOffice(t *testing.T) {
	k := startUpstream(t)
	s := newSite(t, "gateway: gw-17\n"+builtInBroker+strings.Replace(kafkaOutput(k), "}", ", status_topic: gateways, results_topic: results}", 1), string(overheatRule))
	s.Run("rules", "set", "overheat", "above=28")
	s.Start()
	connectDevice(t, s.Broker).Send("sensors", temperature("s1", 0, 20), temperature("s1", 6*time.Minute, 20))
	var beat struct {
		Gateway, Version string
		RulesHash        string `json:"rules_hash"`
		Tweaks           []struct{ Name, Value string }
	}
	servertest.Must(t, json.Unmarshal(k.Consume("gateways", 1)[0].Value, &beat))
	if beat.Gateway != "gw-17" || beat.Version != version || beat.RulesHash == "" || fmt.Sprint(beat.Tweaks) != "[{above 28}]" {
		t.Errorf("the heartbeat is %+v", beat)
	}
	expectBriefs(t, parseAlerts(t, string(k.Consume("results", 1)[0].Value)+"\n"), "ok s1 0s-5m0s 20×1")
}

func TestSystemdHearsOfReadinessAndProgress(t *testing.T) {
	address := fmt.Sprintf("@weir-test-%d", os.Getpid())
	systemd, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: address, Net: "unixgram"})
	servertest.Must(t, err)
	t.Cleanup(func() { _ = systemd.Close() })
	s := newSite(t, "", "")
	s.Command = func(args ...string) *exec.Cmd {
		cmd := weirCommand(args...)
		cmd.Env = append(cmd.Env, "NOTIFY_SOCKET="+address)
		return cmd
	}
	s.Launch()
	servertest.Must(t, systemd.SetDeadline(time.Now().Add(time.Minute)))
	heard, message := map[string]int{}, make([]byte, 64)
	for heard["READY=1"] == 0 || heard["WATCHDOG=1"] < 2 {
		n, err := systemd.Read(message)
		servertest.Must(t, err)
		heard[string(message[:n])]++
	}
}
