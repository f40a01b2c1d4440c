package mqtt

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"

	"weir/engine/report"
	"weir/ingest"
	"weir/ingest/connect"
	"weir/ingest/internal/inbox"
	"weir/ingest/retry"
)

const (
	readBuffer = 64 << 10
	maxBackoff = 3 * time.Second
	// settleAfter is the quiet that shows that the broker has no more queued for us.
	settleAfter = 250 * time.Millisecond
	// A connection that lasts for steadyAfter is not being evicted, and is past its backlog or never will be.
	// Refused subscriptions are asked for again at the same interval.
	steadyAfter = 30 * time.Second
	// evictionsToBlame is how many short connections in a row point to a second client with our id.
	evictionsToBlame = 3
	subscribeTimeout = time.Minute
	refused          = 0x80 // in place of a granted QoS
)

// session is one connection to the broker.
type session struct {
	*Input
	client    *connect.MQTTClient
	link      *inbox.Link
	grants    map[string]byte // by filter
	evictions int             // how many short connections led up to this one
}

// Run implements ingest.Input.
func (in *Input) Run(ctx context.Context, wake func()) {
	in.wake = wake
	in.inbox.Start(ctx, wake)
	backoff := retry.Backoff{Max: maxBackoff}
	for evictions := 0; ; {
		s := &session{Input: in, grants: map[string]byte{}, evictions: evictions}
		evictions = 0
		err := s.dial(ctx)
		if err == nil {
			err = s.serve(ctx)
			if connect.HungUp(err) {
				evictions = s.evictions + 1
			}
			if evictions < evictionsToBlame {
				backoff.Reset()
			}
		}
		if ctx.Err() != nil {
			return
		}
		in.update(func(status *ingest.Status) {
			status.Up, status.CaughtUp = false, false
			status.Problems = append(in.blame(evictions), connect.Problem("input_down", in.Name(), err))
		})
		if !backoff.Wait(ctx) {
			return
		}
	}
}

// blame names the likely cause when a broker keeps taking our connection and then closing it.
// MQTT 3 gives no reason.
func (in *Input) blame(evictions int) []report.Problem {
	if evictions < evictionsToBlame {
		return nil
	}
	return []report.Problem{{
		Code: "client_id_in_use", Subject: in.Name(),
		Message: fmt.Sprintf("the broker keeps closing the connection; another client is probably using the client id %q",
			cmp.Or(in.config.ClientID, in.clientID)),
		Remedy: "give each gateway and each connection its own client_id",
	}}
}

// screen keeps from the rules what is not a new reading on one of the input's topics.
func (in *Input) screen(p *inbox.Publish) error {
	if p.Retain {
		p.Excuse = &inbox.Excuse{Reason: report.Retained, Detail: "an old message that the broker replays to each new subscription"}
	} else if !in.wants(string(p.Topic)) {
		p.Excuse = &inbox.Excuse{Reason: report.NoRule, Detail: "the topic is not among this input's topics"}
	}
	return nil
}

func (s *session) dial(ctx context.Context) (err error) {
	s.client, err = s.config.Dial(ctx, connect.Session{ClientID: s.clientID, Persistent: true, Wrap: func(conn net.Conn) net.Conn {
		s.link = s.inbox.Open(conn, inbox.LinkOptions{Buffer: readBuffer, Screen: s.screen, Pulse: true})
		s.link.Admit(kind, false, 0)
		return s.link
	}})
	return err
}

// wants is false for what a widened subscription brings, or one that was queued for before it was removed.
func (in *Input) wants(topic string) bool {
	for i := range in.filters {
		if in.filters[i].Match(topic) {
			return true
		}
	}
	return false
}

// serve returns when the connection or ctx has ended.
func (s *session) serve(ctx context.Context) error {
	defer s.client.Close()
	defer s.link.Finish()
	err := s.reconcile(ctx)
	settling, steady := time.NewTicker(settleAfter), time.NewTicker(steadyAfter)
	defer settling.Stop()
	defer steady.Stop()
	for caughtUp := false; err == nil; {
		s.report(caughtUp)
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-s.client.Done():
			err = s.client.Err()
		case <-s.changed:
			err = s.subscribe(ctx, s.wanted)
		case <-settling.C:
			// With commits failing the backlog cannot be read, but live readings are arriving.
			if caughtUp = caughtUp || s.link.Settled(settleAfter) || s.degraded.Load(); caughtUp {
				settling.Stop()
			}
		case <-steady.C:
			caughtUp, s.evictions = true, 0
			err = s.subscribe(ctx, s.granted(refused))
		}
	}
	if ctx.Err() != nil {
		s.restoreQoS(ctx)
	}
	return err
}

