package footprint

import (
	"context"
	"runtime"
	"runtime/metrics"
	"slices"
	"sync"
	"testing"
	"time"
)

func TestGarbageIsAllowedInProportionToTheCostOfCollectingIt(t *testing.T) {
	const mib = 1 << 20
	for _, c := range []struct {
		name          string
		live, scanned uint64
		want          int
	}{
		{"before the first collection", 0, 0, 100},
		{"a small heap", 3 * mib, mib, 100},
		{"buffers", 12 * mib, mib, 65},
		{"some keys", 20 * mib, mib, 20},
		{"many keys", 200 * mib, 16 * mib, 15},
		{"many pointers", 200 * mib, 150 * mib, 75},
	} {
		if got := gcPercent(c.live, c.scanned); got != c.want {
			t.Errorf("%s: %d%%, want %d%%", c.name, got, c.want)
		}
	}
}

func percentInForce() int {
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}

// paceUnderLoad runs Keep beside a large heap, and reports whether it tightens the collector within patience.
func paceUnderLoad(t *testing.T, patience time.Duration) (tightened bool) {
	t.Helper()
	before, state := percentInForce(), make([]byte, 64<<20)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	var keeper sync.WaitGroup
	keeper.Go(func() { Keep(ctx) })
	for !tightened && ctx.Err() == nil {
		runtime.GC()
		time.Sleep(10 * time.Millisecond)
		tightened = percentInForce() == leastPercent
	}
	cancel()
	keeper.Wait()
	runtime.KeepAlive(state)
	if after := percentInForce(); after != before {
		t.Errorf("the collector was left at %d%%, and found at %d%%", after, before)
	}
	return tightened
}

func TestALargeHeapIsCollectedSooner(t *testing.T) {
	t.Setenv("GOGC", "")
	t.Setenv("GOMEMLIMIT", "")
	if !paceUnderLoad(t, time.Minute) {
		t.Error("the collector kept its pace")
	}
}

func TestTheUsersOwnSettingStands(t *testing.T) {
	for name, value := range map[string]string{"GOGC": "100", "GOMEMLIMIT": "1GiB"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(name, value)
			if paceUnderLoad(t, 200*time.Millisecond) {
				t.Error("the collector's pace was changed")
			}
		})
	}
}

func TestOnlyPagesThatEqualTheProgramsFileAreLetGo(t *testing.T) {
	const smaps = `00400000-00500000 r-xp 00000000 fe:00 7     /opt/my tools/weir
Rss:                 900 kB
Anonymous:             0 kB
00500000-00600000 r--p 00100000 fe:00 7     /opt/my tools/weir
Anonymous:            40 kB
00600000-00700000 rw-p 00200000 fe:00 7     /opt/my tools/weir
Anonymous:             0 kB
00700000-00800000 r--s 00000000 fe:00 9     /var/lib/weir/state.db
Anonymous:             0 kB
00800000-00900000 r--p 00000000 00:00 0
Anonymous:             0 kB
`
	if got, want := unchanged(smaps, "/opt/my tools/weir"), []region{{0x400000, 0x500000}}; !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}
