package kafka

import (
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"weir/ingest/internal/looptest"
	"weir/ingest/servertest"
)

func TestAReadDeadlineBoundsEachSilenceAndNotTheAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		conn := &patientConn{Conn: near, trickling: func() {}}
		go func() {
			for range 10 {
				time.Sleep(requestTimeout / 2)
				_, _ = far.Write([]byte{0}) // a failure shows in the count
			}
		}()
		servertest.Must(t, conn.SetReadDeadline(time.Now().Add(requestTimeout)))
		if got, err := io.ReadAll(conn); len(got) != 10 || !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("read %d bytes, then %v", len(got), err)
		}
	})
}

// slowListener's connections write 100 kB a second while slow is set.
type slowListener struct {
	net.Listener
	slow *atomic.Bool
}

func (l slowListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return slowConn{conn, l.slow}, err
}

type slowConn struct {
	net.Conn
	slow *atomic.Bool
}

func (c slowConn) Write(p []byte) (int, error) {
	for chunk := range slices.Chunk(p, 2000) {
		if c.slow.Load() {
			time.Sleep(20 * time.Millisecond)
		}
		if _, err := c.Conn.Write(chunk); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func TestASlowLinkIsNeitherDownNorOutOfOrder(t *testing.T) {
	var slow atomic.Bool
	s := newSite(t, Earliest, 2, readings, kfake.ListenFn(func(network, address string) (net.Listener, error) {
		listener, err := net.Listen(network, address)
		return slowListener{listener, &slow}, err
	}))
	other, _, err := s.kafka.AddNode(-1, 0)
	servertest.Must(t, err)
	servertest.Must(t, s.kafka.MoveTopicPartition("readings", 0, 0))
	servertest.Must(t, s.kafka.MoveTopicPartition("readings", 1, other))
	const count = 3500
	s.scatter(count, func(at int) (string, int32) { return "readings", int32(at % 100 / 99) })
	slow.Store(true)
	s.restart()
	s.expectWithoutProblems(looptest.Numbers(0, count))
}
