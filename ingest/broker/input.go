// Package broker is the built-in MQTT broker, as an input. It is the only package that knows mochi-mqtt, which
// keeps sessions and subscriptions. Publishes bypass it, so that they are acknowledged only after their commit,
// and are handed to it just for other subscribers and for retaining.
package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	mochi "github.com/mochi-mqtt/server/v2"

	"weir/engine"
	"weir/engine/report"
	"weir/ingest"
	"weir/ingest/internal/inbox"
	"weir/ingest/retry"
)

const (
	name = "broker"

	maxConnections = 10_000
	// maxControlPacket bounds what is not a PUBLISH, and so what a stranger can make us hold.
	maxControlPacket = 256 << 10
	sessionExpiry    = 24 * time.Hour
	sysEvery         = time.Minute
)

// Input is an ingest.Input.
type Input struct {
	listener net.Listener
	addr     string
	server   *mochi.Server
	inbox    *inbox.Inbox
	log      *slog.Logger
	own      func(topic, payload []byte) bool // may be nil
	sessions sessions
	retained retained
	typical  atomic.Int64 // a running mean of the sizes of messages for subscribers
	troubles troubles
}

// New binds the broker's port. Clients are served once Run is called, which also closes the port.
func New(c Config, o ingest.Options) (*Input, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	secure, err := c.TLS.Server()
	if err != nil {
		return nil, err
	}
	users, err := loadUsers(c.Users)
	if err != nil {
		return nil, err
	}
	o = o.WithDefaults()
	in := &Input{server: newServer(), inbox: inbox.New(o), log: o.Log, own: o.Own}
	in.sessions.input, in.sessions.byID = in, map[string]*session{}
	if err := in.server.AddHook(&hooks{input: in, users: users}, nil); err != nil {
		return nil, err
	}
	in.listener, err = net.Listen("tcp", c.address())
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("the built-in broker cannot listen, because %s is in use; "+
			"set broker.listen to another port, or read the broker that is there with an mqtt input", c.address())
	} else if err != nil {
		return nil, fmt.Errorf("the built-in broker cannot listen: %w", err)
	}
	in.addr = in.listener.Addr().String()
	if secure != nil {
		in.listener = tls.NewListener(in.listener, secure)
	}
	return in, nil
}

func newServer() *mochi.Server {
	can := mochi.NewDefaultServerCapabilities()
	can.MaximumPacketSize = maxControlPacket
	can.MaximumClientWritesPending = 2 * maxUnsent
	can.MaximumInflight = maxInflight + maxUnsent
	can.MaximumSessionExpiryInterval = uint32(sessionExpiry.Seconds())
	can.MaximumMessageExpiryInterval = 0 // retained messages stay
	can.TopicAliasMaximum = 0            // every PUBLISH carries its topic
	return mochi.New(&mochi.Options{
		Capabilities: can, SysTopicResendInterval: int64(sysEvery.Seconds()),
		ClientNetWriteBufferSize: 1,                             // no buffering, so that each write is one packet
		ClientNetReadBufferSize:  128,                           // the link has buffered already
		Logger:                   slog.New(slog.DiscardHandler), // it logs whole packets, passwords included
	})
}

// Addr is the host and port that the broker listens on.
func (in *Input) Addr() string { return in.addr }

// Close frees the port of a broker that will not be run.
func (in *Input) Close() error { return in.listener.Close() }

// Name implements ingest.Input.
func (in *Input) Name() string { return name }

// Run implements ingest.Input.
func (in *Input) Run(ctx context.Context, wake func()) {
	in.inbox.Start(ctx, wake)
	if err := in.server.Serve(); err != nil {
		in.log.Error("the built-in broker did not start", "error", err)
		return
	}
	defer in.server.Close()
	defer context.AfterFunc(ctx, func() { _ = in.Close() })()

	var clients sync.WaitGroup
	defer clients.Wait()
	places := make(chan struct{}, maxConnections)
	var backoff retry.Backoff
	for {
		conn, err := in.listener.Accept()
		if err != nil {
			if ctx.Err() == nil {
				in.trouble("broker_full", "the built-in broker cannot take connections: "+err.Error(), "raise weir's limit on open files")
			}
			if !backoff.Wait(ctx) {
				return
			}
			continue
		}
		backoff.Reset()
		select {
		case places <- struct{}{}:
			clients.Go(func() { in.serve(ctx, conn); <-places })
		default:
			_ = conn.Close()
			in.trouble("broker_full", fmt.Sprintf("the built-in broker is at its limit of %d connections", maxConnections),
				"use a separate broker, and read it with an mqtt input")
		}
	}
}

// Restore implements ingest.Input.
func (in *Input) Restore(key, value []byte) error { return in.inbox.Restore(key, value) }

// Drain implements ingest.Input.
func (in *Input) Drain(sink ingest.Sink) bool { return in.inbox.Drain(sink) }

// Deadline implements ingest.Input.
func (in *Input) Deadline() (time.Time, bool) { return in.inbox.Deadline() }

// Save implements ingest.Input.
func (in *Input) Save(w engine.Writer) { in.inbox.Save(w) }

// Committed implements ingest.Input.
func (in *Input) Committed(durable bool) { in.inbox.Committed(durable) }

// Status implements ingest.Input.
func (in *Input) Status() ingest.Status {
	backlog, full := in.inbox.Backlog()
	return ingest.Status{
		Name: name, Kind: name, Address: in.addr, Up: true, CaughtUp: !full, Backlog: backlog,
		Topics: []string{"#"}, Problems: in.troubles.current(),
	}
}

func (in *Input) trouble(code, message, remedy string) {
	if in.troubles.note(report.Problem{Code: code, Subject: name, Message: message, Remedy: remedy}) {
		in.log.Warn(message, "input", name, "remedy", remedy)
	}
}
