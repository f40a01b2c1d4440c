package connect

import (
	"context"
	"crypto/tls"
	"net"
	"net/url"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
)

const dialTimeout = 10 * time.Second

// Dial opens a TCP connection to a host and port, with TLS unless secure is nil.
func Dial(ctx context.Context, address string, secure *TLS) (net.Conn, error) {
	config, err := secure.Client()
	if err != nil {
		return nil, err
	}
	dialer := &net.Dialer{Timeout: dialTimeout}
	if config == nil {
		return dialer.DialContext(ctx, "tcp", address)
	}
	return (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext(ctx, "tcp", address)
}

// dialWebSocket returns when ctx ends. Paho's attempt cannot be cancelled, and is then left to time out.
func dialWebSocket(ctx context.Context, u url.URL, secure *TLS) (net.Conn, error) {
	config, err := secure.Client()
	if err != nil {
		return nil, err
	}
	u.User = nil // the WebSocket dialler refuses them; they travel in CONNECT
	opened, failed := make(chan net.Conn), make(chan error, 1)
	go func() {
		conn, err := paho.NewWebsocket(u.String(), config, dialTimeout, nil, nil)
		if err != nil {
			failed <- err
			return
		}
		select {
		case opened <- conn:
		case <-ctx.Done():
			_ = conn.Close() // nothing was sent on it
		}
	}()
	select {
	case conn := <-opened:
		return conn, nil
	case err := <-failed:
		return nil, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
