package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"

	"weir/engine/report"
	"weir/ingest/servertest"
)

const (
	// asWeir makes the test binary behave as weir, so that tests run the real command as a child process.
	asWeir       = "WEIR_TEST_AS_WEIR"
	testPassword = "correct horse battery"
)

func TestMain(m *testing.M) {
	if os.Getenv(asWeir) != "" {
		main()
	}
	os.Exit(m.Run())
}

// weirCommand prepares a run of the real command.
func weirCommand(args ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], args...) //nolint:noctx // the caller waits for it or ends it
	cmd.Env = append(os.Environ(), asWeir+"=1", "WEIR_PASSWORD="+testPassword, "GORACE=atexit_sleep_ms=0 halt_on_error=1")
	return cmd
}

// A commander prepares a run of some build of weir.
type commander func(args ...string) *exec.Cmd

// site is a gateway's folder and configuration, and the weir process that runs on them.
type site struct {
	t testing.TB
	// Config is the configuration file, Data the data folder, and Web and Broker the addresses to use.
	Config, Data, Web, Broker string
	// Command makes the process; tests replace it to run another build.
	Command commander

	process        *exec.Cmd
	stdout, stderr syncBuffer
}

// newSite writes a configuration, in which $BROKER stands for a free address, and applies rules.
func newSite(t testing.TB, config, rules string) *site {
	t.Helper()
	dir := t.TempDir()
	s := &site{
		t: t, Config: filepath.Join(dir, "weir.yaml"), Data: filepath.Join(dir, "data"),
		Web: servertest.FreeAddr(t), Broker: servertest.FreeAddr(t), Command: weirCommand,
	}
	s.Configure(config)
	if rules != "" {
		s.Apply(rules)
	}
	t.Cleanup(func() {
		if s.Kill(); t.Failed() {
			t.Logf("weir's log:\n%s", s.stderr.String())
		} else if strings.Contains(s.stderr.String(), "DATA RACE") {
			t.Errorf("weir has a data race:\n%s", s.stderr.String())
		}
	})
	return s
}

func (s *site) Configure(config string) {
	s.t.Helper()
	text := fmt.Sprintf("data: %s\nweb: {listen: %q}\n%s\n", s.Data, s.Web, strings.ReplaceAll(config, "$BROKER", s.Broker))
	servertest.Must(s.t, os.WriteFile(s.Config, []byte(text), 0o600))
}

func (s *site) Apply(rules string) {
	s.t.Helper()
	file := filepath.Join(s.t.TempDir(), "rules.yaml")
	servertest.Must(s.t, os.WriteFile(file, []byte(rules), 0o600))
	s.Run("rules", "apply", file)
}

// Run runs a command that takes --config and must succeed, and returns its output.
func (s *site) Run(args ...string) string {
	s.t.Helper()
	out, err := s.Command(append(args, "--config", s.Config)...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("weir %v: %v\n%s", args, err, out)
	}
	return string(out)
}

// Launch starts weir run, and does not wait for it.
func (s *site) Launch() {
	s.t.Helper()
	s.process = s.Command("run", "--config", s.Config)
	s.process.Stdout, s.process.Stderr = &s.stdout, &s.stderr
	servertest.Must(s.t, s.process.Start())
}

// Start starts weir run and waits until it is healthy.
func (s *site) Start() {
	s.t.Helper()
	s.Launch()
	servertest.Eventually(s.t, "weir to be healthy", func() bool {
		status, _, _ := s.request(http.MethodGet, "/healthz", "")
		return status == http.StatusOK
	})
}

// Stop ends weir as a service manager does, and demands a clean exit.
func (s *site) Stop() {
	s.t.Helper()
	servertest.Must(s.t, s.process.Process.Signal(syscall.SIGTERM))
	err := s.process.Wait()
	s.process = nil
	servertest.Must(s.t, err)
}

func (s *site) Kill() {
	if s.process != nil {
		_ = s.process.Process.Kill() // fails if it has ended already
		_ = s.process.Wait()         // reports the signal
		s.process = nil
	}
}

