package connect

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
)

const (
	defaultKeepAlive = 10 * time.Second
	farewellMillis   = 500 // how long Close waits for DISCONNECT to be written
	mqtt311          = 4
	// A client that subscribes to nothing gets only short replies, and an input takes its messages off the wire itself.
	maxControlPacket = 1 << 20
)

// MQTT says how to reach an MQTT broker.
type MQTT struct {
	// URL is like tcp://host:1883, tls://host:8883, ws://host/mqtt or wss://host/mqtt.
	URL string `yaml:"url"`
	// ClientID replaces the id that weir derives for itself.
	ClientID     string `yaml:"client_id"`
	Username     string `yaml:"username"`
	Password     Secret `yaml:"password"`
	PasswordFile string `yaml:"password_file"`
	// KeepAlive is how often an idle link is probed; zero means 10 s.
	KeepAlive time.Duration `yaml:"keep_alive"`
	// TLS makes the connection secure, whatever the URL's scheme.
	TLS *TLS `yaml:"tls"`
}

// Validate reports an unusable URL or contradictory settings.
func (m MQTT) Validate() error {
	_, err := m.endpoint()
	if m.KeepAlive != 0 && (m.KeepAlive < time.Second || m.KeepAlive > time.Hour) {
		err = errors.Join(err, errors.New("keep_alive must be between 1s and 1h"))
	}
	return errors.Join(err, CheckPassword(m.Username, m.Password, m.PasswordFile))
}

// Address is the broker's host and port, fit for logs and names.
func (m MQTT) Address() string {
	u, err := m.endpoint()
	if err != nil {
		return ""
	}
	return u.Host
}

// endpoint returns the URL with its port filled in and one of the schemes tcp, tls, ws and wss.
func (m MQTT) endpoint() (*url.URL, error) {
	text := strings.TrimSpace(m.URL)
	if !strings.Contains(text, "://") {
		text = "tcp://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" {
		// The URL may hold a password, so it is not quoted.
		return nil, errors.New(`url must name a broker, like "tcp://192.0.2.1:1883"`)
	}
	plain, secure := "tcp", "tls"
	encrypted := m.TLS != nil
	switch u.Scheme {
	case "tcp", "mqtt":
	case "tls", "ssl", "mqtts", "tcps":
		encrypted = true
	case "ws", "wss":
		plain, secure = "ws", "wss"
		encrypted = encrypted || u.Scheme == "wss"
	default:
		return nil, fmt.Errorf("url: unknown scheme %q; use tcp, tls, ws or wss", u.Scheme)
	}
	u.Scheme = plain
	if encrypted {
		u.Scheme = secure
	}
	port := cmp.Or(u.Port(), map[string]string{"tcp": "1883", "tls": "8883", "ws": "80", "wss": "443"}[u.Scheme])
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, errors.New("url: the port must be at most 65535")
	}
	u.Host = net.JoinHostPort(u.Hostname(), port)
	return u, nil
}

// ClientID derives an id from parts such as the gateway's name, its instance and the connection's role.
// Its 23 letters and digits are what every broker must accept.
func ClientID(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("weir%x", sum)[:23]
}

// Session is what one user of a broker asks of its connection.
type Session struct {
	// ClientID is used unless the configuration names one.
	ClientID string
	// Persistent asks the broker to keep subscriptions and queue messages while the client is away.
	Persistent bool
	// Wrap, if set, stands between paho and the network.
	Wrap func(net.Conn) net.Conn
}

// MQTTClient is a paho client for the life of one connection. It never reconnects: dial another.
type MQTTClient struct {
	paho.Client
	// SessionPresent says that the broker resumed an earlier session.
	SessionPresent bool

	conn net.Conn
	life context.Context // the connection's own lifetime, with the cause of its end
	end  context.CancelCauseFunc
}

// Dial connects and logs in. Password and certificate files are read on each call, so renewals take effect.
func (m MQTT) Dial(ctx context.Context, s Session) (*MQTTClient, error) {
	u, err := m.endpoint()
	if err != nil {
		return nil, err
	}
	password, err := m.Password.OrFile(m.PasswordFile)
	if err != nil {
		return nil, err
	}
	conn, err := m.open(ctx, *u)
	if err != nil {
		return nil, err
	}
	if s.Wrap != nil {
		conn = s.Wrap(conn)
	} else {
		conn = newPublisherConn(conn)
	}
	c := &MQTTClient{conn: conn}
	c.life, c.end = context.WithCancelCause(context.WithoutCancel(ctx))
	keepAlive := cmp.Or(m.KeepAlive, defaultKeepAlive)
	options := paho.NewClientOptions().
		SetClientID(cmp.Or(m.ClientID, s.ClientID)).SetCleanSession(!s.Persistent).
		SetUsername(m.Username).SetPassword(string(password)).
		SetProtocolVersion(mqtt311).SetAutoReconnect(false).SetMaxIncomingPacketSize(maxControlPacket).
		SetConnectTimeout(dialTimeout).SetKeepAlive(keepAlive).SetPingTimeout(keepAlive).
		SetLogger(slog.New(slog.DiscardHandler)).
		SetCustomOpenConnectionFn(func(*url.URL, paho.ClientOptions) (net.Conn, error) { return conn, nil }).
		SetConnectionLostHandler(func(_ paho.Client, err error) { c.end(err) })
	options.Servers = []*url.URL{u}
	c.Client = paho.NewClient(options)

	token := c.Connect()
	if err := c.Await(ctx, token); err != nil {
		_ = conn.Close() // ends the attempt if it is still waiting
		token.Wait()
		c.Close()
		return nil, err
	}
	if connected, ok := token.(*paho.ConnectToken); ok {
		c.SessionPresent = connected.SessionPresent()
	}
	return c, nil
}

func (m MQTT) open(ctx context.Context, u url.URL) (net.Conn, error) {
	switch u.Scheme {
	case "tcp":
		return Dial(ctx, u.Host, nil)
	case "tls":
		return Dial(ctx, u.Host, cmp.Or(m.TLS, new(TLS)))
	}
	return dialWebSocket(ctx, u, m.TLS)
}

// Done is closed when the connection has ended.
func (c *MQTTClient) Done() <-chan struct{} { return c.life.Done() }

// Err says why the connection ended, or is nil while it lasts.
func (c *MQTTClient) Err() error { return context.Cause(c.life) }

// Await waits for the broker's answer. Paho leaves some tokens pending for ever when a connection ends; this does not.
func (c *MQTTClient) Await(ctx context.Context, token paho.Token) error {
	select {
	case <-token.Done():
		return token.Error()
	case <-c.Done():
		return c.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close says goodbye if the link allows, and ends the connection.
func (c *MQTTClient) Close() {
	c.Disconnect(farewellMillis)
	_ = c.conn.Close() // usually closed already
	c.end(net.ErrClosed)
}
