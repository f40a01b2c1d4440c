package gateway

import (
	"bytes"

	"weir/engine"
	"weir/engine/alarm"
	"weir/engine/expr"
	"weir/engine/report"
	"weir/engine/rule"
	"weir/ingest"
	"weir/store/state"
)

// outlets is what the loop needs to know about the outputs.
type outlets interface {
	Wants(state.Kind) bool
	Owns(topic string) bool
}

// recorder keeps the recent results and alerts, for the page.
type recorder interface {
	Record(*engine.Result)
	Alert(body []byte)
}

// emitter is the engine's sink. It puts what the engine produces into the open commit.
type emitter struct {
	loop    *loop
	gateway string
	outlets outlets
	history recorder
	// signature is in everything that this gateway sends.
	signature []byte

	sent   map[alarm.Status]int64
	record state.Record
}

func newEmitter(l *loop, gateway string, o outlets, history recorder) emitter {
	return emitter{
		loop: l, gateway: gateway, outlets: o, history: history, sent: map[alarm.Status]int64{},
		signature: expr.AppendJSONString([]byte(`"gateway":`), gateway),
	}
}

// Alert implements engine.Sink.
func (e *emitter) Alert(a *alarm.Alert) {
	e.send(state.Alert, a)
	e.history.Alert(e.record.Body)
	e.sent[a.Status]++
	e.loop.pace.alerting = true
}

// Result implements engine.Sink.
func (e *emitter) Result(r *engine.Result) {
	e.history.Record(r)
	if r.Program.Kind == rule.Window && e.outlets.Wants(state.Result) {
		e.send(state.Result, e.loop.engine.ResultAlert(r))
	}
}

// Aside implements engine.Sink.
func (e *emitter) Aside(a *report.Aside) {
	e.loop.asides.Add(a, e.loop.now.wall)
	if a.GoesToLateOutput() && e.outlets.Wants(state.Late) {
		e.record = state.Record{Kind: state.Late, Rule: a.Rule, Key: a.Key, Body: engine.AppendLate(e.record.Body[:0], e.gateway, a)}
		e.loop.store.Send(&e.record)
	}
}

func (e *emitter) send(kind state.Kind, a *alarm.Alert) {
	e.record = state.Record{Kind: kind, Rule: a.Program.ID, Severity: a.Program.Severity, Key: a.Key, Body: a.AppendJSON(e.record.Body[:0])}
	e.loop.store.Send(&e.record)
}

// isOwn reports whether m is something that this gateway sent. Other gateways' alerts on
// the same topic are readings like any other.
func (e *emitter) isOwn(m *ingest.Message) bool {
	return e.signed(m.Payload) && e.outlets.Owns(m.Topic)
}

// signed reports whether a payload bears this gateway's name as its own messages do.
func (e *emitter) signed(payload []byte) bool {
	const head = 512 // the signature is among the first members
	if !bytes.HasPrefix(payload, []byte(`{"id":"`)) && !bytes.HasPrefix(payload, []byte(`{"gateway":`)) {
		return false
	}
	return bytes.Contains(payload[:min(len(payload), head)], e.signature)
}
