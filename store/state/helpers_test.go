package state_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"weir/engine/report"
	"weir/ingest/servertest"
	"weir/store/state"
)

const smallLog = 32 << 10

var must = servertest.Must

// open opens a store that is closed when the test ends, if not before.
func open(t testing.TB, dir string, o state.Options) *state.Store {
	t.Helper()
	if o.LogBytes == 0 {
		o.LogBytes = smallLog
	}
	s, err := state.Open(dir, o)
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func load(t testing.TB, s *state.Store) map[string]string {
	t.Helper()
	records, last := map[string]string{}, ""
	must(t, s.Load(func(key, value []byte) error {
		if len(records) > 0 && string(key) <= last {
			return fmt.Errorf("key %q came after %q", key, last)
		}
		last = string(key)
		records[last] = string(value)
		return nil
	}))
	s.Settle()
	return records
}

func put(s *state.Store, key, value string) { s.Put([]byte(key), []byte(value)) }

func follow(s *state.Store, outputs ...string) []*state.Reader {
	var followers []state.Follower
	for _, output := range outputs {
		followers = append(followers, state.Follower{Output: output})
	}
	return s.Follow(followers)
}

// send sends records numbered from first up to end, padded to size, and returns their names.
func send(s *state.Store, kind state.Kind, first, end, size int) (names []string) {
	for i := first; i < end; i++ {
		name := fmt.Sprint(i)
		names = append(names, name)
		s.Send(&state.Record{Kind: kind, Rule: "rule", Severity: "info", Key: "key", Body: []byte(name + strings.Repeat(" ", size-len(name)))})
	}
	return names
}

// unread returns the names of all that r has yet to read, and acknowledges none.
func unread(t testing.TB, r *state.Reader) (names []string) {
	t.Helper()
	for {
		entries, err := r.Read(nil)
		must(t, err)
		if len(entries) == 0 {
			return names
		}
		for _, e := range entries {
			name, _, _ := bytes.Cut(e.Body, []byte(" "))
			names = append(names, string(name))
		}
	}
}

func wantNames(t testing.TB, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %d records, %.60s; want %d, %.60s", len(got), fmt.Sprint(got), len(want), fmt.Sprint(want))
	}
}

// killed returns a copy of a folder in use, as a kill would leave it.
func killed(t testing.TB, s *state.Store, dir string) string {
	t.Helper()
	s.Settle()
	return copyOf(t, dir)
}

func copyOf(t testing.TB, dir string) string {
	t.Helper()
	copied := t.TempDir()
	must(t, os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

// files returns the contents of every file under dir.
func files(t testing.TB, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		found[strings.TrimPrefix(path, dir+"/")] = string(data)
		return err
	}))
	return found
}

func folderBytes(t testing.TB, dir string) (n int) {
	t.Helper()
	for _, data := range files(t, dir) {
		n += len(data)
	}
	return n
}

func hasProblem(s *state.Store, code string) bool {
	return slices.ContainsFunc(s.Problems(), func(p report.Problem) bool { return p.Code == code })
}
