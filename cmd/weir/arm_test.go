package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"weir/ingest/servertest"
)

// buildForARM64 cross-builds weir, to be run under QEMU.
func buildForARM64(t *testing.T) commander {
	t.Helper()
	qemu, binary := servertest.Need(t, "qemu-aarch64"), filepath.Join(t.TempDir(), "weir")
	build := exec.CommandContext(t.Context(), servertest.Need(t, "go"), "build", "-tags=nethttpomithttp2", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH=arm64")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return func(args ...string) *exec.Cmd {
		cmd := exec.Command(qemu, append([]string{binary}, args...)...) //nolint:noctx // the caller waits for it or ends it
		cmd.Env = weirCommand().Env
		return cmd
	}
}

func TestTheARM64Build(t *testing.T) {
	command := buildForARM64(t)
	t.Run("the main job", func(t *testing.T) { runTheMainJob(t, command) })
	t.Run("public data over MQTT", func(t *testing.T) { publishMachineData(t, command, 1) })
	t.Run("public data by replay", func(t *testing.T) {
		var summary bytes.Buffer
		replay := command("replay", "--rules", tempFile(t, "rules.yaml", machineRules), publicData(t, machine))
		replay.Stderr = &summary
		out, err := replay.Output()
		if err != nil || !strings.Contains(summary.String(), "Set aside by brief: 10 late") {
			t.Errorf("%v\n%s", err, &summary)
		}
		expectMachineResults(t, parseAlerts(t, string(out)))
	})
}
