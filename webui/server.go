package webui

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"weir/engine"
	"weir/ingest/payload"
	"weir/ingest/retry"
	"weir/store/history"
	"weir/store/rules"
)

const (
	headerTimeout   = 10 * time.Second
	requestTimeout  = time.Minute
	idleTimeout     = 2 * time.Minute
	shutdownTimeout = time.Second
	maxHeaderBytes  = 32 << 10
)

// Gateway is the running gateway, as the API needs it. Its methods may be called from any goroutine.
type Gateway interface {
	// Do runs f on the loop, and commits before returning if f changed anything.
	Do(ctx context.Context, f func(*engine.Engine)) error
	Status(ctx context.Context) (Status, error)
	Seen(ctx context.Context) (payload.Seen, error)
	// WriteMetrics writes Prometheus text.
	WriteMetrics(ctx context.Context, w io.Writer) error
}

// Deps is what a Server serves.
type Deps struct {
	Gateway Gateway
	Rules   *rules.Store
	History *history.Store
	// Data is the data folder, where the socket goes. The caller holds its lock.
	Data string
	// Password, the value of PasswordVariable, replaces the stored password unless it is empty.
	Password string
	// Backup, if set, answers Client.Backup. It is served on the socket alone.
	Backup func(ctx context.Context, w io.Writer) error
	Log    *slog.Logger
}

// Server serves the API and the page to the network, and the API to this machine's commands.
type Server struct {
	deps          Deps
	network       net.Listener
	socket        net.Listener // nil if it could not be made
	scheme        string
	guard         *guard
	sessions      sessions
	cookieSuffix  string
	firstPassword string
}

// New binds the page's address and the socket, and makes a password if there is none.
func New(c Config, d Deps) (*Server, error) {
	d.Log = cmp.Or(d.Log, slog.New(slog.DiscardHandler))
	s := &Server{deps: d, sessions: sessions{byToken: map[string]*session{}}, cookieSuffix: rand.Text()[:8]}
	if err := s.listen(c); err != nil {
		return nil, fmt.Errorf("web: %w", err)
	}
	var err error
	if s.socket, err = listenOnSocket(d.Data); err != nil {
		d.Log.Warn("weir status and weir alarms cannot reach this gateway; the page still can", "error", err)
	}
	s.guard = newGuard(d.Rules, d.Password)
	if hash, err := s.guard.hash(); err == nil && hash == "" && d.Password == "" {
		s.makeFirstPassword()
	}
	return s, nil
}

func (s *Server) listen(c Config) error {
	secure, err := c.TLS.Server()
	if err != nil {
		return err
	}
	if s.network, err = net.Listen("tcp", c.address()); err != nil {
		return fmt.Errorf("%w; stop what is using that address, or set web.listen to another", err)
	}
	s.scheme = "http"
	if secure != nil {
		s.network, s.scheme = tls.NewListener(s.network, secure), "https"
	}
	return nil
}

func (s *Server) makeFirstPassword() {
	var err error
	if s.firstPassword, err = ResetPassword(s.deps.Rules); err != nil {
		s.deps.Log.Warn("the page's password will last only until weir stops", "error", err)
		s.guard = newGuard(s.deps.Rules, s.firstPassword)
	}
}

// FirstPassword is the password that New made, for the caller to show once; "" if it made none.
func (s *Server) FirstPassword() string { return s.firstPassword }

// Addr is the host and port that the page is on.
func (s *Server) Addr() string { return s.network.Addr().String() }

// URL is where to point a browser.
func (s *Server) URL() string { return s.scheme + "://" + s.Addr() }

// Run serves until ctx ends, and then gives the requests in progress a moment to finish.
func (s *Server) Run(ctx context.Context) {
	var servers sync.WaitGroup
	servers.Go(func() { s.serve(ctx, s.network, s.networkHandler()) })
	servers.Go(func() {
		if socket := s.awaitSocket(ctx); socket != nil {
			s.serve(ctx, socket, s.socketHandler())
		}
	})
	servers.Wait()
}

// awaitSocket keeps trying to make a socket that the disk had no room for. It returns nil if ctx ends first.
func (s *Server) awaitSocket(ctx context.Context) net.Listener {
	socket := s.socket
	for pause := (retry.Backoff{Min: time.Second, Max: 5 * time.Second}); socket == nil && pause.Wait(ctx); {
		socket, _ = listenOnSocket(s.deps.Data) // New has logged why it fails
	}
	return socket
}

// Close releases the address and the socket of a server that will not be run. After Run it does nothing.
func (s *Server) Close() {
	s.network.Close()
	if s.socket != nil {
		s.socket.Close()
	}
}

func (s *Server) serve(ctx context.Context, listener net.Listener, h http.Handler) {
	server := &http.Server{
		Handler:           h,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		WriteTimeout:      requestTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		// Anyone on the network can cause these lines, so they must not wear the flash.
		ErrorLog: slog.NewLogLogger(s.deps.Log.Handler(), slog.LevelDebug),
	}
	var serving sync.WaitGroup
	defer serving.Wait()
	serving.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.deps.Log.Error("the page has stopped; alarming goes on", "error", err)
		}
	})
	<-ctx.Done()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if server.Shutdown(grace) != nil {
		server.Close()
	}
}
