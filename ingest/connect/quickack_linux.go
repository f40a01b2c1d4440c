package connect

import (
	"net"
	"syscall"
)

// promptAcker returns a function that makes the kernel acknowledge what next arrives on conn at once.
func promptAcker(conn net.Conn) func() {
	if wrapper, ok := conn.(interface{ NetConn() net.Conn }); ok {
		return promptAcker(wrapper.NetConn())
	}
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return func() {}
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return func() {}
	}
	// A failure costs only speed.
	set := func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_QUICKACK, 1) }
	return func() { _ = raw.Control(set) }
}
