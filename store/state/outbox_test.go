package state_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"weir/store/durable/crashtest"
	"weir/store/state"
)

func TestNothingIsReadBeforeItsCommit(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, state.Options{})
	reader := follow(s, "out")[0]
	first := send(s, state.Alert, 0, 2, 10)
	must(t, s.Commit())
	<-reader.Ready()
	second := send(s, state.Alert, 2, 4000, 1000) // enough to move to files
	wantNames(t, unread(t, reader), first)
	wantNames(t, unread(t, follow(open(t, killed(t, s, dir), state.Options{}), "out")[0]), first)
	must(t, s.Commit())
	wantNames(t, unread(t, reader), second)
}

func TestOutputsKeepTheirPlacesThroughEditsOfTheConfiguration(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, state.Options{})
	readers := follow(s, "live", "dead")
	alerts := send(s, state.Alert, 0, 5, 10)
	must(t, s.Commit())
	unread(t, readers[0])
	readers[0].Ack(nil)
	must(t, s.Close())

	for name, c := range map[string]struct {
		outputs []string
		want    [][]string
		losses  int
	}{
		"reordered": {[]string{"dead", "live"}, [][]string{alerts, nil}, 0},
		"edited":    {[]string{"live", "mended"}, [][]string{nil, alerts}, 0},
		"added":     {[]string{"siren", "live", "dead"}, [][]string{nil, nil, alerts}, 0},
		"removed":   {[]string{"live"}, [][]string{nil}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, copyOf(t, dir), state.Options{})
			for i, reader := range follow(s, c.outputs...) {
				if backlog := reader.Backlog(); backlog != int64(len(c.want[i])) {
					t.Errorf("%s has a backlog of %d", reader.Output, backlog)
				}
				wantNames(t, unread(t, reader), c.want[i])
			}
			if losses := s.Losses(); len(losses) != c.losses {
				t.Errorf("losses: %q", losses)
			}
		})
	}
}

func TestFullOutboxDropsLateThenResultsThenTheOldestAlerts(t *testing.T) {
	const limit = 1 << 20
	dir := t.TempDir()
	s := open(t, dir, state.Options{OutboxBytes: limit})
	reader := s.Follow([]state.Follower{{Output: "a", Kind: state.Alert}, {Output: "a", Kind: state.Late}, {Output: "a", Kind: state.Result}})[0]
	alerts := send(s, state.Alert, 0, 400, 1000)
	send(s, state.Result, 0, 400, 1000)
	send(s, state.Late, 0, 400, 1000)
	must(t, s.Commit())
	if got := s.Status(); got.DroppedLate == 0 || got.DroppedResults > 0 || got.DroppedAlerts > 0 {
		t.Fatalf("late readings did not give way first: %+v", got)
	}
	alerts = append(alerts, send(s, state.Alert, 400, 900, 1000)...)
	must(t, s.Commit())
	if got := s.Status(); got.DroppedLate != 400 || got.DroppedResults == 0 || got.DroppedAlerts > 0 {
		t.Fatalf("results did not give way next: %+v", got)
	}
	alerts = append(alerts, send(s, state.Alert, 900, 3000, 1000)...)
	must(t, s.Commit())
	got := s.Status()
	wantNames(t, unread(t, reader), alerts[got.DroppedAlerts:])
	if size := folderBytes(t, dir+"/outbox"); got.OutboxBytes > limit || got.OutboxBytes < limit*9/10 || size > limit {
		t.Errorf("the outbox holds %d bytes, %d of them in files", got.OutboxBytes, size)
	}
	want := fmt.Sprintf("%d alerts and 400 late readings and 400 results", got.DroppedAlerts)
	if losses := s.Losses(); len(losses) != 1 || !strings.Contains(losses[0], want) || !hasProblem(s, "outbox_full") {
		t.Errorf("losses: %q", losses)
	}
	send(s, state.Alert, 0, 100, 1000)
	if losses := s.Losses(); len(losses) > 0 {
		t.Errorf("a second report came at once: %q", losses)
	}
}

func TestOutboxInMemoryIsBoundedAndSparesWhatIsOnDisk(t *testing.T) {
	disk := crashtest.New(0)
	s := open(t, t.TempDir(), state.Options{Disk: disk})
	reader := follow(s, "out")[0]
	send(s, state.Alert, 0, 500, 10_000)
	must(t, s.Commit())
	disk.Fail(syscall.EROFS)
	send(s, state.Alert, 500, 3000, 10_000)
	if s.Commit() == nil {
		t.Fatal("the commit claims to be durable")
	}
	got, status := unread(t, reader), s.Status()
	if status.OutboxBytes > 20<<20 || int(status.DroppedAlerts)+len(got) != 3000 || got[0] != "0" || got[len(got)-1] != "2999" {
		t.Errorf("read %d alerts, from %s, with %+v", len(got), got[0], status)
	}
}

func TestDrainedBacklogLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, state.Options{})
	follow(s, "out")
	var alerts []string
	for range 20 {
		alerts = append(alerts, send(s, state.Alert, len(alerts), len(alerts)+1000, 500)...)
		must(t, s.Commit())
	}
	must(t, s.Close())

	s = open(t, dir, state.Options{})
	reader := follow(s, "out")[0]
	wantNames(t, unread(t, reader), alerts)
	reader.Ack(nil)
	must(t, s.Close())
	if status := s.Status(); folderBytes(t, dir+"/outbox") > 0 || status.OutboxBytes > 0 || status.CheckpointBytes > 64<<10 {
		t.Errorf("left behind: %+v", status)
	}
	if size := folderBytes(t, dir); size > 1<<20 {
		t.Errorf("the folder still holds %d bytes", size)
	}
}

func TestAgeOfAnAlertSpansARestart(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		s := open(t, dir, state.Options{})
		time.Sleep(time.Minute)
		send(s, state.Alert, 0, 1, 10)
		must(t, s.Close())
		time.Sleep(time.Hour)
		s = open(t, dir, state.Options{})
		reader := follow(s, "out")[0]
		time.Sleep(time.Minute)
		send(s, state.Alert, 1, 2, 10)
		must(t, s.Commit())
		time.Sleep(time.Second)
		for _, want := range []time.Duration{61*time.Minute + time.Second, time.Second} {
			entries, err := reader.Read(nil)
			must(t, err)
			if got := time.Since(reader.Queued(&entries[0])); got != want {
				t.Errorf("age %v, want %v", got, want)
			}
		}
	})
}
