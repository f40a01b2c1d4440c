package report

// Reason says why a message or reading was set aside. The set is fixed, so it can label a metric.
type Reason string

// The reasons for setting something aside.
const (
	Late       Reason = "late"         // its windows had closed, or its pattern had moved on
	FarAhead   Reason = "far_ahead"    // a timestamp in the future that the next reading did not confirm
	NoKey      Reason = "no_key"       // a key field is missing or too long
	NoValue    Reason = "no_value"     // none of the fields in the rule's value
	NotANumber Reason = "not_a_number" // text where the rule's value needs a number; any other fields still count
	NoTime     Reason = "no_time"      // in a file, before any reading that has a time
	NoRule     Reason = "no_rule"      // no rule reads this topic
	BadPayload Reason = "bad_payload"  // not in the rule's format
	TooLarge   Reason = "too_large"    // past the limit on a payload's size or depth
	Retained   Reason = "retained"     // an old message that the broker replayed
	Redelivery Reason = "redelivery"   // already counted before a reconnect
	OwnAlert   Reason = "own_alert"    // sent by this gateway
	Evicted    Reason = "evicted"      // a key or partial match gave way to a limit
	Suppressed Reason = "suppressed"   // an alert held back by shelving or repeat
)

// Aside is one thing that was set aside. Its bytes are only valid during the call that passes it.
type Aside struct {
	Rule    string // empty if it concerns the whole message
	Key     string // empty if not known
	Reason  Reason
	Detail  string // the cause in words
	Topic   string
	Payload []byte
}

// GoesToLateOutput reports whether the reading is forwarded whole.
func (a *Aside) GoesToLateOutput() bool {
	return a.Reason == Late || a.Reason == FarAhead
}
