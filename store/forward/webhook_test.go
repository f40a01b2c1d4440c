package forward

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"weir/ingest/connect"
	"weir/ingest/servertest"
)

func TestWebhookPostsJSONWithItsCredentialsOverTLS(t *testing.T) {
	ca, got := servertest.NewCA(t), &lockedBuffer{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		body, _ := io.ReadAll(r.Body) // a short one fails the comparison
		fmt.Fprintln(got, r.Method, r.URL, r.Header.Get("Content-Type"), r.Header.Get("X-Token"), user, password, string(body))
	}))
	server.TLS = ca.ServerConfig()
	server.StartTLS()
	defer server.Close()
	output := Config{Webhook: &WebhookConfig{
		URL: connect.Secret(server.URL + "/hook?k=v"), Headers: map[string]connect.Secret{"x-token": "abc"},
		Username: "weir", Password: "secret", TLS: ca.Client,
	}}
	must(t, output.Check(t.Context()))
	g := start(t, t.TempDir(), output)
	g.alert("{}")
	g.stop()
	want(t, got.words(), "POST", "/hook?k=v", "application/json", "abc", "weir", "secret", "{}")

	output.Webhook.TLS = &connect.TLS{CA: ca.Client.CA}
	if err := output.Check(t.Context()); err == nil || !strings.Contains(connect.Problem("", "", err).Remedy, "client certificate") {
		t.Errorf("a check with no client certificate gave %v", err)
	}
}

func TestWebhookRetriesInOrderAfterErrorsAndTimeouts(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	hang := make(chan struct{})
	output, got := receiver(t, func(string) int {
		switch calls.Add(1) {
		case 2:
			<-hang
			return http.StatusGatewayTimeout
		case 3, 5:
			return http.StatusServiceUnavailable
		}
		return http.StatusOK
	})
	defer close(hang)
	output.Webhook.Timeout = 500 * time.Millisecond
	g := start(t, t.TempDir(), output)
	g.alert("0", "1", "2")
	g.awaitDelivery(0)
	want(t, firsts(got.words()), "0", "1", "2")
}

func TestWebhookFollowsOnlyRedirectsThatKeepTheAlertOnItsServer(t *testing.T) {
	elsewhere, leaked := receiver(t, acceptAll)
	got, mux := &lockedBuffer{}, http.NewServeMux()
	mux.Handle("/away", http.RedirectHandler(string(elsewhere.Webhook.URL), http.StatusTemporaryRedirect))
	mux.Handle("/get", http.RedirectHandler("/here", http.StatusFound))
	mux.Handle("/moved", http.RedirectHandler("/here", http.StatusPermanentRedirect))
	mux.HandleFunc("/here", func(_ http.ResponseWriter, r *http.Request) { fmt.Fprintln(got, r.Method, r.ContentLength) })
	server := httptest.NewServer(mux)
	defer server.Close()
	var outputs []Config
	for _, path := range []string{"/moved", "/away", "/get"} {
		outputs = append(outputs, Config{Webhook: &WebhookConfig{URL: connect.Secret(server.URL + path)}})
	}
	g := start(t, t.TempDir(), outputs...)
	g.alert("{}")
	g.awaitDelivery(0)
	g.awaitProblem("307 Temporary Redirect")
	g.awaitProblem("302 Found")
	want(t, got.words(), "POST", "2")
	want(t, leaked.words())
}

func TestSecretsReachNoNameLogOrStatus(t *testing.T) {
	addr, dir := servertest.FreeAddr(t), t.TempDir()
	outputs := []Config{
		{Webhook: &WebhookConfig{URL: connect.Secret("http://hunter2:hunter2@" + addr + "/hunter2?hunter2"), Headers: map[string]connect.Secret{"X": "hunter2"}}},
		mqttOutput("tcp://hunter2:hunter2@"+addr, "alerts"),
	}
	g := start(t, dir, outputs...)
	g.alert("{}")
	eventually(t, "both to fail", func() bool { return len(g.Problems()) == 2 })
	shown := fmt.Sprint(g.Status(), g.Problems(), g.log.String())
	for _, output := range outputs {
		shown += fmt.Sprint(output.Name(), output.Check(t.Context()))
	}
	if strings.Contains(shown, "hunter2") || !strings.Contains(shown, addr) {
		t.Errorf("shown: %s", shown)
	}
}
