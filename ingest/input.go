// Package ingest defines how messages from the outside world reach the gateway's loop.
// Its subpackages are the inputs, the connections beneath them and the payload decoder.
package ingest

import (
	"context"
	"time"

	"weir/engine"
	"weir/engine/report"
)

// Message is one MQTT message, Kafka record or line of a file.
type Message struct {
	Topic   string
	Key     []byte // Kafka's record key
	Payload []byte
	// Time is when Kafka or a capture received the message, in Unix nanoseconds.
	// Zero means that it is arriving now, or comes from a plain file.
	Time int64
}

// Sink is the loop's side of Input.Drain. A message is only valid during the call.
type Sink interface {
	// Message takes a message, good or bad, for the rules.
	Message(m *Message)
	// Skip counts a message that the input itself keeps from the rules, such as a retained one.
	Skip(m *Message, reason report.Reason, detail string)
	// TimeOf is the event time that the rules would give m, for merging backlogs.
	TimeOf(m *Message) (int64, bool)
	// Lost reports upstream that readings may be gone for good, such as offsets that retention passed.
	Lost(detail string)
}

// Input is a source of messages whose position is committed with the engine's state.
// Run and Status may be called on any goroutine; the rest belong to the loop and never block.
type Input interface {
	// Name is unique in a configuration and stable across restarts. It holds no secret.
	Name() string
	// Restore hands back, before Run, each record that Save has written.
	Restore(key, value []byte) error
	// Run connects and reconnects until ctx ends, then sends the acknowledgements that
	// Committed has released. It calls wake when Drain, Deadline or Status has news.
	Run(ctx context.Context, wake func())
	// Drain passes on a bounded batch of waiting messages, and says whether more are ready.
	Drain(sink Sink) (more bool)
	// Deadline is when a sender needs the drained messages committed; false if none is waiting.
	Deadline() (time.Time, bool)
	// Save writes what changed in the position, up to the last drained message.
	// The loop keeps each input's keys apart from all others.
	Save(w engine.Writer)
	// Committed follows each Save. If durable, all that was saved so far is on disk and may be
	// acknowledged. If not, nothing may be, yet messages should keep coming where the protocol allows.
	Committed(durable bool)
	// Status is cheap enough to call on every turn of the loop.
	Status() Status
}

// Status is an input's condition now.
type Status struct {
	Name string `json:"name"`
	Kind string `json:"kind"` // mqtt, kafka or broker
	// Address is the host and port that it reads from or listens on.
	Address string `json:"address"`
	Up      bool   `json:"up"`
	// CaughtUp is false while a backlog is being read.
	CaughtUp bool `json:"caught_up"`
	// Backlog is the number of messages known to be waiting.
	Backlog int64 `json:"backlog"`
	// Topics are the MQTT filters or Kafka topics that the input takes.
	Topics   []string         `json:"topics"`
	Problems []report.Problem `json:"-"`
}
