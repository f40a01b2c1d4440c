package history

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"weir/engine"
	"weir/engine/alarm"
	"weir/engine/rule"
	"weir/engine/wire"
	"weir/ingest/servertest"
	"weir/store/durable"
)

var (
	windows  = &rule.Program{ID: "overheat", Shape: "0123456789abcdef", Kind: rule.Window}
	readings = &rule.Program{ID: "boiler", Shape: "fedcba9876543210", Kind: rule.Reading}
	above30  = &rule.Settings{Above: 30, Below: math.Inf(-1)}
)

const epoch = int64(1_800_000_000 * time.Second)

func window(minute int, value float64) alarm.Sample {
	start := epoch + int64(minute)*int64(time.Minute)
	return alarm.Sample{Start: start, End: start + int64(time.Minute), Value: value, Count: 60}
}

func reading(second int, value float64) alarm.Sample {
	at := epoch + int64(second)*int64(time.Second)
	return alarm.Sample{Start: at, End: at, Value: value, Count: 1}
}

func record(s *Store, p *rule.Program, key string, samples ...alarm.Sample) {
	for _, sample := range samples {
		s.Record(&engine.Result{Program: p, Settings: above30, Key: key, Sample: sample})
	}
}

func sensors(n int) []string {
	keys := make([]string, n)
	for i := range keys {
		keys[i] = "sensor-" + strconv.Itoa(i)
	}
	return keys
}

func with(text string) func([]byte) bool {
	return func(body []byte) bool { return bytes.Contains(body, []byte(text)) }
}

func wantSamples(t *testing.T, s *Store, p *rule.Program, key string, want ...alarm.Sample) {
	t.Helper()
	if got := s.Samples(p, key); !slices.Equal(got, want) {
		t.Errorf("samples of %s = %v, want %v", key, got, want)
	}
}

// running runs s in a synctest bubble. The result stops it as a kill would, without Close.
func running(t *testing.T, s *Store) (kill func()) {
	ctx, cancel := context.WithCancel(t.Context())
	go s.Run(ctx)
	return func() {
		cancel()
		synctest.Wait()
	}
}

// meteredDisk counts the bytes written, in whole pages.
type meteredDisk struct {
	durable.OS
	written *int64
}

type meteredFile struct {
	durable.File
	written *int64
}

func (d meteredDisk) Open(path string) (durable.File, error) {
	f, err := d.OS.Open(path)
	return meteredFile{f, d.written}, err
}

func (f meteredFile) WriteAt(p []byte, offset int64) (int, error) {
	const page = 4096
	*f.written += ((offset+int64(len(p))+page-1)/page - offset/page) * page
	return f.File.WriteAt(p, offset)
}

func (meteredFile) Sync() error { return nil }

func TestARevisionReplacesItsWindow(t *testing.T) {
	s := Open(t.TempDir(), Options{})
	record(s, windows, "a", window(0, 20), window(1, 21), window(0, 25))
	wantSamples(t, s, windows, "a", window(0, 25), window(1, 21))
}

func TestReadingsKeepTheirOrderOfArrival(t *testing.T) {
	s := Open(t.TempDir(), Options{})
	want := []alarm.Sample{reading(5, 1), reading(3, 2), reading(3, 3)}
	record(s, readings, "a", want...)
	wantSamples(t, s, readings, "a", want...)
}

func TestValuesComputedDifferentlyDoNotMix(t *testing.T) {
	s := Open(t.TempDir(), Options{})
	edited := &rule.Program{ID: windows.ID, Shape: "other", Kind: rule.Window}
	record(s, windows, "a", window(0, 20))
	record(s, edited, "a", window(1, 900))
	record(s, windows, "a", window(1, 21))
	wantSamples(t, s, edited, "a", window(1, 900))
}

func TestAHundredSensorsKeepMoreThanADayOfMinutes(t *testing.T) {
	s := Open(t.TempDir(), Options{})
	keys := sensors(100)
	for minute := range 5000 {
		for _, key := range keys[:1+min(minute, 99)] {
			record(s, windows, key, window(minute, 20))
		}
	}
	for _, key := range keys {
		if kept := s.Samples(windows, key); len(kept) < 24*60 || kept[len(kept)-1] != window(4999, 20) {
			t.Fatalf("%s kept %d windows, ending with %v", key, len(kept), kept[len(kept)-1])
		}
	}
}

func heapInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestAmongManyKeysMemoryIsBoundedAndTheInterestingOnesAreKept(t *testing.T) {
	keys := sensors(100_000)
	before := heapInUse()
	s := Open(t.TempDir(), Options{})
	for minute := range 100 {
		for _, key := range keys[:5000] {
			record(s, windows, key, window(minute, 20))
		}
	}
	s.Watch(windows, keys[70_000])
	record(s, windows, keys[90_000], window(100, 35))
	for _, key := range keys {
		record(s, windows, key, window(101, 20))
		s.Alert([]byte(`{"rule":"overheat","key":{"sensorId":"` + key + `"}}`))
	}
	if held := heapInUse() - before; held > 8<<20 {
		t.Errorf("history holds %d bytes", held)
	}
	wantSamples(t, s, windows, keys[70_000], window(101, 20))
	wantSamples(t, s, windows, keys[90_000], window(100, 35), window(101, 20))
	wantSamples(t, s, windows, keys[80_000])
}

func TestARuleWithManyBreachingKeysLeavesRoomForASmallOne(t *testing.T) {
	s := Open(t.TempDir(), Options{})
	for second := range 3 {
		for _, key := range sensors(10_000) {
			record(s, windows, key+strconv.Itoa(second), window(0, 35))
		}
		record(s, readings, "a", reading(second, 20))
	}
	wantSamples(t, s, readings, "a", reading(0, 20), reading(1, 20), reading(2, 20))
}

func TestKeysThatFellSilentMakeWayForNewOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := Open(t.TempDir(), Options{})
		defer running(t, s)()
		for _, key := range sensors(5000) {
			record(s, windows, key, window(0, 20))
		}
		time.Sleep(claimLasts + time.Minute)
		record(s, windows, "new", window(200, 20))
		wantSamples(t, s, windows, "new", window(200, 20))
	})
}

func TestAFullHistoryRecordsWithoutAllocating(t *testing.T) {
	s := Open(t.TempDir(), Options{})
	keys := sensors(100)
	result := engine.Result{Program: readings, Settings: above30, Sample: reading(0, 20)}
	alert := bytes.Repeat([]byte("1"), 400)
	fill := func() {
		for i := range maxChunks * chunkPoints * 2 {
			result.Key = keys[i%len(keys)]
			s.Record(&result)
			s.Alert(alert)
		}
	}
	if allocations := testing.AllocsPerRun(1, fill); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestAlertsComeNewestFirstAndFiltered(t *testing.T) {
	s := Open(t.TempDir(), Options{})
	for i := range 100_000 {
		s.Alert(fmt.Appendf(nil, `{"n":%d,"rule":"r%d"}`, i, i%3))
	}
	got, err := json.Marshal([][]json.RawMessage{s.Alerts(2, with("")), s.Alerts(1, with("r1")), s.Alerts(5, with("none"))})
	servertest.Must(t, err)
	want := `[[{"n":99999,"rule":"r0"},{"n":99998,"rule":"r2"}],[{"n":99997,"rule":"r1"}],[]]`
	if string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestACleanStopKeepsEverything(t *testing.T) {
	dir := t.TempDir()
	s := Open(dir, Options{})
	for second := range 4000 {
		for i, key := range sensors(10) {
			record(s, readings, key, reading(second, float64(second*i)/7))
		}
	}
	record(s, windows, "", window(0, -1.5))
	s.Alert([]byte(`{"rule":"a"}`))
	servertest.Must(t, s.Close())

	again := Open(dir, Options{})
	for _, key := range sensors(10) {
		wantSamples(t, again, readings, key, s.Samples(readings, key)...)
	}
	wantSamples(t, again, windows, "", window(0, -1.5))
	if alerts := again.Alerts(10, with("")); len(alerts) != 1 {
		t.Errorf("alerts = %s", alerts)
	}
}

func TestAKillKeepsAllButTheLastMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		for life := range 3 {
			s := Open(dir, Options{})
			kill := running(t, s)
			record(s, windows, "a", window(life, 20))
			time.Sleep(valuesWait + tickEvery)
			s.Alert([]byte(`{}`))
			time.Sleep(2 * tickEvery)
			kill()
		}
		s := Open(dir, Options{})
		wantSamples(t, s, windows, "a", window(0, 20), window(1, 20), window(2, 20))
		if alerts := s.Alerts(10, with("")); len(alerts) != 3 {
			t.Errorf("alerts = %s", alerts)
		}
	})
}