// restoreQoS undoes the lowering for a failed disk as weir stops, perhaps to have that disk mended.
// At QoS 0 the broker would queue nothing meanwhile.
func (s *session) restoreQoS(ctx context.Context) {
	if s.config.qos() > 0 && (s.degraded.Load() || len(s.granted(0)) > 0) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = subscribe(ctx, s.client, s.wanted, s.config.qos(), s.grants) // there is no time for a second try
	}
}

// reconcile makes the session's subscriptions those of the configuration.
func (s *session) reconcile(ctx context.Context) error {
	if !s.client.SessionPresent {
		s.inbox.Forget(kind)
		if s.subscribed != nil && s.config.qos() > 0 {
			s.inbox.Do(func(sink ingest.Sink) {
				sink.Lost("the MQTT broker at " + s.config.Address() + " no longer has weir's session, so messages published while " +
					"weir was not subscribed are lost; turn on the broker's persistence and keep its sessions from expiring")
			})
		}
		s.subscribed = nil
	}
	// The answer is not awaited before subscribing, which would widen the gap when a filter is replaced.
	var removal paho.Token
	if stale := slices.DeleteFunc(slices.Clone(s.subscribed), s.isWanted); len(stale) > 0 {
		removal = s.client.Unsubscribe(stale...)
	}
	if err := s.subscribe(ctx, s.wanted); err != nil {
		return err
	}
	if removal != nil {
		if err := await(ctx, s.client, removal); err != nil {
			return err
		}
	}
	if !slices.Equal(s.subscribed, s.wanted) {
		s.remember(s.wanted)
	}
	return nil
}

func (s *session) isWanted(filter string) bool { return slices.Contains(s.wanted, filter) }

func (s *session) qos() byte {
	if s.degraded.Load() {
		return 0
	}
	return s.config.qos()
}

func (s *session) subscribe(ctx context.Context, filters []string) error {
	return subscribe(ctx, s.client, filters, s.qos(), s.grants)
}

// subscribe notes the broker's answer for each filter in grants. Paho does not count a refusal as an error.
func subscribe(ctx context.Context, client *connect.MQTTClient, filters []string, qos byte, grants map[string]byte) error {
	// One at a time, because paho strips the prefix of a shared subscription from the names in its result.
	tokens := make([]paho.Token, len(filters))
	for i, filter := range filters {
		tokens[i] = client.Subscribe(filter, qos, nil)
	}
	for i, token := range tokens {
		if err := await(ctx, client, token); err != nil {
			return err
		}
		if answer, ok := token.(*paho.SubscribeToken); ok {
			for _, grant := range answer.Result() {
				grants[filters[i]] = grant
			}
		}
	}
	return nil
}

func await(ctx context.Context, client *connect.MQTTClient, token paho.Token) error {
	ctx, cancel := context.WithTimeout(ctx, subscribeTimeout)
	defer cancel()
	err := client.Await(ctx, token)
	if err != nil && ctx.Err() == nil && !client.IsConnectionOpen() {
		// Paho fails the token first, and tells why the connection ended only afterwards.
		select {
		case <-client.Done():
			return client.Err()
		case <-time.After(time.Second):
		}
	}
	return err
}

func (s *session) granted(grant byte) []string {
	return slices.DeleteFunc(slices.Clone(s.wanted), func(f string) bool { return s.grants[f] != grant })
}

func (s *session) report(caughtUp bool) {
	problems := s.blame(s.evictions)
	add := func(code, message, remedy string) {
		problems = append(problems, report.Problem{Code: code, Subject: s.Name(), Message: message, Remedy: remedy})
	}
	denied := s.granted(refused)
	if len(denied) > 0 {
		add("subscription_refused", refusal(denied).Error(), "let this user read those topics in the broker's access list")
	}
	if lowered := s.granted(0); len(lowered) > 0 && s.config.qos() > 0 {
		if s.degraded.Load() {
			add("qos_lowered", "readings are taken at QoS 0 while they cannot be stored", "free or repair the disk; QoS 1 then resumes")
		} else {
			add("qos_lowered", "the broker grants only QoS 0 for "+strings.Join(lowered, ", ")+", so readings are lost while weir is away",
				"allow QoS 1 on the broker, or set qos: 0")
		}
	}
	s.update(func(status *ingest.Status) {
		status.Up = len(denied) < len(s.wanted)
		status.CaughtUp, status.Problems = status.Up && caughtUp, problems
	})
}

func refusal(filters []string) error {
	return fmt.Errorf("the broker refused the subscription to %s", strings.Join(filters, ", "))
}
