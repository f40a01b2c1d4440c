package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"time"

	"weir/ingest/servertest"
)

// A fault is something that happens to a trial.
type fault struct {
	name   string
	strike func(*trial)
}

// Strike lets a fault happen, and counts it.
func (tr *trial) Strike(f fault) {
	f.strike(tr)
	tr.faults[f.name]++
}

func (tr *trial) sleepUpTo(d time.Duration) { time.Sleep(time.Duration(tr.rng.Int64N(int64(d) + 1))) }

// crashes are the moments at which weir is ended. Each leaves it dead, with the page cache intact.
var crashes = []fault{
	{"at work", (*trial).killAtWork},
	{"in a start", (*trial).killInStart},
	{"in an edit", (*trial).killInEdit},
	{"at work", (*trial).killAtWork},
	{"in a checkpoint", (*trial).killInCheckpoint},
	{"in a stop", (*trial).killInStop},
	{"in a change of logs", (*trial).killInChangeOfLogs},
}

// withPowerCut makes a crash take the page cache with it.
func withPowerCut(crash fault) fault {
	return fault{"cut " + crash.name, func(tr *trial) {
		crash.strike(tr)
		tr.card.Boot(tr.card.Snapshot())
	}}
}

// kill ends weir, which must not have failed of itself.
func (tr *trial) kill() {
	if process := tr.process; process != nil {
		if tr.Kill(); process.ProcessState.ExitCode() > 0 {
			tr.t.Fatalf("weir ended with status %d", process.ProcessState.ExitCode())
		}
	}
}

func (tr *trial) signal(s syscall.Signal) { servertest.Must(tr.t, tr.process.Process.Signal(s)) }

func (tr *trial) work() {
	tr.Resume()
	tr.sleepUpTo(300 * time.Millisecond)
}

func (tr *trial) killAtWork() {
	tr.work()
	tr.kill()
}

func (tr *trial) killInStart() {
	tr.kill()
	tr.Launch()
	tr.sleepUpTo(tr.startup)
	tr.kill()
}

func (tr *trial) killInStop() {
	tr.work()
	tr.signal(syscall.SIGTERM)
	tr.sleepUpTo(30 * time.Millisecond)
	tr.kill()
}

// killInCheckpoint strikes within moments of the creation of a new checkpoint's file, by a stop or by a start.
func (tr *trial) killInCheckpoint() {
	tr.work()
	begin := func() { tr.signal(syscall.SIGTERM) }
	if tr.rng.IntN(2) == 0 {
		tr.kill()
		begin = tr.Launch
	}
	tr.awaitCheckpoint(2*time.Second+tr.startup, begin)
	tr.sleepUpTo(2 * time.Millisecond)
	tr.kill()
}

// killInChangeOfLogs hurries commits until one log is full, and strikes while it is folded and the other is written.
func (tr *trial) killInChangeOfLogs() {
	tr.work()
	ended := make(chan error, 1)
	tr.awaitCheckpoint(time.Minute, func() {
		go func() {
			device := &sender{addr: tr.Broker, id: "filler", patience: time.Minute}
			var err error
			for err == nil {
				err = device.Try("filler", "{}")
			}
			ended <- err
		}()
	})
	tr.sleepUpTo(10 * time.Millisecond)
	early := len(ended) > 0
	tr.kill()
	if err := <-ended; early {
		tr.t.Errorf("a device was dropped before the kill: %v", err)
	}
}

// awaitCheckpoint calls begin, and returns as soon as weir begins a checkpoint, or after patience.
func (tr *trial) awaitCheckpoint(patience time.Duration, begin func()) {
	fd, err := syscall.InotifyInit1(syscall.IN_NONBLOCK | syscall.IN_CLOEXEC)
	servertest.Must(tr.t, err)
	events := os.NewFile(uintptr(fd), "inotify")
	defer events.Close()
	_, err = syscall.InotifyAddWatch(fd, tr.Data, syscall.IN_CREATE)
	servertest.Must(tr.t, err)
	servertest.Must(tr.t, events.SetReadDeadline(time.Now().Add(patience)))
	begin()
	for buffer := make([]byte, pageBytes); !bytes.Contains(buffer, []byte("state.db")); {
		if _, err := events.Read(buffer); err != nil {
			tr.faults["(no checkpoint came)"]++
			return
		}
	}
}

// edit lowers the window rule's limit, which changes no alert.
func (tr *trial) edit() (confirmed bool) {
	tr.lastEdit++
	status, _, _ := tr.request(http.MethodPatch, "/api/rules/window/settings", fmt.Sprintf(`{"above": %d}`, -1-tr.lastEdit))
	if status == http.StatusOK {
		tr.confirmedEdit = tr.lastEdit
	}
	return status == http.StatusOK
}

func (tr *trial) killInEdit() {
	tr.Resume()
	process := tr.process.Process
	timer := time.AfterFunc(time.Duration(tr.rng.IntN(100))*time.Millisecond, func() { _ = process.Kill() })
	for confirmed := true; confirmed; {
		confirmed = tr.edit()
	}
	if timer.Stop() {
		tr.t.Fatal("an edit was refused")
	}
	tr.kill()
}

