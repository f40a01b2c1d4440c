package forward

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"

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
		err := s.check(ctx)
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
	secure, err := w.config.TLS.Client()
	if err != nil {
		return err
	}
	dialer := &net.Dialer{Timeout: checkTimeout}
	dial, port := dialer.DialContext, "80"
	if w.url.Scheme == "https" {
		dial, port = (&tls.Dialer{NetDialer: dialer, Config: secure}).DialContext, "443"
	}
	conn, err := dial(ctx, "tcp", net.JoinHostPort(w.url.Hostname(), cmp.Or(w.url.Port(), port)))
	if err != nil {
		return err
	}
	return conn.Close()
}
