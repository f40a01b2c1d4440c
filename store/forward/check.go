package forward

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"weir/ingest/connect"
)

// Check connects to the output and looks for its Kafka topics. It sends nothing and creates nothing.
func (c Config) Check(ctx context.Context) error {
	d, err := c.destination(Options{})
	if err != nil {
		return err
	}
	if c.Kafka != nil {
		return c.Kafka.checkTopics(ctx)
	}
	s := d.newSender(d.Topic, "check")
	defer s.close()
	if webhook, ok := s.(*webhookSender); ok {
		return webhook.reach(ctx)
	}
	return s.check(ctx)
}

func (c KafkaConfig) checkTopics(ctx context.Context) error {
	s := &kafkaSender{config: c.Kafka}
	defer s.close()
	for _, s.topic = range c.all() {
		err := s.probe(ctx)
		if errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.TopicAuthorizationFailed) {
			return &connect.TopicError{Topic: s.topic, Err: err}
		} else if err != nil {
			return err
		}
	}
	return nil
}

// reach opens a connection and sends nothing on it.
func (w *webhookSender) reach(ctx context.Context) error {
	if err := w.check(ctx); err != nil {
		return err
	}
	if proxy, err := http.ProxyFromEnvironment(&http.Request{URL: w.url}); err != nil || proxy != nil {
		return nil // only a request would show what lies behind a proxy
	}
	if w.url.Scheme == "http" {
		conn, err := connect.Dial(ctx, net.JoinHostPort(w.url.Hostname(), cmp.Or(w.url.Port(), "80")), nil)
		if err != nil {
			return err
		}
		return conn.Close()
	}
	conn, err := connect.Dial(ctx, net.JoinHostPort(w.url.Hostname(), cmp.Or(w.url.Port(), "443")), cmp.Or(w.config.TLS, new(connect.TLS)))
	if err != nil {
		return err
	}
	defer conn.Close()
	return awaitObjection(conn)
}

// awaitObjection listens for a moment: under TLS 1.3 a server refuses a client certificate only after the handshake.
func awaitObjection(conn net.Conn) error {
	if err := conn.SetReadDeadline(time.Now().Add(time.Second)); err != nil {
		return err
	}
	_, err := conn.Read(make([]byte, 1))
	if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
