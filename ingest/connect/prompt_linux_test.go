package connect_test

import (
	"io"
	"net"
	"syscall"
	"testing"

	"weir/ingest/connect"
	"weir/ingest/servertest"
)

func TestAnsweringDoesNotDelayTCPAcknowledgements(t *testing.T) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	servertest.Must(t, err)
	defer listener.Close()
	peer, err := new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String())
	servertest.Must(t, err)
	defer peer.Close()
	conn, err := listener.AcceptTCP()
	servertest.Must(t, err)
	defer conn.Close()

	answers, packet := connect.PromptWriter(conn), []byte{0}
	for range 20 {
		_, err = peer.Write(packet)
		servertest.Must(t, err)
		_, err = io.CopyN(answers, conn, 1)
		servertest.Must(t, err)
	}
	raw, err := conn.SyscallConn()
	servertest.Must(t, err)
	servertest.Must(t, raw.Control(func(fd uintptr) {
		if quick, err := syscall.GetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_QUICKACK); quick != 1 {
			t.Errorf("TCP_QUICKACK is %d (%v), want 1", quick, err)
		}
	}))
}