func (s *site) request(method, path, body string) (int, string, error) {
	req, err := http.NewRequestWithContext(s.t.Context(), method, "http://"+s.Web+path, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	req.SetBasicAuth("admin", testPassword)
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, "", err
	}
	answer, err := io.ReadAll(resp.Body)
	return resp.StatusCode, string(answer), errors.Join(err, resp.Body.Close())
}

// Call makes an API request that must succeed, and returns the answer.
func (s *site) Call(method, path, body string) string {
	s.t.Helper()
	status, answer, err := s.request(method, path, body)
	if err != nil || status >= http.StatusMultipleChoices {
		s.t.Fatalf("%s %s: %d %s %v", method, path, status, answer, err)
	}
	return answer
}

// Metric is the value of one series, or 0 if it is absent.
func (s *site) Metric(series string) float64 {
	s.t.Helper()
	for line := range strings.Lines(s.Call(http.MethodGet, "/metrics", "")) {
		if text, ok := strings.CutPrefix(line, series+" "); ok {
			value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			servertest.Must(s.t, err)
			return value
		}
	}
	return 0
}

// AwaitMessages waits until weir has processed n messages since it started.
func (s *site) AwaitMessages(n int) {
	s.t.Helper()
	servertest.Eventually(s.t, fmt.Sprint(n, " messages"), func() bool { return s.Metric("weir_messages_total") >= float64(n) })
}

func (s *site) Problems() []report.Problem {
	s.t.Helper()
	var status struct{ Problems []report.Problem }
	servertest.Must(s.t, json.Unmarshal([]byte(s.Call(http.MethodGet, "/api/status", "")), &status))
	return status.Problems
}

func (s *site) AwaitProblem(code string) {
	s.t.Helper()
	servertest.Eventually(s.t, "the problem "+code, func() bool {
		return slices.ContainsFunc(s.Problems(), func(p report.Problem) bool { return p.Code == code })
	})
}

// Printed returns the alerts on standard output so far, where they go if there are no outputs.
func (s *site) Printed() []received { return parseAlerts(s.t, s.stdout.String()) }

// AwaitPrinted waits for n alerts on standard output.
func (s *site) AwaitPrinted(n int) []received {
	s.t.Helper()
	servertest.Eventually(s.t, fmt.Sprint(n, " alerts"), func() bool { return len(s.Printed()) >= n })
	return s.Printed()
}

// received is an alert as a consumer reads it.
type received struct {
	ID, Alarm, Gateway, Rule, Status, Message string
	Key                                       map[string]string
	Start, End                                time.Time
	Value, Above                              float64
	Count, Revision                           int
	Fields                                    map[string]any
	Events                                    map[string][]json.RawMessage
}

// parseAlerts reads the whole lines of text, and drops repeats as a consumer should.
func parseAlerts(t testing.TB, text string) (alerts []received) {
	t.Helper()
	seen := map[string]bool{}
	for line := range strings.Lines(text[:strings.LastIndexByte(text, '\n')+1]) {
		var a received
		if err := json.Unmarshal([]byte(line), &a); err != nil {
			t.Fatalf("%v in %s", err, line)
		}
		if !seen[a.ID] {
			seen[a.ID], alerts = true, append(alerts, a)
		}
	}
	return alerts
}

// device is an MQTT client that publishes at QoS 1.
type device struct {
	paho.Client
	t *testing.T
}

func connectDevice(t *testing.T, addr string) device {
	t.Helper()
	d := device{paho.NewClient(paho.NewClientOptions().AddBroker("tcp://" + addr).SetAutoReconnect(false)), t}
	d.await(d.Connect())
	t.Cleanup(func() { d.Disconnect(0) })
	return d
}

// Send publishes payloads in order, and waits until the broker has acknowledged them all.
func (d device) Send(topic string, payloads ...string) {
	d.t.Helper()
	for batch := range slices.Chunk(payloads, 500) {
		var last paho.Token
		for _, payload := range batch {
			last = d.Publish(topic, 1, false, payload)
		}
		d.await(last)
	}
}

func (d device) await(token paho.Token) {
	d.t.Helper()
	if !token.WaitTimeout(time.Minute) {
		d.t.Fatal("the broker did not answer")
	}
	servertest.Must(d.t, token.Error())
}

type syncBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
