// Package gateway joins weir's parts into a running gateway.
//
// One goroutine, the loop, owns the engine. It takes messages from the inputs in batches, decodes
// them, and commits the state that changed, the inputs' positions and the new alerts as one. Only
// then are inputs acknowledged and alerts sent. Everything else reaches the engine through the loop.
package gateway

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"time"

	"weir/cmd/weir/internal/backup"
	"weir/cmd/weir/internal/config"
	"weir/engine"
	"weir/engine/rule"
	"weir/ingest"
	"weir/ingest/broker"
	"weir/ingest/kafka"
	"weir/ingest/mqtt"
	"weir/store/central"
	"weir/store/forward"
	"weir/store/history"
	"weir/store/rules"
	"weir/store/state"
	"weir/webui"
)

// Options is what a gateway needs besides its configuration.
type Options struct {
	Version string
	Log     *slog.Logger
	// Stdout gets the alerts if there is no output.
	Stdout io.Writer
	// Seed is applied as a rules file if the data folder has never had rules.
	Seed []byte
}

// Gateway is an open gateway.
type Gateway struct {
	config  *config.Config
	options Options
	started time.Time

	state     *state.Store
	rules     *rules.Store
	history   *history.Store
	forwarder *forward.Forwarder
	syncer    *central.Syncer // nil without a central database
	broker    *broker.Input   // nil if it is off
	instance  *instance
	inputs    []ingest.Input
	web       *webui.Server
	loop      *loop

	heartbeatAt time.Duration
}

// Open recovers the data folder and binds the ports. It connects to nothing, so it works with the uplink down.
func Open(c *config.Config, o Options) (*Gateway, error) {
	g := &Gateway{config: c, options: o, started: time.Now()}
	err := rules.CheckFormat(c.Data) // before the state is opened, which writes
	if err != nil {
		return nil, err
	}
	if g.state, err = c.OpenState(o.Log); err != nil {
		return nil, err
	}
	if err := g.open(); err != nil {
		return nil, errors.Join(err, g.release())
	}
	return g, nil
}

func (g *Gateway) open() (err error) {
	c, log := g.config, g.options.Log
	snapshot, err := g.openRules()
	if err != nil {
		return err
	}
	if err := g.openInputs(); err != nil {
		return err
	}
	if c.Central != nil {
		if g.syncer, err = central.New(*c.Central, c.Gateway, g.rules, log); err != nil {
			return err
		}
	}
	g.history = history.Open(c.Data, history.Options{Log: log})
	g.web, err = webui.New(c.Web, webui.Deps{
		Gateway: g, Rules: g.rules, History: g.history, Data: c.Data, Log: log,
		Password: os.Getenv(webui.PasswordVariable),
		Backup:   func(_ context.Context, w io.Writer) error { return backup.Write(w, g.state, g.rules) },
	})
	if err != nil {
		return err
	}
	if g.forwarder, err = forward.New(c.Outputs, g.state, forward.Options{Gateway: c.Gateway, Stdout: g.options.Stdout, Log: log}); err != nil {
		return err
	}
	g.loop, err = newLoop(loopParts{
		engine:  engine.Options{Gateway: c.Gateway, Nonce: rand.Uint64(), Limits: c.Limits.Engine()},
		decoder: c.Decoder(), store: g.state, inputs: g.inputs, outlets: g.forwarder, history: g.history,
		interval: c.CommitInterval, clock: g.clock, chores: g.chores, log: log,
	}, snapshot.Set)
	if err == nil {
		g.loop.apply(snapshot)
	}
	return err
}

func (g *Gateway) openRules() (snapshot *rules.Snapshot, err error) {
	if g.rules, err = g.config.OpenRules(g.options.Log); err != nil {
		return nil, err
	}
	if g.options.Seed != nil && g.rules.Fresh() {
		file, err := rule.ParseFile("built-in rules", g.options.Seed)
		if err == nil {
			_, err = g.rules.Apply(file, "weir")
		}
		if err != nil {
			return nil, err
		}
	}
	return g.rules.Snapshot()
}

