// Package mqtt is the input that subscribes to someone else's MQTT broker. It owns the persistent session:
// connecting, reconnecting, subscriptions, and noticing when the broker has lost them.
package mqtt

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"weir/engine"
	"weir/engine/wire"
	"weir/ingest"
	"weir/ingest/connect"
	"weir/ingest/internal/inbox"
)

const kind = "mqtt"

// The session record exists once the broker has held a session for us.
// Its value is the count and texts of the filters subscribed to.
const sessionKey = "s"

// Input is an ingest.Input.
type Input struct {
	config   Config
	clientID string
	filters  []filter // what the user asked for
	wanted   []string // the subscriptions that bring it
	log      *slog.Logger
	inbox    *inbox.Inbox

	// While commits fail nothing is acknowledged, so the broker's window stays full. QoS 0 gets past it.
	degraded atomic.Bool
	changed  chan struct{} // degraded has changed

	// These belong to Run.
	wake       func()
	subscribed []string // nil if there has been no session

	// These belong to the loop.
	unsaved   []byte // the session record
	unsavedAt time.Time

	mu     sync.Mutex
	status ingest.Status
}

// New checks the configuration and the files that it names. It does not connect.
func New(c Config, o ingest.Options) (*Input, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	if _, err := c.TLS.Client(); err != nil {
		return nil, err
	}
	if _, err := c.Password.OrFile(c.PasswordFile); err != nil {
		return nil, err
	}
	filters, err := parseFilters(c.Topics)
	if err != nil {
		return nil, err
	}
	wanted, err := subscriptions(filters)
	if err != nil {
		return nil, err
	}
	o = o.WithDefaults()
	in := &Input{
		config: c, clientID: connect.ClientID(o.Gateway, o.Instance, "input", c.InputName()),
		filters: filters, wanted: wanted, log: o.Log, inbox: inbox.New(o), changed: make(chan struct{}, 1),
		status: ingest.Status{Name: c.InputName(), Kind: kind, Address: c.Address()},
	}
	for _, f := range filters {
		in.status.Topics = append(in.status.Topics, f.Text)
	}
	return in, nil
}

// Name implements ingest.Input.
func (in *Input) Name() string { return in.config.InputName() }

// Restore implements ingest.Input.
func (in *Input) Restore(key, value []byte) error {
	if string(key) != sessionKey {
		return in.inbox.Restore(key, value)
	}
	r := wire.NewReader(value)
	for range r.Count() {
		in.subscribed = append(in.subscribed, r.Text())
	}
	return r.Done()
}

// remember has the loop store what the session now subscribes to.
func (in *Input) remember(filters []string) {
	in.subscribed = filters
	record := wire.AppendUint(nil, uint64(len(filters)))
	for _, f := range filters {
		record = wire.AppendBytes(record, f)
	}
	in.inbox.Do(func(ingest.Sink) { in.unsaved, in.unsavedAt = record, time.Now() })
}

// Drain implements ingest.Input.
func (in *Input) Drain(sink ingest.Sink) bool { return in.inbox.Drain(sink) }

// Deadline implements ingest.Input.
func (in *Input) Deadline() (time.Time, bool) {
	if in.unsaved != nil {
		return in.unsavedAt, true
	}
	return in.inbox.Deadline()
}

// Save implements ingest.Input.
func (in *Input) Save(w engine.Writer) {
	if in.unsaved != nil {
		w.Put([]byte(sessionKey), in.unsaved)
		in.unsaved = nil
	}
	in.inbox.Save(w)
}

// Committed implements ingest.Input.
func (in *Input) Committed(durable bool) {
	in.inbox.Committed(durable)
	if in.degraded.Swap(!durable) == durable {
		select {
		case in.changed <- struct{}{}:
		default:
		}
	}
}

// Status implements ingest.Input.
func (in *Input) Status() ingest.Status {
	in.mu.Lock()
	status := in.status
	in.mu.Unlock()
	backlog, full := in.inbox.Backlog()
	status.Backlog, status.CaughtUp = backlog, status.CaughtUp && !full
	return status
}

func (in *Input) update(change func(*ingest.Status)) {
	in.mu.Lock()
	was := in.status
	change(&in.status)
	now := in.status
	in.mu.Unlock()
	ingest.LogChange(in.log, was, now)
	in.wake()
}
