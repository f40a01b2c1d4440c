package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/ingest/servertest"
)

// corpusCase is a line of the corpora in testdata. Those of windows and patterns have Apache Flink's answers.
type corpusCase struct {
	Name     string
	Rule     json.RawMessage
	Readings []json.RawMessage
	Capture  string
	Alerts   json.RawMessage
	Late     []int
}

// numbered is a reading in a corpus.
type numbered struct{ N int }

func eachCase(t *testing.T, path string, count int, test func(*testing.T, corpusCase)) {
	t.Helper()
	data, err := os.ReadFile(path)
	servertest.Must(t, err)
	if n := bytes.Count(data, []byte("\n")); n != count {
		t.Fatalf("%s has %d cases, want %d", path, n, count)
	}
	for line := range bytes.Lines(data) {
		c := fromJSON[corpusCase](t, line)
		t.Run(c.Name, func(t *testing.T) { test(t, c) })
	}
}

func fromJSON[T any](t *testing.T, data []byte) (v T) {
	t.Helper()
	servertest.Must(t, json.Unmarshal(data, &v))
	return v
}

// replayCase checks the case's late readings, and returns its firing alerts.
func replayCase(t *testing.T, c corpusCase) []received {
	t.Helper()
	input := c.Capture
	for _, reading := range c.Readings {
		input += string(reading) + "\n"
	}
	lateFile := filepath.Join(t.TempDir(), "late.jsonl")
	r := mustReplay(t, fmt.Sprintf(`{"rules": [%s]}`, c.Rule), input, "--format", "capture", "--late", lateFile)
	data, err := os.ReadFile(lateFile)
	servertest.Must(t, err)
	var late []int
	for line := range bytes.Lines(data) {
		late = append(late, fromJSON[struct{ Payload numbered }](t, line).Payload.N)
	}
	if slices.Sort(late); !slices.Equal(late, c.Late) {
		t.Errorf("late readings are %v, want %v", late, c.Late)
	}
	return r.withStatus("firing")
}

func expectSameSet(t *testing.T, got, want []string) {
	t.Helper()
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestReplayMatchesFlinksWindows(t *testing.T) {
	type window struct {
		Key        map[string]any // numbers where an alert has text; they print alike
		Start, End int64
		Value      float64
		Count      int
	}
	eachCase(t, "../../engine/testdata/windows.jsonl", 150, func(t *testing.T, c corpusCase) {
		got, want := replayCase(t, c), fromJSON[[]window](t, c.Alerts)
		for _, a := range got {
			i := slices.IndexFunc(want, func(w window) bool {
				return fmt.Sprint(w.Key, w.Start, w.End, w.Count) == fmt.Sprint(a.Key, a.Start.UnixMilli(), a.End.UnixMilli(), a.Count) &&
					max(w.Value-a.Value, a.Value-w.Value) < 1e-9
			})
			if i < 0 {
				t.Fatalf("unexpected alert %+v", a)
			}
			want = slices.Delete(want, i, i+1)
		}
		if len(want) > 0 {
			t.Errorf("missing alerts %+v", want)
		}
	})
}

func TestReplayMatchesFlinksPatterns(t *testing.T) {
	type match struct {
		Key    map[string]any // numbers where an alert has text; they print alike
		Events map[string][]int
	}
	eachCase(t, "../../engine/testdata/patterns.jsonl", 374, func(t *testing.T, c corpusCase) {
		var got, want []string
		for _, a := range replayCase(t, c) {
			taken := map[string][]int{}
			for step, events := range a.Events {
				for _, event := range events {
					taken[step] = append(taken[step], fromJSON[numbered](t, event).N)
				}
			}
			got = append(got, fmt.Sprint(a.Key, taken))
		}
		for _, m := range fromJSON[[]match](t, c.Alerts) {
			want = append(want, fmt.Sprint(m.Key, m.Events))
		}
		expectSameSet(t, got, want)
	})
}

func TestReplayReadsWhatDevicesSend(t *testing.T) {
	eachCase(t, "../../ingest/payload/testdata/payloads.jsonl", 27, func(t *testing.T, c corpusCase) {
		expectReadings(t, replayCase(t, c), fromJSON[[]received](t, c.Alerts))
	})
}

func TestGatewayReadsWhatDevicesSend(t *testing.T) {
	eachCase(t, "../../ingest/payload/testdata/payloads.jsonl", 27, func(t *testing.T, c corpusCase) {
		captured := fromJSON[struct {
			Topic   string
			Payload json.RawMessage
			Binary  []byte `json:"payload_base64"`
			Tst, Ts json.RawMessage
		}](t, []byte(c.Capture))
		payload, want := string(captured.Payload)+string(captured.Binary), fromJSON[[]received](t, c.Alerts)
		if bytes.HasPrefix(captured.Payload, []byte(`"`)) {
			payload = fromJSON[string](t, captured.Payload)
		}
		if captured.Tst != nil || captured.Ts != nil {
			want[0].End = time.Time{} // the time was the capture's
		}
		s := newSite(t, builtInBroker, fmt.Sprintf(`{"rules": [%s]}`, c.Rule))
		s.Start()
		connectDevice(t, s.Broker).Send(captured.Topic, payload)
		s.AwaitMessages(1)
		s.Stop()
		expectReadings(t, s.Printed(), want)
	})
}

// expectReadings compares keys, values and, where want has them, times.
func expectReadings(t *testing.T, got, want []received) {
	t.Helper()
	timed := len(want) > 0 && !want[0].End.IsZero()
	briefly := func(alerts []received) (texts []string) {
		for _, a := range alerts {
			if !timed {
				a.End = time.Time{}
			}
			texts = append(texts, fmt.Sprint(a.Key, a.Value, a.End.UnixMilli()))
		}
		return texts
	}
	expectSameSet(t, briefly(got), briefly(want))
}
