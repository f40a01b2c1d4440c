package inbox

import (
	"bufio"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"weir/ingest/connect"
)

const (
	// A stream denser than busyMessages in busySlot is read after a nap, in batches:
	// waking up for each message would cost several times more than processing it.
	busyMessages = 50
	busySlot     = 10 * time.Millisecond
	// So is a stream of steadyMessages at QoS 0, if the rules are in no hurry.
	steadyMessages = 4
	// A nap is long enough for about napMessages to gather, within these bounds.
	// The longest is too short for a burst to overflow a broker's queue.
	napMessages                 = 100
	minNap, busyNap, patientNap = time.Millisecond, 3 * time.Millisecond, 10 * time.Millisecond
	// A sender with fewer messages than this in flight may be waiting for us, so it gets no nap.
	wideWindow = 128
	// napBytes is more than gathers in most naps, and less than a socket's buffer.
	napBytes = 48 << 10
	// farewell bounds the wait for the last acknowledgements to be written.
	farewell = time.Second
)

// LinkOptions fits a link to its side of the protocol.
type LinkOptions struct {
	// Buffer is the size of one read, in bytes.
	Buffer int
	// Screen sees each PUBLISH before it is queued, and may give it an Excuse. An error ends the connection.
	Screen func(*Publish) error
	// Pulse hands the library a PINGRESP now and then while messages arrive. It does not see those,
	// and would give up on a slow link when the real reply is stuck behind a backlog.
	Pulse bool
}

// Link is a connection with its PUBLISH and PUBREL packets taken out.
// The library reads the rest from it, and it is those reads that drive the link.
type Link struct {
	net.Conn
	inbox   *Inbox
	options LinkOptions
	serial  uint64 // orders the links of one sender
	acks    acks
	out     io.Writer
	closed  chan struct{}
	closing sync.Once
	writer  sync.WaitGroup

	unacked  atomic.Int64
	released atomic.Pointer[time.Time]
	relaxed  atomic.Bool

	// Set by Admit, before the first message.
	admitted bool
	sender   senderID
	v5       bool
	silence  time.Duration

	// These belong to the goroutine that reads.
	stream    *bufio.Reader
	publish   Publish
	long      longPacket
	passing   int    // bytes left of the packet that the library is reading
	pulse     []byte // what is left of a made-up packet
	pulsedAt  time.Time
	readAt    time.Time
	readFull  bool
	slotStart time.Time
	slotCount int // the messages in this slot, half of those in the last, and so on

	pace pace // belongs to the loop
}

// Open wraps conn. The caller must Close the link.
func (in *Inbox) Open(conn net.Conn, options LinkOptions) *Link {
	in.mu.Lock()
	in.links++
	l := &Link{Conn: conn, inbox: in, options: options, serial: in.links, out: connect.PromptWriter(conn), closed: make(chan struct{})}
	in.mu.Unlock()
	now := time.Now()
	l.released.Store(&now)
	l.stream = bufio.NewReaderSize(readerFunc(l.fill), options.Buffer)
	l.acks.ready = make(chan struct{}, 1)
	l.writer.Go(func() { l.acks.write(l.out, l.closed) })
	return l
}

// Admit lets messages in; until then a PUBLISH ends the connection. It must not run during a Read.
// Redeliveries are recognised across the links of one sender, unless that is empty.
// If silence is not zero, a peer that sends nothing for so long is dropped.
func (l *Link) Admit(sender string, v5 bool, silence time.Duration) {
	l.admitted, l.sender, l.v5, l.silence = true, idOf(sender), v5, silence
}

// AcknowledgeNow is for Screen. It acknowledges a QoS 1 message that needs no commit, ahead of any that wait for one.
func (l *Link) AcknowledgeNow(p *Publish) {
	l.acks.send(appendAck(nil, typePuback, p.ID))
	p.QoS = 0
}

// Write sends the library's own packets.
func (l *Link) Write(p []byte) (int, error) { return l.out.Write(p) }

// Finish writes the acknowledgements that are released. None is sent after it.
func (l *Link) Finish() {
	l.closing.Do(func() {
		close(l.closed)
		giveUp := time.AfterFunc(farewell, func() { _ = l.Conn.Close() })
		defer giveUp.Stop()
		l.writer.Wait()
	})
}

// Close finishes, then closes the connection.
func (l *Link) Close() error {
	l.Finish()
	return l.Conn.Close()
}

func (l *Link) isClosed() bool {
	select {
	case <-l.closed:
		return true
	default:
		return false
	}
}

// Settled reports whether the sender has shown that it holds no backlog: its messages came at leisure,
// or all were acknowledged at least quiet ago.
func (l *Link) Settled(quiet time.Duration) bool {
	return l.relaxed.Load() || l.unacked.Load() == 0 && time.Since(*l.released.Load()) >= quiet
}

func (l *Link) release(now time.Time) {
	if l.pace.leisurely() {
		l.relaxed.Store(true)
	}
	l.released.Store(&now)
	l.unacked.Add(-int64(l.pace.count))
	l.pace.released(now)
	l.acks.release()
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// fill is the one place that reads the network. It first hands over what the last read brought.
func (l *Link) fill(buffer []byte) (int, error) {
	l.inbox.announce()
	if emptied := l.inbox.room(); emptied != nil {
		select {
		case <-emptied:
		case <-l.closed:
			return 0, net.ErrClosed
		case <-l.inbox.stopping:
			<-l.closed // an error now would cut the connection before its last acknowledgements
			return 0, net.ErrClosed
		}
	} else if nap := l.nap(); nap > 0 {
		l.wakeAt(napBytes)
		time.Sleep(nap)
		l.wakeAt(1)
	}
	if l.silence > 0 {
		if err := l.SetReadDeadline(time.Now().Add(l.silence)); err != nil {
			return 0, err
		}
	}
	n, err := l.Conn.Read(buffer)
	l.readAt, l.readFull = time.Now(), n == len(buffer)
	if slots := l.readAt.Sub(l.slotStart) / busySlot; slots > 0 {
		l.slotStart, l.slotCount = l.readAt, l.slotCount>>slots
	}
	return n, err
}

// wakeAt sets how many bytes must wait before the kernel tells Go's poller. Otherwise an idle
// thread is woken for each packet, even during a nap. A failure costs only speed.
func (l *Link) wakeAt(bytes int) {
	if tcp, ok := l.Conn.(*net.TCPConn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, bytes) })
		}
	}
}

// nap is how long to let messages gather before the next read.
func (l *Link) nap() time.Duration {
	// TLS and WebSockets return one record a read, so a short read does not show that nothing waits.
	_, plain := l.Conn.(*net.TCPConn)
	if !plain || l.readFull || l.slotCount < steadyMessages || l.publish.QoS > 0 && l.unacked.Load() < wideWindow {
		return 0
	}
	var longest time.Duration
	if l.publish.QoS == 0 {
		longest = min(l.inbox.patience(), patientNap)
	}
	if l.slotCount >= busyMessages {
		longest = max(longest, busyNap)
	}
	return min(max(napMessages*busySlot/time.Duration(l.slotCount), minNap), longest)
}
