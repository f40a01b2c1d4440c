package inbox

import (
	"net"
	"syscall"
)

// promptAcker returns a function to call after each write. Having seen us answer, the kernel would delay its
// own TCP acknowledgements by 40 ms, and a sender that uses Nagle's algorithm, as Mosquitto does by default,
// would hold back the rest of its window for as long.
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
