package webui

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"weir/engine"
	"weir/engine/alarm"
	"weir/engine/report"
	"weir/engine/rule"
	"weir/ingest"
	"weir/ingest/payload"
	"weir/ingest/servertest"
	"weir/store/central"
	"weir/store/forward"
	"weir/store/history"
	"weir/store/rules"
)

const (
	testPassword = "correct horse battery"
	testRules    = `
rules:
  - {id: overheat, from: sensors/#, key: [sensorId], window: 1m, out_of_order: 0s, value: avg(temperature), above: 30}
  - {id: boiler, from: boilers, key: [site, unit], value: heat * gain, above: 90, params: {gain: 1}}
  - id: guessing
    from: logins
    key: [user]
    out_of_order: 0s
    where: user not in list("trusted")
    within: 1h
    pattern: [{name: A, where: ok == 0, times: 2}, {name: B, where: ok == 1}]
lists:
  trusted: [root]
`
)

// rig is a Server on a real engine, decoder and stores. A mutex stands in for the gateway's loop.
type rig struct {
	t       testing.TB
	server  *Server
	deps    Deps
	client  *http.Client
	started time.Time

	mu      sync.Mutex
	engine  *engine.Engine
	decoder *payload.Decoder
	input   uint8
	applied *rules.Snapshot
	asides  report.Tally
}

// newRig starts a server, after options have had their say on how.
func newRig(t testing.TB, options ...func(*Config, *Deps)) *rig {
	t.Helper()
	r := &rig{t: t, client: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}, started: time.Now()}
	config := Config{Listen: "127.0.0.1:0"}
	r.deps = Deps{Gateway: r, Data: t.TempDir(), Password: testPassword, History: history.Open(t.TempDir(), history.Options{})}
	var err error
	r.deps.Rules, err = rules.Open(t.TempDir(), rules.Options{})
	servertest.Must(t, err)
	file, err := rule.ParseFile("rules.yaml", []byte(testRules))
	servertest.Must(t, err)
	_, err = r.deps.Rules.Apply(file, "test")
	servertest.Must(t, err)
	for _, option := range options {
		option(&config, &r.deps)
	}
	r.engine = engine.New(engine.Options{Gateway: "gw-1"}, r)
	r.input = r.engine.Input("test", []string{"#"})
	r.decoder = payload.NewDecoder(payload.Options{}, r.engine)

	r.server, err = New(config, r.deps)
	servertest.Must(t, err)
	var running sync.WaitGroup
	running.Go(func() { r.server.Run(t.Context()) })
	t.Cleanup(running.Wait)
	return r
}

func (r *rig) Alert(a *alarm.Alert)         { r.deps.History.Alert(a.AppendJSON(nil)) }
func (r *rig) Result(result *engine.Result) { r.deps.History.Record(result) }
func (r *rig) Aside(a *report.Aside)        { r.asides.Add(a, time.Now()) }

func (r *rig) Do(_ context.Context, f func(*engine.Engine)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	snapshot, err := r.deps.Rules.Snapshot()
	if err != nil {
		return err
	}
	r.engine.SetTime(time.Now().UnixNano(), int64(time.Since(r.started)))
	if snapshot != r.applied {
		r.applied = snapshot
		r.engine.Apply(snapshot.Set)
		r.decoder.SetPrograms(r.engine.Programs())
	}
	f(r.engine)
	return nil
}

func (r *rig) Status(ctx context.Context) (status Status, err error) {
	status = Status{Inputs: []ingest.Status{{}}, Outputs: []forward.Status{{Error: "down"}}, Sync: &central.Status{LastSync: r.started}}
	err = r.Do(ctx, func(*engine.Engine) { status.SetAside, status.Problems = r.asides.Counts(), r.applied.Problems })
	return status, err
}

func (r *rig) Seen(ctx context.Context) (seen payload.Seen, err error) {
	err = r.Do(ctx, func(*engine.Engine) { seen = r.decoder.Seen() })
	return seen, err
}

func (r *rig) WriteMetrics(_ context.Context, w io.Writer) error {
	_, err := io.WriteString(w, "weir_messages_total 0\n")
	return err
}

func (r *rig) publish(topic string, payloads ...string) {
	r.t.Helper()
	servertest.Must(r.t, r.Do(r.t.Context(), func(*engine.Engine) {
		for _, text := range payloads {
			r.decoder.Decode(&ingest.Message{Topic: topic, Payload: []byte(text)}, r.input, time.Now().UnixNano())
		}
	}))
}

// dawn is when the tests' readings begin.
var dawn = time.Date(2024, 5, 1, 6, 0, 0, 0, time.UTC)

// minutes publishes one temperature a minute from dawn, so all but the last are closed windows.
func (r *rig) minutes(sensor string, temperatures ...float64) {
	r.t.Helper()
	key, err := json.Marshal(sensor)
	servertest.Must(r.t, err)
	payloads := make([]string, len(temperatures))
	for i, temperature := range temperatures {
		payloads[i] = fmt.Sprintf(`{"sensorId":%s,"temperature":%v,"timestamp":%d}`, key, temperature, dawn.Unix()+int64(60*i))
	}
	r.publish("sensors/a", payloads...)
}

type answer struct {
	t      testing.TB
	status int
	header http.Header
	body   string
}

// send makes a request, "METHOD /path", with only the headers given as name and value.
// Every answer is checked against the OpenAPI file.
func (r *rig) send(line, body string, headers ...string) answer {
	r.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(r.t.Context(), method, r.server.URL()+path, strings.NewReader(body))
	servertest.Must(r.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := r.client.Do(request)
	servertest.Must(r.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	servertest.Must(r.t, err)
	a := answer{r.t, response.StatusCode, response.Header, string(text)}
	if _, testing := r.t.(*testing.T); testing {
		checkAgainstSpec(r.t, request, a)
	}
	return a
}

func basic(password string) []string {
	request := http.Request{Header: http.Header{}}
	request.SetBasicAuth(userName, password)
	return []string{"Authorization", request.Header.Get("Authorization")}
}

// curl is send with the password, and the content type that curl -d claims.
func (r *rig) curl(line, body string, headers ...string) answer {
	r.t.Helper()
	return r.send(line, body, append(append(basic(testPassword), "Content-Type", "application/x-www-form-urlencoded"), headers...)...)
}

func (r *rig) get(path string) answer {
	r.t.Helper()
	return r.curl("GET "+path, "").is(http.StatusOK)
}

func (a answer) is(status int) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Fatalf("status %d, want %d: %s", a.status, status, a.body)
	}
	return a
}

func (a answer) has(parts ...string) answer {
	a.t.Helper()
	for _, part := range parts {
		if !strings.Contains(a.body, part) {
			a.t.Errorf("no %s in %s", part, a.body)
		}
	}
	return a
}

func (a answer) lacks(part string) {
	a.t.Helper()
	if strings.Contains(a.body, part) {
		a.t.Errorf("%s in %s", part, a.body)
	}
}

func (a answer) equals(want string) {
	a.t.Helper()
	if strings.TrimSpace(a.body) != want {
		a.t.Errorf("got %s, want %s", a.body, want)
	}
}

func decode[T any](a answer) (value T) {
	a.t.Helper()
	servertest.Must(a.t, json.Unmarshal([]byte(a.body), &value))
	return value
}
