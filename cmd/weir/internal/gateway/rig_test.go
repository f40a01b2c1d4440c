package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"weir/engine"
	"weir/engine/rule"
	"weir/ingest"
	"weir/ingest/servertest"
	"weir/store/durable/crashtest"
	"weir/store/rules"
	"weir/store/state"
)

var t0 = time.Date(2027, 1, 2, 10, 0, 0, 0, time.UTC)

// tape is an input that plays messages one at a time, from a position that it stores.
type tape struct {
	waiting      []byte
	status       ingest.Status
	position     int
	saved        int
	acknowledged int
	deadline     time.Time
}

func (p *tape) Name() string                { return "tape" }
func (p *tape) Run(context.Context, func()) {}
func (p *tape) Status() ingest.Status       { return p.status }
func (p *tape) Deadline() (time.Time, bool) { return p.deadline, !p.deadline.IsZero() }

func (p *tape) Restore(_, value []byte) (err error) {
	p.position, err = strconv.Atoi(string(value))
	return err
}

func (p *tape) Drain(sink ingest.Sink) bool {
	if p.waiting != nil {
		sink.Message(&ingest.Message{Topic: "t", Payload: p.waiting})
		p.waiting, p.position = nil, p.position+1
	}
	return false
}

func (p *tape) Save(w engine.Writer) {
	p.saved = p.position
	w.Put([]byte("position"), []byte(strconv.Itoa(p.position)))
}

func (p *tape) Committed(durable bool) {
	if p.deadline = (time.Time{}); durable {
		p.acknowledged = p.saved
	}
}

type nowhere struct{}

func (nowhere) Wants(state.Kind) bool { return false }
func (nowhere) Owns(string) bool      { return false }
func (nowhere) Record(*engine.Result) {}
func (nowhere) Alert([]byte)          {}

// rig is the loop on a real store, with a disk that can fail, a tape, a clock that the test
// turns, and an output that drops repeats.
type rig struct {
	*loop
	t      *testing.T
	dir    string
	disk   *crashtest.Disk
	tape   *tape
	reader *state.Reader
	at     moment

	seen      map[string]bool
	delivered []string
}

func newRig(t *testing.T, seed uint64) *rig {
	return &rig{t: t, dir: t.TempDir(), disk: crashtest.New(seed), seen: map[string]bool{}, at: moment{wall: t0}}
}

func snapshot(t *testing.T, text string) *rules.Snapshot {
	t.Helper()
	file, err := rule.ParseFile("test.yaml", []byte(text))
	servertest.Must(t, err)
	set, err := file.Set()
	servertest.Must(t, err)
	return &rules.Snapshot{Set: set}
}

// open starts the loop with the rules that rulesAt gives for the stored position.
func (r *rig) open(rulesAt func(position int) *rules.Snapshot) {
	r.t.Helper()
	options := state.Options{Disk: r.disk, LogBytes: 4 << 10}
	store, err := state.Open(r.dir, options)
	servertest.Must(r.t, err)
	r.reader = store.Follow([]state.Follower{{Output: "out", Kind: state.Alert}})[0]
	r.tape, r.at.uptime = &tape{status: ingest.Status{Up: true, CaughtUp: true, Topics: []string{"#"}}}, 0
	r.loop, err = newLoop(loopParts{
		engine: engine.Options{Nonce: rand.Uint64()}, store: store, inputs: []ingest.Input{r.tape}, outlets: nowhere{}, history: nowhere{},
		interval: 5 * time.Second, clock: func() moment { return r.at }, chores: func() {}, log: slog.New(slog.DiscardHandler),
	}, rulesAt(0).Set)
	servertest.Must(r.t, err)
	r.apply(rulesAt(r.tape.position))
	r.turn()
}

func (r *rig) openWith(text string) {
	r.open(func(int) *rules.Snapshot { return snapshot(r.t, text) })
	r.t.Cleanup(func() { _ = r.store.Close() })
}

// pass lets seconds go by, one turn each.
func (r *rig) pass(seconds int) {
	for range seconds {
		r.at = moment{r.at.wall.Add(time.Second), r.at.uptime + time.Second}
		r.turn()
		r.store.Settle()
		if !r.disk.Crashed() {
			r.deliver()
		}
	}
}

func (r *rig) play(format string, args ...any) {
	r.tape.waiting = fmt.Appendf(nil, format, args...)
	r.pass(1)
}

func (r *rig) deliver() {
	for {
		entries, err := r.reader.Read(nil)
		if err != nil || len(entries) == 0 {
			return
		}
		for _, entry := range entries {
			var a struct {
				ID, Rule, Status, End string
				Key                   map[string]string
				Value                 float64
				Count                 int
			}
			servertest.Must(r.t, json.Unmarshal(entry.Body, &a))
			if a.Rule == engine.OwnRule {
				a.End = ""
			}
			if !r.seen[a.ID] {
				r.seen[a.ID] = true
				r.delivered = append(r.delivered, fmt.Sprint(a.Rule, " ", a.Key["id"], a.Key["problem"], " ", a.Status, " ", a.End, " ", a.Value, "×", a.Count))
			}
		}
		r.reader.Ack(nil)
	}
}