func TestABusyDayWritesLittleKeepsItsPeaksAndAnIdleOneWritesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const day, spike = 24 * 3600, 24*3600 - 600
		var written int64
		dir := t.TempDir()
		s := Open(dir, Options{Disk: meteredDisk{written: &written}})
		s.file.size = maxFileBytes / 2 // as after earlier days, so that this one has a rewrite
		defer running(t, s)()
		keys, alert := sensors(100), []byte(`"`+strings.Repeat("a", 400)+`"`)
		for second := range day {
			for _, key := range keys {
				record(s, readings, key, reading(second, 20))
			}
			if second == spike {
				record(s, readings, keys[7], reading(second, 99))
			}
			if second%600 == 0 {
				s.Alert(alert)
			}
			time.Sleep(time.Second)
		}
		time.Sleep(10 * time.Minute)
		synctest.Wait()
		busy := written
		t.Logf("wrote %.1f MB in a day", float64(busy)/1e6)
		if busy > 30e6 || s.file.size > maxFileBytes {
			t.Errorf("wrote %d bytes in a day, and the file has %d", busy, s.file.size)
		}
		if !slices.Contains(Open(dir, Options{}).Samples(readings, keys[7]), reading(spike, 99)) {
			t.Error("a kill would lose the spike")
		}
		time.Sleep(time.Hour)
		synctest.Wait()
		if written != busy {
			t.Errorf("wrote %d bytes while idle", written-busy)
		}
	})
}

func TestDamageLosesOnlyTheDamagedPart(t *testing.T) {
	dir := t.TempDir()
	s := Open(dir, Options{})
	keys := sensors(30)
	for _, key := range keys {
		for minute := range 1000 {
			record(s, windows, key, window(minute, 20))
		}
	}
	servertest.Must(t, s.Close())
	path := filepath.Join(dir, FileName)
	data, err := os.ReadFile(path)
	servertest.Must(t, err)
	data[100] ^= 1
	servertest.Must(t, os.WriteFile(path, data[:len(data)-9], 0o600))

	again := Open(dir, Options{})
	wantSamples(t, again, windows, keys[0])
	wantSamples(t, again, windows, keys[15], s.Samples(windows, keys[15])...)
	if problems := again.Problems(); problems != nil {
		t.Errorf("problems = %v", problems)
	}
}

func TestANewerFileIsReportedAndLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		path, newer := filepath.Join(dir, FileName), durable.AppendFrame(nil, wire.AppendUint(nil, formatVersion+1))
		servertest.Must(t, os.WriteFile(path, newer, 0o600))
		s := Open(dir, Options{})
		kill := running(t, s)
		record(s, windows, "a", window(0, 20))
		time.Sleep(time.Hour)
		kill()
		servertest.Must(t, s.Close())

		wantSamples(t, s, windows, "a", window(0, 20))
		if problems := s.Problems(); len(problems) != 1 || !strings.Contains(problems[0].Message, "newer weir") {
			t.Errorf("problems = %v", problems)
		}
		if data, err := os.ReadFile(path); err != nil || !bytes.Equal(data, newer) {
			t.Errorf("the file is now %q, %v", data, err)
		}
	})
}

func TestAFailingDiskIsAProblemUntilItMends(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "unmounted")
		s := Open(dir, Options{})
		defer running(t, s)()
		for _, want := range []int{1, 0} {
			s.Alert([]byte(`{}`))
			time.Sleep(2 * tickEvery)
			if problems := s.Problems(); len(problems) != want {
				t.Errorf("problems = %v, want %d", problems, want)
			}
			servertest.Must(t, os.MkdirAll(dir, 0o700))
		}
	})
}

func TestThinKeepsTheExtremesAndTheLast(t *testing.T) {
	for most := 3; most < 40; most++ {
		var samples []alarm.Sample
		for second := range 101 {
			samples = append(samples, reading(second, float64((second*37+11)%101)))
		}
		last := samples[100]
		thin := Thin(samples, most)
		has := func(value float64) bool {
			return slices.ContainsFunc(thin, func(s alarm.Sample) bool { return s.Value == value })
		}
		if len(thin) > most || !has(0) || !has(100) || thin[len(thin)-1] != last {
			t.Errorf("Thin to %d = %v", most, thin)
		}
	}
}

func BenchmarkRecord(b *testing.B) {
	for _, n := range []int{100, 100_000} {
		b.Run(fmt.Sprint(n, "keys"), func(b *testing.B) {
			s, keys := Open(b.TempDir(), Options{}), sensors(n)
			result := engine.Result{Program: readings, Settings: above30, Sample: reading(0, 20)}
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				result.Key = keys[i%n]
				s.Record(&result)
			}
		})
	}
}
