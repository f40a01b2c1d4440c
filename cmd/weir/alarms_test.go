package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"weir/engine"
	"weir/ingest/servertest"
	"weir/webui"
)

// refuses runs a command that must end with the exit status, saying why.
func (s *site) refuses(status int, why string, args ...string) {
	s.t.Helper()
	out, err := s.Command(append(args, "--config", s.Config)...).CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != status || !strings.Contains(string(out), why) {
		s.t.Errorf("weir %v: %v, want status %d and %q\n%s", args, err, status, why, out)
	}
}

// prints runs a command whose output must hold each part, however it is spaced.
func (s *site) prints(args []string, parts ...string) {
	s.t.Helper()
	out := s.Run(args...)
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(out), " "), part) {
			s.t.Errorf("weir %v printed no %q:\n%s", args, part, out)
		}
	}
}

func TestAlarmsAreHandledFromTheCommandLine(t *testing.T) {
	s := newSite(t, pageConfig, pageRules)
	list := []string{"alarms", "list"}
	s.refuses(exitFailed, "not running", list...)
	s.Start()
	s.prints(list, "No active alarms")
	connectDevice(t, s.Broker).Send("boilers", `{"unit":"a","heat":95}`, `{"unit":"b","heat":96}`, `{"unit":"\u001b[2J","heat":97}`)
	first := s.AwaitPrinted(3)[0]
	s.prints(list, "boiler a critical", "a: heat 95 is above 90", `boiler "\x1b[2J" critical`)

	s.Run("alarms", "ack", first.Alarm, "--note", "on my way")
	s.Run("alarms", "shelve", "boiler", "b", "--for", "2h")
	s.Run("alarms", "forget", "boiler", "--key", "\x1b[2J")
	s.refuses(exitUsage, `no command "silence"`, "alarms", "silence")
	s.refuses(exitFailed, "name one of its keys", "alarms", "ack", "boiler")
	s.refuses(exitUsage, "for", "alarms", "shelve", "boiler", "a")
	s.refuses(exitUsage, "unit", "alarms", "shelve", "boiler", "a", "--for", "2")
	s.refuses(exitFailed, `no key "z"`, "alarms", "ack", "boiler", "z")

	s.Kill()
	s.Start()
	var alarms []engine.AlarmView
	servertest.Must(t, json.Unmarshal([]byte(s.Run("alarms", "list", "--json")), &alarms))
	states := map[string]string{}
	for _, a := range alarms {
		states[a.KeyText] = fmt.Sprintf("%v %v %s", a.Acknowledged, !a.ShelvedUntil.IsZero(), a.Note)
	}
	if got := fmt.Sprint(states); got != "map[a:true false on my way b:false true ]" {
		t.Errorf("after a kill the alarms are %s", got)
	}
}

func TestStatusSaysWhatIsWrong(t *testing.T) {
	s := newSite(t, "gateway: gw-17\n"+pageConfig, "")
	s.Start()
	connectDevice(t, s.Broker).Send("sensors/a", "21.5")
	s.AwaitMessages(1)
	s.prints([]string{"status"}, "gw-17: weir", "Messages in 1", "no_rule 1", "- There are no rules, so nothing can raise an alert.", "To do: Create one")
	var status webui.Status
	servertest.Must(t, json.Unmarshal([]byte(s.Run("status", "--json")), &status))
	if status.Gateway != "gw-17" || len(status.Inputs) != 1 || len(status.Problems) == 0 {
		t.Errorf("status = %+v", status)
	}
}

func TestAnInputThatIsDownHeadsTheProblems(t *testing.T) {
	nobody := fmt.Sprint("127.0.0.1:", servertest.FreePort(t))
	s := newSite(t, fmt.Sprintf("inputs: [{mqtt: {url: 'tcp://%s', topics: [a]}}]", nobody), "")
	s.Start()
	s.AwaitProblem("input_down")
	if got, want := s.Problems()[0].Message, "No readings arrive from input mqtt: the connection was refused at "+nobody+"."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestThePasswordIsResetUnderARunningGateway(t *testing.T) {
	s := newSite(t, "", "")
	s.Command = func(args ...string) *exec.Cmd {
		cmd := weirCommand(args...)
		cmd.Env, cmd.Stdin = append(cmd.Env, webui.PasswordVariable+"="), strings.NewReader(testPassword+"\r\n")
		return cmd
	}
	s.Start()
	for _, step := range []struct {
		args []string
		want int
	}{{[]string{"password", "--stdin"}, http.StatusOK}, {[]string{"password"}, http.StatusUnauthorized}} {
		s.Run(step.args...)
		if status, _, err := s.request(http.MethodGet, "/api/status", ""); status != step.want {
			t.Errorf("after weir %v: status %d, %v", step.args, status, err)
		}
	}
}