var editedLimit = regexp.MustCompile(`"above":\s*"?-(\d+)`)

func (tr *trial) checkEdits() {
	rule, stored := tr.Call(http.MethodGet, "/api/rules/window", ""), 0
	for _, limit := range editedLimit.FindAllStringSubmatch(rule, -1) {
		n, err := strconv.Atoi(limit[1])
		servertest.Must(tr.t, err)
		stored = max(stored, n-1)
	}
	if stored < tr.confirmedEdit || stored > tr.lastEdit {
		tr.t.Fatalf("the rule has edit %d, though %d was confirmed: %s", stored, tr.confirmedEdit, rule)
	}
	tr.confirmedEdit = stored
}

// tornWrite cuts the power part-way through the page of a commit. To learn what weir would have written
// next, it lets it run on for a moment after the cut, unheard by the world.
var tornWrite = fault{"cut in a write", func(tr *trial) {
	tr.work()
	tr.signal(syscall.SIGSTOP)
	var stopped syscall.WaitStatus
	_, err := syscall.Wait4(tr.process.Process.Pid, &stopped, syscall.WUNTRACED, nil)
	servertest.Must(tr.t, err)
	for _, link := range tr.links {
		link.Mute()
	}
	tr.links[toWeir].Hang()
	snapshot := tr.card.Snapshot()
	tr.signal(syscall.SIGCONT)
	time.Sleep(250 * time.Millisecond)
	tr.kill()
	next := tr.logs()
	tr.card.Boot(snapshot)
	for _, link := range tr.links {
		link.Mend()
	}
	for path, content := range tr.logs() {
		if at := mismatch(content, next[path]); at >= 0 && at+64 < min(len(content), len(next[path])) {
			// A commit is longer than 32 bytes, so it cannot come out whole.
			copy(content[at:], next[path][at:at+1+tr.rng.IntN(32)])
			servertest.Must(tr.t, os.WriteFile(path, content, 0o600))
			return
		}
	}
	tr.faults["(no write came)"]++
}}

func (tr *trial) logs() map[string][]byte {
	logs := map[string][]byte{}
	for _, name := range []string{"state-a.log", "state-b.log"} {
		path := filepath.Join(tr.Data, name)
		content, err := os.ReadFile(path)
		servertest.Must(tr.t, err)
		logs[path] = content
	}
	return logs
}

// powerCuts are all the crashes with a power cut, and the torn write.
func powerCuts() (cuts []fault) {
	for _, crash := range crashes {
		cuts = append(cuts, withPowerCut(crash))
	}
	return append(cuts, tornWrite)
}

// outages are the faults that weir lives through.
var outages = []fault{
	{"Mosquitto restarts", func(tr *trial) { tr.restart(tr.feeds[toMosquitto], tr.mosquitto.Stop, tr.mosquitto.Start) }},
	{"Kafka restarts", func(tr *trial) { tr.restart(tr.feeds[toKafka], tr.kafka.Stop, tr.kafka.Start) }},
	linkFault("cut links", (*servertest.Proxy).Cut),
	linkFault("hung links", (*servertest.Proxy).Hang),
	linkFault("mute links", (*servertest.Proxy).Mute),
	linkFault("deaf links", (*servertest.Proxy).Deafen),
	linkFault("slow links", func(p *servertest.Proxy) { p.Slow(100 * time.Millisecond) }),
	{"edits", func(tr *trial) {
		if !tr.edit() {
			tr.t.Fatal("an edit was refused")
		}
	}},
	{"full disks", (*trial).fillDisk},
}

func (tr *trial) restart(f *feed, stop, start func()) {
	f.pause.Lock()
	defer f.pause.Unlock()
	stop()
	tr.sleepUpTo(tr.outage)
	start()
}

func linkFault(name string, harm func(*servertest.Proxy)) fault {
	return fault{name, func(tr *trial) {
		link := tr.links[tr.rng.IntN(len(tr.links))]
		harm(link)
		tr.sleepUpTo(tr.outage)
		link.Mend()
	}}
}

// fillDisk keeps the card full until commits have failed for a while.
func (tr *trial) fillDisk() {
	tr.awaitInputs()
	tr.card.Fill()
	exhaustLogs(tr.site, tr.card)
	tr.sleepUpTo(tr.outage)
	tr.card.Free()
	servertest.Eventually(tr.t, "commits to be stored again", func() bool { return tr.Metric("weir_disk_durable") == 1 })
}

// exhaustLogs makes commits on a full card until they fail, for the logs have room of their own.
func exhaustLogs(s *site, c *card) {
	device := &sender{addr: s.Broker, id: "filler", patience: 500 * time.Millisecond}
	defer device.Close()
	for range 200 {
		if s.Metric("weir_disk_durable") == 0 {
			return
		}
		c.Fill()
		for _, payload := range slices.Repeat([]string{"{}"}, 50) {
			if device.Try("filler", payload) != nil {
				break
			}
		}
	}
	s.t.Fatal("commits go on although the card is full")
}
