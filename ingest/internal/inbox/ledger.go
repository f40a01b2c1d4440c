package inbox

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"weir/engine"
	"weir/engine/wire"
)

// A ledger record is one page of a sender's identities:
//
//	key    "i", the sender's id (8 bytes), the page's number (8 bytes, big-endian)
//	value  for each message its packet id (2 bytes) and CRC-32 (4 bytes)
const (
	ledgerPrefix  = "i"
	keyBytes      = len(ledgerPrefix) + 8 + 8
	identityBytes = 6
	// A page is rewritten until it has this many identities, so a slow device does not make a record of each.
	pageIdentities = 8
	// maxPageIdentities keeps pages small enough to expire smoothly.
	maxPageIdentities = 1024
)

const (
	// maxPerSender is half of the packet ids, so an identity is gone long before its id comes round again.
	maxPerSender  = 1 << 15
	maxIdentities = 1 << 18
	maxSenders    = 10_000
	// An identity expires when its sender has gone on sending for memory. A pause counts as at most maxPause,
	// so nothing expires while the sender is away.
	memory   = 2 * time.Minute
	maxPause = 2 * time.Second
)

type senderID [8]byte

// nobody is the sender whose messages can never come again.
var nobody senderID

func idOf(sender string) senderID {
	if sender == "" {
		return nobody
	}
	sum := sha256.Sum256([]byte(sender))
	return senderID(sum[:8])
}

// ledger remembers each sender's recent messages. A message is a redelivery only if it has the DUP flag,
// and its packet id, topic and payload are those of one remembered.
type ledger struct {
	senders    map[senderID]*sender
	identities int
	changed    []*sender
	key        []byte
}

type sender struct {
	id      senderID
	latest  map[uint16]identity // by packet id
	pages   []page              // oldest first
	next    uint64              // the number of the next page
	count   int                 // identities in pages
	expired []uint64            // stored pages to delete
	changed bool

	link     uint64 // the newest that it has used
	linkPage uint64 // the first page of that link
	heardAt  time.Time
	clock    time.Duration // how long it has been sending
}

type identity struct {
	sum  uint32
	page uint32 // the low bits of its page's number
}

type page struct {
	number        uint64
	record        []byte
	clock         time.Duration // the sender's, at the last identity
	stored, dirty bool
}

func (p *page) count() int { return len(p.record) / identityBytes }

// repeats notes a message, and reports whether it was noted before.
func (g *ledger) repeats(it *item, content []byte) bool {
	s := g.sender(it.link.sender)
	if it.link.serial > s.link {
		s.link, s.linkPage = it.link.serial, s.next
	}
	s.clock += min(max(it.arrival.Sub(s.heardAt), 0), maxPause)
	s.heardAt = it.arrival

	sum := crc32.ChecksumIEEE(content)
	known, found := s.latest[it.id]
	// A first copy can be overtaken by its own resend, while the link that it came over is dying.
	resent := it.dup || it.link.serial < s.link
	if found && !resent && int32(known.page-uint32(s.linkPage)) < 0 {
		// It has begun numbering afresh, so nothing from its earlier links will come again.
		for len(s.pages) > 0 && s.pages[0].number < s.linkPage {
			g.dropOldest(s)
		}
	}
	g.note(s, it.id, sum) // a redelivery too, since its acknowledgement can be lost again
	return found && resent && known.sum == sum
}

func (g *ledger) sender(id senderID) *sender {
	s := g.senders[id]
	if s == nil {
		if len(g.senders) >= maxSenders {
			g.forget(g.longestSilent())
		}
		s = &sender{id: id, latest: map[uint16]identity{}}
		g.senders[id] = s
	}
	return s
}

func (g *ledger) longestSilent() senderID {
	var oldest *sender
	for _, s := range g.senders {
		if oldest == nil || s.heardAt.Before(oldest.heardAt) {
			oldest = s
		}
	}
	return oldest.id
}

func (g *ledger) note(s *sender, id uint16, sum uint32) {
	p := s.openPage()
	p.record = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint16(p.record, id), sum)
	p.clock, p.dirty = s.clock, true
	s.latest[id] = identity{sum, uint32(p.number)}
	s.count++
	g.identities++
	g.touch(s)

	limit := maxPerSender
	if g.identities > maxIdentities {
		limit = min(limit, maxIdentities/len(g.senders))
	}
	for len(s.pages) > 1 && (s.count > limit || s.clock-s.pages[0].clock > memory) {
		g.dropOldest(s)
	}
}

func (s *sender) openPage() *page {
	if len(s.pages) > 0 {
		p := &s.pages[len(s.pages)-1]
		if p.number >= s.linkPage && (p.count() < pageIdentities || p.dirty && p.count() < maxPageIdentities) {
			return p
		}
	}
	s.pages = append(s.pages, page{number: s.next})
	s.next++
	return &s.pages[len(s.pages)-1]
}

func (g *ledger) dropOldest(s *sender) {
	p := s.pages[0]
	s.pages[0] = page{}
	s.pages = s.pages[1:]
	for entry := range slices.Chunk(p.record, identityBytes) {
		if id := binary.BigEndian.Uint16(entry); s.latest[id].page == uint32(p.number) {
			delete(s.latest, id)
		}
	}
	s.count -= p.count()
	g.identities -= p.count()
	if p.stored {
		s.expired = append(s.expired, p.number)
		g.touch(s)
	}
}

func (g *ledger) forget(id senderID) {
	if s := g.senders[id]; s != nil {
		for len(s.pages) > 0 {
			g.dropOldest(s)
		}
		delete(g.senders, id)
	}
}

func (g *ledger) touch(s *sender) {
	if !s.changed {
		s.changed = true
		g.changed = append(g.changed, s)
	}
}

func (g *ledger) keyOf(s *sender, page uint64) []byte {
	g.key = binary.BigEndian.AppendUint64(append(append(g.key[:0], ledgerPrefix...), s.id[:]...), page)
	return g.key
}

func (g *ledger) save(w engine.Writer) {
	for _, s := range g.changed {
		for _, number := range s.expired {
			w.Delete(g.keyOf(s, number))
		}
		for i := len(s.pages) - 1; i >= 0 && s.pages[i].dirty; i-- {
			p := &s.pages[i]
			w.Put(g.keyOf(s, p.number), p.record)
			p.stored, p.dirty = true, false
		}
		s.expired, s.changed = s.expired[:0], false
	}
	clear(g.changed)
	g.changed = g.changed[:0]
}

// restore takes records in ascending order of key.
func (g *ledger) restore(key, identities []byte) error {
	if len(key) != keyBytes || key[0] != ledgerPrefix[0] || len(identities)%identityBytes != 0 {
		return fmt.Errorf("identities of MQTT messages: %w", wire.ErrMalformed)
	}
	key = key[len(ledgerPrefix):]
	s := g.sender(senderID(key))
	p := page{number: binary.BigEndian.Uint64(key[len(s.id):]), record: slices.Clone(identities), stored: true}
	for entry := range slices.Chunk(identities, identityBytes) {
		s.latest[binary.BigEndian.Uint16(entry)] = identity{binary.BigEndian.Uint32(entry[2:]), uint32(p.number)}
	}
	s.pages, s.next = append(s.pages, p), p.number+1
	s.count += p.count()
	g.identities += p.count()
	return nil
}
