package broker

import (
	"cmp"
	"container/list"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	mochi "github.com/mochi-mqtt/server/v2"
	"github.com/mochi-mqtt/server/v2/packets"
)

const (
	maxAwayBytes = 64 << 20
	// sessionOverhead is roughly what mochi keeps of a client that has left, besides its messages.
	sessionOverhead = 32 << 10
)

// sessions adds what mochi's persistent sessions lack: their messages are resent in order,
// and those whose clients are away share a bounded memory, where the longest away gives way first.
type sessions struct {
	input  *Input
	queued atomic.Int64 // counts the messages ever queued

	mu        sync.Mutex
	byID      map[string]*session
	away      list.List // of *session, in the order in which they left
	awayBytes int
}

type session struct {
	client *mochi.Client
	away   *list.Element // nil while connected
	bytes  int           // its share of awayBytes
}

func messageBytes(p *packets.Packet) int { return len(p.TopicName) + len(p.Payload) + messageOverhead }

// begin precedes mochi's handing of an earlier session to client. It returns the messages that will be resent.
func (s *sessions) begin(client *mochi.Client) (unfinished []packets.Packet) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if earlier := s.byID[client.ID]; earlier != nil {
		s.remove(earlier)
		// Mochi resends by the low 16 bits of Created.
		unfinished = earlier.client.State.Inflight.GetAll(false)
		slices.SortFunc(unfinished, func(a, b packets.Packet) int { return cmp.Compare(a.Created, b.Created) })
		for i, p := range unfinished {
			p.Created = int64(i)
			earlier.client.State.Inflight.Set(p)
		}
	}
	s.byID[client.ID] = &session{client: client}
	return unfinished
}

// queue follows mochi's keeping of a message until client acknowledges it.
func (s *sessions) queue(client *mochi.Client, p packets.Packet) {
	p.Created = s.queued.Add(1) // in place of a time in whole seconds, which tells no order
	client.State.Inflight.Set(p)
	if !client.Closed() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if session := s.of(client); session != nil && session.away != nil {
		s.charge(session, messageBytes(&p))
	}
}

// leave follows the end of a client's connection.
func (s *sessions) leave(client *mochi.Client) {
	s.mu.Lock()
	defer s.mu.Unlock()
	session := s.of(client)
	if session == nil {
		return
	}
	if kept, _ := s.input.server.Clients.Get(client.ID); kept != client {
		s.remove(session)
		return
	}
	session.away = s.away.PushBack(session)
	bytes := sessionOverhead
	for _, p := range client.State.Inflight.GetAll(false) {
		bytes += messageBytes(&p)
	}
	s.charge(session, bytes)
}

// expire follows mochi's expiry of a session, which would leave its subscriptions behind.
func (s *sessions) expire(client *mochi.Client) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if session := s.of(client); session != nil {
		s.end(session)
	}
}

// of returns nil if a later connection has taken the client's session. Like the rest, it needs mu held.
func (s *sessions) of(client *mochi.Client) *session {
	if session := s.byID[client.ID]; session != nil && session.client == client {
		return session
	}
	return nil
}

func (s *sessions) charge(session *session, bytes int) {
	session.bytes += bytes
	for s.awayBytes += bytes; s.awayBytes > maxAwayBytes; {
		s.endLongestAway()
	}
}

func (s *sessions) endLongestAway() {
	oldest := s.away.Front().Value.(*session)
	s.end(oldest)
	s.input.trouble("sessions_full",
		fmt.Sprintf("the sessions of absent clients have reached their limit of %d MiB, so that of %.64q was ended", maxAwayBytes>>20, oldest.client.ID),
		"give each client a fixed id, or have it ask for a clean session")
}

func (s *sessions) end(session *session) {
	s.remove(session)
	session.client.ClearInflights()
	s.input.server.UnsubscribeClient(session.client)
	s.input.server.Clients.Delete(session.client.ID)
}

func (s *sessions) remove(session *session) {
	delete(s.byID, session.client.ID)
	if session.away != nil {
		s.away.Remove(session.away)
		s.awayBytes -= session.bytes
	}
}