func (g *Gateway) openInputs() (err error) {
	c := g.config
	g.instance = openInstance(c.Data)
	o := ingest.Options{Gateway: c.Gateway, Instance: g.instance.String(), MaxPayload: int(c.Limits.Payload), Log: g.options.Log}
	o.Patience = func() time.Duration { return time.Duration(g.loop.patience.Load()) }
	o.Own = func(topic, payload []byte) bool {
		return g.loop.emitter.signed(payload) && g.forwarder.Owns(string(topic))
	}
	for _, configured := range c.Inputs {
		var in ingest.Input
		if configured.MQTT != nil {
			in, err = mqtt.New(*configured.MQTT, o)
		} else {
			in, err = kafka.New(*configured.Kafka, o)
		}
		if err != nil {
			return err
		}
		g.inputs = append(g.inputs, in)
	}
	if c.Broker != nil {
		if g.broker, err = broker.New(*c.Broker, o); err != nil {
			return err
		}
		g.inputs = append(g.inputs, g.broker)
	}
	return nil
}

// release undoes an Open that failed.
func (g *Gateway) release() (err error) {
	if g.web != nil {
		g.web.Close()
	}
	if g.broker != nil {
		err = g.broker.Close()
	}
	return errors.Join(err, g.state.Close())
}

// Web is the server of the page.
func (g *Gateway) Web() *webui.Server { return g.web }

// BrokerAddr is where the built-in broker listens, or "" if it is off.
func (g *Gateway) BrokerAddr() string {
	if g.broker == nil {
		return ""
	}
	return g.broker.Addr()
}

// Run runs the gateway until ctx ends, and then stops it cleanly.
func (g *Gateway) Run(ctx context.Context) error {
	outputs, inputs, core, services := newCrew(ctx), newCrew(ctx), newCrew(ctx), newCrew(ctx)
	outputs.start(g.forwarder.Run)
	outputs.start(g.history.Run)
	for _, in := range g.inputs {
		inputs.start(func(ctx context.Context) { in.Run(ctx, g.loop.rouse) })
	}
	core.start(g.loop.run)
	services.start(g.followRules)
	if g.syncer != nil {
		services.start(g.syncer.Run)
	}
	g.awaitInputs(ctx)
	services.start(g.web.Run)
	notify("READY=1")

	<-ctx.Done()
	notify("STOPPING=1")
	services.stop()
	core.stop()    // the last commit
	inputs.stop()  // its acknowledgements
	outputs.stop() // its alerts
	if err := g.history.Close(); err != nil {
		g.options.Log.Warn("the page's history was not saved", "error", err)
	}
	return g.state.Close()
}

func (g *Gateway) followRules(ctx context.Context) {
	g.rules.Watch(ctx, func(snapshot *rules.Snapshot) {
		select {
		case g.loop.edits <- snapshot:
		case <-ctx.Done():
		}
	})
}

// awaitInputs gives each input a moment to connect or to fail, so that whoever waits
// for weir to be ready can publish at once without being missed.
func (g *Gateway) awaitInputs(ctx context.Context) {
	const patience = 2 * time.Second
	undecided := func(in ingest.Input) bool {
		status := in.Status()
		return !status.Up && len(status.Problems) == 0
	}
	for began := time.Now(); slices.ContainsFunc(g.inputs, undecided) && ctx.Err() == nil && time.Since(began) < patience; {
		time.Sleep(5 * time.Millisecond)
	}
	_ = g.loop.do(ctx, func() { g.loop.turn() }) // stores where they begin; it fails only if weir is stopping
}

func (g *Gateway) clock() moment {
	now := time.Now()
	return moment{wall: now, uptime: now.Sub(g.started)}
}

// chores runs on the loop about once a second, so the watchdog hears nothing from a loop that is stuck.
func (g *Gateway) chores() {
	notify("WATCHDOG=1")
	g.instance.keep()
	for _, detail := range g.state.Losses() {
		g.loop.reportLoss(dataLost, "state", detail)
	}
	for _, detail := range g.rules.Losses() {
		g.loop.reportLoss(dataLost, "rules", detail)
	}
	g.beat()
}

// A crew is goroutines that are stopped together, and not before their turn.
type crew struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func newCrew(parent context.Context) *crew {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	return &crew{ctx: ctx, cancel: cancel}
}

func (c *crew) start(run func(context.Context)) { c.running.Go(func() { run(c.ctx) }) }

func (c *crew) stop() {
	c.cancel()
	c.running.Wait()
}
