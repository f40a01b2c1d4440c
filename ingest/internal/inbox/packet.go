package inbox

import (
	"encoding/binary"
	"errors"
	"time"
)

// Packet types, as the first byte of a packet without its flags.
const (
	typePublish  = 0x30
	typePuback   = 0x40
	typePubrec   = 0x50
	typePubrel   = 0x60
	typePubcomp  = 0x70
	typePingresp = 0xd0
)

const (
	// headroom is the space allowed for a topic and properties, on top of the largest payload.
	headroom = 128 << 10
	// sampleBytes is how much of an oversized payload is kept to show.
	sampleBytes = 512
	pulseEvery  = 500 * time.Millisecond
)

var (
	errMalformed = errors.New("what arrives is not MQTT")
	errTooEarly  = errors.New("PUBLISH before the login")
)

// Publish is a PUBLISH packet. Its bytes are only valid during the call that passes it.
type Publish struct {
	Topic, Payload []byte
	// Body is the whole packet after its fixed header, or nil if the payload was too large.
	Body        []byte
	ID          uint16
	QoS         byte
	Dup, Retain bool
	// Excuse, if set, keeps the message from the rules.
	Excuse *Excuse
}

// Read gives the library its next packet, never more than one at a time,
// so that it has acted on a login before the link looks at what follows.
func (l *Link) Read(p []byte) (int, error) {
	defer l.inbox.announce()
	for l.passing == 0 && len(l.pulse) == 0 {
		if err := l.next(); err != nil {
			return 0, err
		}
	}
	if len(l.pulse) > 0 {
		n := copy(p, l.pulse)
		l.pulse = l.pulse[n:]
		return n, nil
	}
	n, err := l.stream.Read(p[:min(len(p), l.passing)])
	l.passing -= n
	return n, err
}

// next takes one packet or part of a long one, or marks a packet as the library's.
func (l *Link) next() error {
	if l.long.left > 0 {
		return l.readLong()
	}
	first, header, length, err := l.peekHeader()
	if err != nil {
		return err
	}
	kind := first & 0xf0
	if kind != typePublish && kind != typePubrel {
		l.passing = header + length
		return nil
	}
	if !l.admitted {
		return errTooEarly
	}
	if header+length > l.stream.Size() {
		l.long = longPacket{first: first, length: length, left: length}
		_, err := l.stream.Discard(header)
		return err
	}
	packet, err := l.consume(header + length)
	if err != nil {
		return err
	}
	return l.dispatch(first, packet[header:], length)
}

// dispatch acts on a PUBLISH or a PUBREL. Its body may have been cut short of its length.
func (l *Link) dispatch(first byte, body []byte, length int) error {
	if first&0xf0 == typePublish {
		return l.take(first, body, length)
	}
	if len(body) < 2 {
		return errMalformed
	}
	// PUBREL answers a PUBREC, which followed the commit, so nothing is left to wait for.
	l.acks.send(appendAck(nil, typePubcomp, binary.BigEndian.Uint16(body)))
	return nil
}

// peekHeader returns the next packet's first byte, the size of its fixed header and the size of the rest.
func (l *Link) peekHeader() (first byte, header, length int, err error) {
	for header = 2; header <= 5; header++ {
		head, err := l.stream.Peek(header)
		if err != nil {
			return 0, 0, 0, err
		}
		if size, used := binary.Uvarint(head[1:]); used > 0 {
			return head[0], header, int(size), nil
		}
	}
	return 0, 0, 0, errMalformed
}

// consume returns the next n bytes, which last until the next read.
func (l *Link) consume(n int) ([]byte, error) {
	data, err := l.stream.Peek(n)
	if err != nil {
		return nil, err
	}
	_, err = l.stream.Discard(n)
	return data, err
}

// longPacket is one that does not fit the read buffer. It is read a piece at a time, so that the pulse goes on
// however long it takes, and memory grows with what really arrives, not with what the header declares.
type longPacket struct {
	first        byte
	length, left int
	body         []byte // cut short if it is far past the limit on payloads
}

func (l *Link) readLong() error {
	long := &l.long
	piece, err := l.consume(min(max(l.stream.Buffered(), 1), long.left))
	if err != nil {
		return err
	}
	room := l.inbox.maxPayload + headroom - len(long.body)
	long.body = append(long.body, piece[:min(len(piece), room)]...)
	if long.left -= len(piece); long.left > 0 {
		l.beat()
		return nil
	}
	body := long.body
	long.body = nil
	return l.dispatch(long.first, body, long.length)
}

func (l *Link) take(first byte, body []byte, length int) error {
	p := &l.publish
	if err := p.parse(first, body, l.v5); err != nil {
		return err
	}
	if len(body) < length || len(p.Payload) > l.inbox.maxPayload {
		p.Body, p.Payload, p.Excuse = nil, p.Payload[:min(len(p.Payload), sampleBytes)], &l.inbox.tooLarge
	}
	if err := l.options.Screen(p); err != nil {
		return err
	}
	if p.QoS > 0 {
		l.unacked.Add(1)
	}
	l.inbox.push(l, p, l.readAt)
	p.Topic, p.Payload, p.Body = nil, nil, nil // an idle link must not pin a large packet
	l.slotCount++
	l.beat()
	return nil
}

// beat makes up a PINGRESP for the library, if one is due.
func (l *Link) beat() {
	if l.options.Pulse && l.readAt.Sub(l.pulsedAt) > pulseEvery {
		l.pulsedAt, l.pulse = l.readAt, []byte{typePingresp, 0}
	}
}

func (p *Publish) parse(first byte, body []byte, v5 bool) error {
	*p = Publish{Body: body, QoS: first >> 1 & 3, Dup: first&8 != 0, Retain: first&1 != 0}
	if p.QoS > 2 || len(body) < 2 {
		return errMalformed
	}
	end := 2 + int(binary.BigEndian.Uint16(body))
	if end > len(body) {
		return errMalformed
	}
	p.Topic, body = body[2:end], body[end:]
	if p.QoS > 0 {
		if len(body) < 2 {
			return errMalformed
		}
		p.ID, body = binary.BigEndian.Uint16(body), body[2:]
	}
	if v5 {
		properties, used := binary.Uvarint(body)
		if used <= 0 || properties > uint64(len(body)-used) {
			return errMalformed
		}
		body = body[used+int(properties):]
	}
	p.Payload = body
	return nil
}
