package engine

import "weir/engine/expr"

// Reading is one decoded message, or one element of it, as one rule sees it.
// The engine copies what it keeps, so the caller may reuse all of it.
type Reading struct {
	// Values holds the fields that the rule names, in the order of Program.Fields.
	Values []expr.Value
	// Time is the reading's time in Unix nanoseconds: its own, or failing that its arrival.
	Time int64
	// Arrival is when the message reached Kafka, the capture or the gateway.
	Arrival int64
	// Stamped says that Time was read off the gateway's clock, and so follows that clock's steps.
	Stamped bool
	// Input is the number that Engine.Input gave to the reading's source.
	Input uint8

	Topic string
	// Payload is the message as it came, or the element for a rule with each.
	Payload []byte
}

// Writer takes the changes that make up one commit. It copies what it keeps.
type Writer interface {
	Put(key, value []byte)
	Delete(key []byte)
	// DeletePrefix removes every record whose key begins with prefix.
	DeletePrefix(prefix []byte)
}
