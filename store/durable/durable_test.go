package durable_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"weir/store/durable"
	"weir/store/durable/crashtest"
)

func TestPowerCutLeavesTheOldFileOrTheNew(t *testing.T) {
	older, newer := strings.Repeat("old", 999), strings.Repeat("new", 1500)
	for seed := range uint64(100) {
		path, disk := filepath.Join(t.TempDir(), "file"), crashtest.New(seed)
		if err := durable.WriteFile(disk, path, []byte(older)); err != nil {
			t.Fatal(err)
		}
		disk.CrashAfter(int(seed % 8))
		replaced := durable.WriteFile(disk, path, []byte(newer)) == nil
		if err := disk.PowerCut(); err != nil {
			t.Fatal(err)
		}
		if got, err := os.ReadFile(path); string(got) != newer && (replaced || string(got) != older) {
			t.Fatalf("seed %d: replaced is %v, and the file has %d bytes (%v)", seed, replaced, len(got), err)
		}
	}
}

func TestDamageCostsOnlyTheFrameThatItHits(t *testing.T) {
	payloads := []string{"first", "", strings.Repeat("long", 16_375), "across the buffer's end", strings.Repeat("x", 70_000), "last"}
	var file []byte
	var starts []int
	for _, payload := range payloads {
		starts = append(starts, len(file))
		file = durable.AppendFrame(file, []byte(payload))
	}
	for hit, start := range starts {
		for at := start; at < start+durable.FrameHeader+min(len(payloads[hit]), 5); at++ {
			damaged := slices.Clone(file)
			damaged[at] ^= 0x10
			var got []string
			err := durable.Scan(bytes.NewReader(damaged), int64(len(damaged)), func(_ int64, payload []byte) {
				got = append(got, string(payload))
			})
			if want := slices.Delete(slices.Clone(payloads), hit, hit+1); err != nil || !slices.Equal(got, want) {
				t.Fatalf("with byte %d flipped, found %d frames (%v), want all but number %d", at, len(got), err, hit)
			}
		}
	}
}

func TestReadFrameRefusesOneThatIsCutShort(t *testing.T) {
	frame := durable.AppendFrame(nil, []byte("payload"))
	if got, err := durable.ReadFrame(bytes.NewReader(frame)); string(got) != "payload" || err != nil {
		t.Errorf("whole: got %q, %v", got, err)
	}
	for n := range frame {
		if _, err := durable.ReadFrame(bytes.NewReader(frame[:n])); !errors.Is(err, io.EOF) && !errors.Is(err, durable.ErrDamaged) {
			t.Errorf("%d bytes: got %v", n, err)
		}
	}
}
