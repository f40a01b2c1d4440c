package gateway

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"weir/engine"
	"weir/engine/report"
	"weir/engine/rule"
	"weir/engine/wire"
	"weir/ingest"
	"weir/ingest/payload"
	"weir/store/rules"
	"weir/store/state"
)

const (
	// timerGrain is the least time between two runs of the engine's timers, which lets keys share a wake-up.
	timerGrain = 25 * time.Millisecond
	// choreInterval spaces the checks on the gateway's own health.
	choreInterval = time.Second
	// A turn that comes this long after the last means that weir itself stood still, not its sensors.
	stall = 3 * choreInterval
)

// moment is one reading of the gateway's two clocks.
type moment struct {
	wall   time.Time
	uptime time.Duration
}

// loop owns the engine, the decoder and the open commit. All its methods belong to one goroutine.
type loop struct {
	log     *slog.Logger
	clock   func() moment
	engine  *engine.Engine
	decoder *payload.Decoder
	store   *state.Store
	sources []*source
	emitter emitter
	pace    pace
	// chores runs about once a second.
	chores func()

	rules   *rules.Snapshot
	unfed   []report.Problem // of those rules
	decoded uint64           // the engine's Version that the decoder has

	now              moment
	ticked, choresAt time.Duration
	asides           report.Tally
	losses           []loss

	// patience is for ingest.Options, and may be read on any goroutine.
	patience atomic.Int64
	wake     chan struct{}
	edits    chan *rules.Snapshot
	requests chan request
}

// A request is work for the loop from another goroutine. done closes once its alerts are committed.
type request struct {
	work func()
	done chan struct{}
}

// loopParts is what a loop is made from.
type loopParts struct {
	engine   engine.Options
	decoder  payload.Options
	store    *state.Store
	inputs   []ingest.Input
	outlets  outlets
	history  recorder
	interval time.Duration
	clock    func() moment
	chores   func()
	log      *slog.Logger
}

// newLoop restores the last commit, for the rules in set. The inputs must not be running yet,
// and apply must come before the first turn.
func newLoop(p loopParts, set *rule.Set) (*loop, error) {
	l := &loop{
		log: p.log, clock: p.clock, store: p.store, pace: pace{interval: p.interval}, chores: p.chores,
		wake: make(chan struct{}, 1), edits: make(chan *rules.Snapshot), requests: make(chan request),
	}
	l.emitter = newEmitter(l, p.engine.Gateway, p.outlets, p.history)
	l.engine = engine.New(p.engine, &l.emitter)
	l.decoder = payload.NewDecoder(p.decoder, l.engine)
	for _, in := range p.inputs {
		l.sources = append(l.sources, &source{Input: in, loop: l, records: newNamespace(p.store, wire.AppendBytes([]byte{inputRecords}, in.Name())...)})
	}
	unusable, err := l.restore(set)
	if err != nil {
		return nil, fmt.Errorf("reading the stored state: %w", err)
	}
	for _, s := range l.sources {
		s.number = l.engine.Input(s.Name(), s.Status().Topics)
		l.engine.SetCatchingUp(s.number, true)
	}
	l.now = l.clock()
	l.setTime()
	if unusable != nil {
		l.reportLoss(dataLost, "state", unusable.Error())
	}
	return l, nil
}

// run turns until ctx ends, and then commits what it has taken.
func (l *loop) run(ctx context.Context) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	alarm := time.Duration(0) // the uptime for which timer is set
	for {
		if l.turn() {
			l.rouse()
		} else if next := l.nextTurn(); next < alarm || alarm <= l.now.uptime {
			alarm = next
			timer.Reset(next - l.now.uptime)
		}
		select {
		case <-l.wake:
		case <-timer.C:
			alarm = 0
		case snapshot := <-l.edits:
			l.setTime()
			l.apply(snapshot)
		case r := <-l.requests:
			l.serve(r)
		case <-ctx.Done():
			l.setTime()
			l.commit()
			return
		}
	}
}

// rouse asks for another turn. It may be called on any goroutine.
func (l *loop) rouse() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// turn takes a batch from each input, runs the timers and commits if that is due.
// It reports whether more messages are waiting.
func (l *loop) turn() (more bool) {
	l.setTime()
	behind := false
	for _, s := range l.sources {
		more = s.drain() || more
		behind = behind || s.behind
	}
	if l.now.uptime-l.ticked >= timerGrain {
		l.ticked = l.now.uptime
		l.engine.Tick(l.nanoseconds())
		l.syncDecoder()
	}
	if l.now.uptime >= l.choresAt {
		l.choresAt = l.now.uptime + choreInterval
		l.watchInputs()
		l.chores()
	}
	l.pace.behind = behind
	if l.commitAt() <= l.now.uptime {
		l.commit()
	}
	return more
}

// nextTurn is the uptime by which the loop must turn again, even if no message comes.
func (l *loop) nextTurn() time.Duration {
	next := min(l.choresAt, l.commitAt())
	if wait, ok := l.engine.NextTimer(); ok && wait < choreInterval {
		next = min(next, max(l.now.uptime+wait, l.ticked+timerGrain))
	}
	return next
}

func (l *loop) setTime() {
	before := l.now
	l.now = l.clock()
	passed := l.now.uptime - before.uptime
	for _, s := range l.sources {
		l.engine.SetFlowing(s.number, s.flowed(passed) && passed < stall)
	}
	l.engine.SetTime(l.nanoseconds())
}

// nanoseconds gives the time as the engine takes it. Whole milliseconds make for shorter records.
func (l *loop) nanoseconds() (wall, uptime int64) {
	return l.now.wall.UnixMilli() * int64(time.Millisecond), int64(l.now.uptime.Truncate(time.Millisecond))
}

func (l *loop) apply(snapshot *rules.Snapshot) {
	before := l.rules
	if l.rules = snapshot; before == nil || before.Set != snapshot.Set {
		l.engine.Apply(snapshot.Set)
		l.syncDecoder()
		l.unfed = l.ruleProblems()
		l.patience.Store(int64(patience(snapshot.Set)))
		l.log.Info("rules in force", "rules", len(snapshot.Set.Programs), "tweaks", len(snapshot.Tweaks))
	}
}

// patience is a hundredth of the time that the most hurried rule waits for readings out of order.
// A rule that alerts at once makes it zero.
func patience(set *rule.Set) time.Duration {
	least := 50 * time.Millisecond
	for _, p := range set.Programs {
		if p.Kind != rule.Silence {
			least = min(least, p.OutOfOrder/100)
		}
	}
	return least
}

func (l *loop) syncDecoder() {
	if version := l.engine.Version(); version != l.decoded {
		l.decoded = version
		l.decoder.SetPrograms(l.engine.Programs())
	}
}

func (l *loop) serve(r request) {
	l.setTime()
	r.work()
	if l.pace.alerting {
		l.commit()
	}
	close(r.done)
}

// do runs work on the loop and waits for it. It may be called on any goroutine.
func (l *loop) do(ctx context.Context, work func()) error {
	r := request{work, make(chan struct{})}
	select {
	case l.requests <- r:
		<-r.done
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
