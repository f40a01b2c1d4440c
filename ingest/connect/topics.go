package connect

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var kafkaTopic = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)

// CheckKafkaTopic reports a name that Kafka does not allow for a topic.
func CheckKafkaTopic(name string) error {
	if !kafkaTopic.MatchString(name) {
		return fmt.Errorf("%q is not a Kafka topic; use up to 249 letters, digits, dots, hyphens and underscores, and no wildcards", name)
	}
	return nil
}

// TopicError is a failure that concerns one Kafka topic, which Explain then names.
type TopicError struct {
	Topic string
	Err   error
}

func (e *TopicError) Error() string { return "topic " + e.Topic + ": " + e.Err.Error() }

func (e *TopicError) Unwrap() error { return e.Err }

// leaderError is a failure to reach a broker at the address that its cluster gives for it.
type leaderError struct {
	address string
	err     error
}

func (e *leaderError) Error() string { return "broker " + e.address + ": " + e.err.Error() }

func (e *leaderError) Unwrap() error { return e.err }

// Topic is a Kafka topic as its cluster describes it.
type Topic struct {
	kmsg.MetadataResponseTopic
	client  *kgo.Client
	brokers []kmsg.MetadataResponseBroker
}

// FindTopic asks the cluster for a topic. With create, a cluster that creates topics on first use does so.
func FindTopic(ctx context.Context, client *kgo.Client, name string, create bool) (*Topic, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	request.AllowAutoTopicCreation, request.IncludeTopicAuthorizedOperations = create, true
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	if len(response.Topics) != 1 {
		return nil, kerr.UnknownTopicOrPartition
	}
	return &Topic{response.Topics[0], client, response.Brokers}, kerr.ErrorForCode(response.Topics[0].ErrorCode)
}

// Probe reports why the topic could not be read or written now. That it can be found does not show it:
// describing a topic takes another permission, and its leaders are at addresses of the cluster's choosing.
func (t *Topic) Probe(ctx context.Context, use kmsg.ACLOperation) error {
	allows := func(operation kmsg.ACLOperation) bool { return t.AuthorizedOperations&(1<<operation) != 0 }
	// A broker that does not tell permissions claims not even the one that it has just honoured.
	if allows(kmsg.ACLOperationDescribe) && !allows(use) {
		return kerr.TopicAuthorizationFailed
	}
	if slices.ContainsFunc(t.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Leader < 0 }) {
		return kerr.LeaderNotAvailable
	}
	for _, broker := range t.brokers {
		if !slices.ContainsFunc(t.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Leader == broker.NodeID }) {
			continue
		}
		_, err := kmsg.NewPtrApiVersionsRequest().RequestWith(ctx, t.client.Broker(int(broker.NodeID)))
		if errors.Is(err, context.Canceled) {
			return err
		} else if err != nil {
			return &leaderError{net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port))), err}
		}
	}
	return nil
}
