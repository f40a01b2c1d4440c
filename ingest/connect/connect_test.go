package connect_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"weir/ingest/connect"
	"weir/ingest/servertest"
)

func TestSecretsAreNeverShown(t *testing.T) {
	config := connect.MQTT{URL: "tcp://broker", Username: "weir", Password: "s3cret"}
	var shown bytes.Buffer
	fmt.Fprintf(&shown, "%v %+v %#v %q", config, config, config, config.Password)
	servertest.Must(t, json.NewEncoder(&shown).Encode(config))
	slog.New(slog.NewTextHandler(&shown, nil)).Info("", "config", config, "password", config.Password)
	for _, url := range []string{"tcp://weir:s3cret@broker", "tcp://weir:s3cret@:x", "tcp://weir:s3cret", "weir:s3cret@broker:99999"} {
		config.URL = url
		fmt.Fprintln(&shown, config.Address(), config.Validate())
	}
	if strings.Contains(shown.String(), "s3cret") {
		t.Error(shown.String())
	}
}

func TestPasswordFilesAsPeopleSaveThem(t *testing.T) {
	file := filepath.Join(t.TempDir(), "password")
	for content, want := range map[string]connect.Secret{
		"s3 cret": "s3 cret", "s3cret\n": "s3cret", "s3cret\r\n\r\n": "s3cret", "\uFEFFs3cret\r\n": "s3cret",
		"": "", "s3cret\nmore\n": "", "\xff\xfes\x003\x00": "",
	} {
		servertest.Must(t, os.WriteFile(file, []byte(content), 0o600))
		if got, err := connect.Secret("").OrFile(file); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v", content, string(got), err)
		}
	}
}

func TestCertificateFilesAsPeopleSaveThem(t *testing.T) {
	ca := servertest.NewCA(t)
	for name, save := range map[string]func(string) string{
		"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"byte order mark":  func(s string) string { return "\uFEFF" + s },
		"no last newline":  strings.TrimSpace,
		"text before them": func(s string) string { return "Bag Attributes\n" + s },
	} {
		block := *ca.Client
		for _, file := range []*string{&block.CA, &block.Cert, &block.Key} {
			data, err := os.ReadFile(*file)
			servertest.Must(t, err)
			*file = filepath.Join(t.TempDir(), "saved.pem")
			servertest.Must(t, os.WriteFile(*file, []byte(save(string(data))), 0o600))
		}
		if _, err := block.Client(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := (&connect.TLS{CA: ca.Client.Key}).Client(); err == nil || !strings.Contains(err.Error(), "no certificate") {
		t.Errorf("a key in place of the ca: got %v", err)
	}
}

func TestBrokerAddresses(t *testing.T) {
	for url, want := range map[string]string{
		"broker": "broker:1883", "broker:1884": "broker:1884", "mqtt://broker": "broker:1883", "MQTTS://broker": "broker:8883",
		"wss://broker/mqtt": "broker:443", "tcp://[::1]": "[::1]:1883", "": "", "http://broker": "", "tcp://:1883": "",
	} {
		config := connect.MQTT{URL: url}
		if got, err := config.Address(), config.Validate(); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v", url, got, err)
		}
	}
	for brokers, valid := range map[string]bool{"a": true, "a:9092, b:9092": true, "PLAINTEXT://a:9092": false, "": false, "a:b": false} {
		if err := (connect.Kafka{Brokers: []string{brokers}}).Validate(); (err == nil) != valid {
			t.Errorf("%q: got %v", brokers, err)
		}
	}
}

func TestFailuresAreExplained(t *testing.T) {
	ca := servertest.NewCA(t)
	serve := func(block *connect.TLS) string {
		server := httptest.NewUnstartedServer(nil)
		server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
		t.Cleanup(server.Close)
		var err error
		if server.TLS, err = block.Server(); block == nil {
			server.Start()
		} else {
			server.StartTLS()
		}
		servertest.Must(t, err)
		return server.Listener.Addr().String()
	}
	silent := servertest.StartProxy(t, serve(nil))
	silent.Hang()
	dial := func(addr string, block *connect.TLS, wait time.Duration) error {
		ctx, cancel := context.WithTimeout(t.Context(), wait)
		defer cancel()
		_, err := connect.MQTT{URL: addr, TLS: block}.Dial(ctx, connect.Session{ClientID: "test"})
		return err
	}
	for words, err := range map[string]error{
		"was refused":           dial(servertest.FreeAddr(t), nil, time.Minute),
		"did not answer":        dial(silent.Addr, nil, 50*time.Millisecond),
		"often /mqtt":           dial("ws://"+serve(nil), nil, time.Minute),
		"clock":                 dial(serve(ca.Issue("future", time.Now().AddDate(1, 0, 0))), ca.Client, time.Minute),
		"tls.server_name":       dial(serve(ca.Server), &connect.TLS{CA: ca.Client.CA, ServerName: "other"}, time.Minute),
		"set tls.ca":            dial(serve(ca.Server), &connect.TLS{}, time.Minute),
		"does not speak TLS":    dial(serve(nil), ca.Client, time.Minute),
		"may read the file":     dial(silent.Addr, &connect.TLS{CA: filepath.Join(t.TempDir(), "missing")}, time.Minute),
		"lookup for kafka.test": &net.OpError{Op: "dial", Err: &net.DNSError{Name: "kafka.test"}},
		"client certificate":    &net.OpError{Op: "remote error", Err: tls.AlertError(116)},
	} {
		if cause, remedy := connect.Explain(err); !strings.Contains(cause+" "+remedy, words) {
			t.Errorf("%v: got %q and %q, want %q", err, cause, remedy, words)
		}
	}
}

func TestAStopDoesNotWaitForASilentWebSocketServer(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	servertest.Must(t, err)
	defer silent.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer time.AfterFunc(50*time.Millisecond, cancel).Stop()
	if _, err := (connect.MQTT{URL: "ws://" + silent.Addr().String()}).Dial(ctx, connect.Session{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
