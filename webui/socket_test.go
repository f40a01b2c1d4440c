package webui

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"weir/engine"
	"weir/ingest/servertest"
)

func TestCommandsReachTheGatewayThroughAPrivateSocketHoweverDeep(t *testing.T) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("deep/", 60))
	servertest.Must(t, os.MkdirAll(dir, 0o700))
	path := filepath.Join(dir, socketName)
	client := NewClient(dir)
	var alarms []engine.AlarmView

	t.Run("running", func(t *testing.T) {
		servertest.Must(t, os.WriteFile(path, nil, 0o600)) // as a kill leaves one
		newRig(t, func(_ *Config, d *Deps) { d.Data = dir }).minutes("s1", 35, 35)
		if info, err := os.Stat(path); err != nil || info.Mode() != os.ModeSocket|0o600 {
			t.Errorf("the socket is %v, %v", info, err)
		}
		servertest.Must(t, client.Post(t.Context(), "/api/alarms/acknowledge", ActionRequest{Rule: "overheat", Key: "s1"}))
		servertest.Must(t, client.Get(t.Context(), "/api/alarms", &alarms))
		if len(alarms) != 1 || alarms[0].By != userName {
			t.Errorf("alarms = %+v", alarms)
		}
		if err := client.Post(t.Context(), "/api/alarms/forget", ActionRequest{}); !errors.Is(err, ErrBadRequest) {
			t.Errorf("an empty action: %v", err)
		}
	})
	if err := client.Get(t.Context(), "/api/alarms", &alarms); !errors.Is(err, ErrNotRunning) {
		t.Errorf("after the gateway has stopped: %v", err)
	}
	if _, err := os.Stat(path); err == nil {
		t.Error("the socket was left behind")
	}
}

func TestThePageWorksWithoutTheSocket(t *testing.T) {
	newRig(t, func(_ *Config, d *Deps) { d.Data = filepath.Join(d.Data, "missing") }).get("/api/status")
}

func TestABackupIsWholeOrAnErrorAndNeverOnTheNetwork(t *testing.T) {
	for _, c := range []struct {
		contents string
		failure  error
	}{{"whole", nil}, {"", errors.New("unreadable")}, {strings.Repeat("part", 10_000), errors.New("unreadable")}} {
		r := newRig(t, func(_ *Config, d *Deps) {
			d.Backup = func(_ context.Context, w io.Writer) error {
				_, err := io.Copy(w, strings.NewReader(c.contents))
				return errors.Join(err, c.failure)
			}
		})
		var got bytes.Buffer
		err := NewClient(r.deps.Data).Backup(t.Context(), &got)
		if (err == nil) != (c.failure == nil) || err == nil && got.String() != c.contents {
			t.Errorf("a backup of %d bytes that ends with %v gave %d bytes and %v", len(c.contents), c.failure, got.Len(), err)
		}
		r.curl("GET "+backupPath, "").is(http.StatusNotFound)
	}
}

func TestATakenAddressNamesTheRemedy(t *testing.T) {
	r := newRig(t)
	if _, err := New(Config{Listen: r.server.Addr()}, r.deps); err == nil || !strings.Contains(err.Error(), "web.listen") {
		t.Errorf("New = %v", err)
	}
}
