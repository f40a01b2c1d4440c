package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"weir/ingest/connect"
)

// Check logs in, and reports the first topic that could not be read as configured.
func (c Config) Check(ctx context.Context) error {
	client, err := c.newClient()
	if err != nil {
		return err
	}
	defer client.Close()
	for _, name := range c.Topics {
		found, err := connect.FindTopic(ctx, client, name, false)
		if found == nil {
			return err
		}
		if err = c.usable(&found.MetadataResponseTopic); err == nil {
			err = found.Probe(ctx, kmsg.ACLOperationRead)
		}
		if err != nil {
			return &connect.TopicError{Topic: name, Err: err}
		}
	}
	return nil
}
