package servertest

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Proxy is a TCP link that a test can break.
type Proxy struct {
	// Addr is the host:port to connect to in place of the target.
	Addr string

	target   string
	cut      atomic.Bool
	dropUp   atomic.Bool
	dropDown atomic.Bool
	delay    atomic.Int64
	workers  sync.WaitGroup

	mu      sync.Mutex
	links   context.Context // ends the connections made since the last break
	endLink context.CancelFunc
}

// StartProxy forwards connections to target, a loopback host:port.
func StartProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	listener := listen(t)
	p := &Proxy{Addr: listener.Addr().String(), target: target}
	p.links, p.endLink = context.WithCancel(context.Background())
	p.workers.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			p.workers.Go(func() { p.serve(conn) })
		}
	})
	t.Cleanup(func() {
		Must(t, listener.Close())
		p.Cut()
		p.workers.Wait()
	})
	return p
}

// Cut closes every connection, and each new one, until Mend.
func (p *Proxy) Cut() {
	p.cut.Store(true)
	p.closeLinks()
}

// Hang keeps connections open but loses all that is sent either way, as a half-open link does, until Mend.
func (p *Proxy) Hang() {
	p.dropUp.Store(true)
	p.dropDown.Store(true)
}

// Mute loses what clients send, such as acknowledgements, until Mend. They still hear the server.
func (p *Proxy) Mute() { p.dropUp.Store(true) }

// Deafen loses what the server sends, until Mend. It still hears its clients.
func (p *Proxy) Deafen() { p.dropDown.Store(true) }

// Slow holds each chunk of bytes back for delay, until Mend.
func (p *Proxy) Slow(delay time.Duration) { p.delay.Store(int64(delay)) }

// Mend makes the link sound again. Connections that may have lost bytes are closed.
func (p *Proxy) Mend() {
	if p.dropUp.Load() || p.dropDown.Load() {
		p.Cut()
	}
	p.dropUp.Store(false)
	p.dropDown.Store(false)
	p.delay.Store(0)
	p.cut.Store(false)
}

func (p *Proxy) closeLinks() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.endLink()
	p.links, p.endLink = context.WithCancel(context.Background())
}

func (p *Proxy) serve(client net.Conn) {
	defer client.Close()
	p.mu.Lock()
	links := p.links
	p.mu.Unlock()
	if p.cut.Load() {
		return
	}
	server, err := new(net.Dialer).DialContext(links, "tcp", p.target)
	if err != nil {
		return
	}
	defer server.Close()
	link, end := context.WithCancel(links)
	defer end()
	p.workers.Go(func() { defer end(); p.pass(link, server, client, &p.dropUp) })
	p.workers.Go(func() { defer end(); p.pass(link, client, server, &p.dropDown) })
	<-link.Done()
}

func (p *Proxy) pass(link context.Context, to, from net.Conn, drop *atomic.Bool) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		time.Sleep(time.Duration(p.delay.Load()))
		if drop.Load() || link.Err() != nil {
			continue
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
