package forward

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"weir/ingest/connect"
	"weir/ingest/servertest"
	"weir/store/state"
)

func TestMain(m *testing.M) {
	// mqttSender.publish says why that one may linger.
	goleak.VerifyTestMain(m, goleak.IgnoreTopFunction("github.com/eclipse/paho%2emqtt%2egolang.(*client).Publish"))
}

var (
	must       = servertest.Must
	eventually = servertest.Eventually
)

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

// words returns what was written, split at white space.
func (b *lockedBuffer) words() []string { return strings.Fields(b.String()) }

// gateway is a store with its outputs running.
type gateway struct {
	*Forwarder
	t           testing.TB
	dir         string
	store       *state.Store
	stdout, log lockedBuffer
	stop        func()
}

func start(t testing.TB, dir string, configs ...Config) *gateway {
	t.Helper()
	g := &gateway{t: t, dir: dir}
	log := slog.New(slog.NewTextHandler(&g.log, nil))
	var err error
	g.store, err = state.Open(dir, state.Options{Log: log, LogBytes: 256 << 10})
	must(t, err)
	g.Forwarder, err = New(configs, g.store, Options{Gateway: "gw-17", Stdout: &g.stdout, Log: log})
	must(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { g.Run(ctx) })
	g.stop = func() {
		cancel()
		running.Wait()
		must(t, g.store.Close())
	}
	t.Cleanup(g.stop)
	return g
}

func (g *gateway) commit(records ...state.Record) {
	g.t.Helper()
	for i := range records {
		g.store.Send(&records[i])
	}
	must(g.t, g.store.Commit())
}

// alert commits one alert for each body.
func (g *gateway) alert(bodies ...string) {
	g.t.Helper()
	var records []state.Record
	for _, body := range bodies {
		records = append(records, state.Record{Rule: "overheat", Severity: "warning", Key: "s1", Body: []byte(body)})
	}
	g.commit(records...)
}

func (g *gateway) awaitProblem(text string) {
	g.t.Helper()
	eventually(g.t, "a problem with "+text, func() bool { return strings.Contains(fmt.Sprint(g.Problems()), text) })
}

// awaitDelivery waits until an output has got past every alert.
func (g *gateway) awaitDelivery(output int) {
	g.t.Helper()
	eventually(g.t, "an empty backlog", func() bool { return g.Status()[output].Backlog == 0 })
}

func (g *gateway) parked() string {
	data, _ := os.ReadFile(filepath.Join(g.dir, "parked.jsonl")) // there may be none
	return string(data)
}

func numbers(first, end int) (texts []string) {
	for i := first; i < end; i++ {
		texts = append(texts, fmt.Sprint(i))
	}
	return texts
}

// firsts drops repeats, as a receiver does by an alert's id.
func firsts(texts []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(texts, func(text string) bool {
		defer func() { seen[text] = true }()
		return seen[text]
	})
}

func want(t testing.TB, got []string, wanted ...string) {
	t.Helper()
	if !slices.Equal(got, wanted) {
		t.Fatalf("got %d: %.200s\nwant %d: %.200s", len(got), fmt.Sprint(got), len(wanted), fmt.Sprint(wanted))
	}
}

// receiver runs a webhook that answers as status says, and notes each body that it accepts.
func receiver(t testing.TB, status func(body string) int) (Config, *lockedBuffer) {
	accepted := &lockedBuffer{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		code := status(string(body))
		if err == nil && code == http.StatusOK {
			fmt.Fprintf(accepted, "%s\n", body)
		}
		w.WriteHeader(code)
	}))
	t.Cleanup(server.Close)
	return Config{Webhook: &WebhookConfig{URL: connect.Secret(server.URL)}}, accepted
}

func acceptAll(string) int { return http.StatusOK }
