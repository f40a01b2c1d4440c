package connect

import (
	"bufio"
	"io"
	"net"
)

// replyBuffer holds a few hundred of a broker's acknowledgements.
const replyBuffer = 1 << 10

// PromptWriter writes to conn without holding up the other side. Having seen us write, the kernel would delay
// its own TCP acknowledgements by 40 ms, and a peer that uses Nagle's algorithm, as Mosquitto does by default,
// would hold back all but its first packet for as long.
func PromptWriter(conn net.Conn) io.Writer { return promptWriter{conn, promptAcker(conn)} }

type promptWriter struct {
	conn   net.Conn
	prompt func()
}

func (w promptWriter) Write(p []byte) (int, error) {
	defer w.prompt()
	return w.conn.Write(p)
}

// publisherConn is the connection of a client that only publishes. Paho would make three system calls
// to read each acknowledgement.
type publisherConn struct {
	net.Conn
	replies *bufio.Reader
	writer  io.Writer
}

func newPublisherConn(conn net.Conn) net.Conn {
	return publisherConn{conn, bufio.NewReaderSize(conn, replyBuffer), PromptWriter(conn)}
}

func (c publisherConn) Read(p []byte) (int, error)  { return c.replies.Read(p) }
func (c publisherConn) Write(p []byte) (int, error) { return c.writer.Write(p) }
