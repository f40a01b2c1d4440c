package mqtt

import (
	"context"
	"crypto/rand"
	"net"
	"slices"

	"weir/ingest"
	"weir/ingest/connect"
	"weir/ingest/internal/inbox"
)

// Check logs in and subscribes. It uses a session of its own, so a running gateway is not disturbed.
func (c Config) Check(ctx context.Context) error {
	// Sharing is left out, or the check would take messages that are meant for a gateway.
	var filters []string
	in, err := New(c, ingest.Options{})
	if err != nil {
		return err
	}
	for _, wanted := range in.wanted {
		filters = append(filters, sharing.ReplaceAllString(wanted, ""))
	}

	// There is no loop, so whatever arrives is thrown away.
	in.inbox.Start(ctx, in.inbox.Discard)
	c.ClientID = ""
	client, err := c.Dial(ctx, connect.Session{ClientID: connect.ClientID(rand.Text()), Wrap: func(conn net.Conn) net.Conn {
		link := in.inbox.Open(conn, inbox.LinkOptions{Buffer: readBuffer, Screen: in.screen})
		link.Admit("", false, 0)
		return link
	}})
	if err != nil {
		return err
	}
	defer client.Close()
	grants := map[string]byte{}
	if err := subscribe(ctx, client, filters, 0, grants); err != nil {
		return err
	}
	if denied := slices.DeleteFunc(filters, func(f string) bool { return grants[f] != refused }); len(denied) > 0 {
		return refusal(denied)
	}
	return nil
}
