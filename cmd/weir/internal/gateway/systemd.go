package gateway

import (
	"net"
	"os"
)

// notify tells systemd of a change of state, if systemd started weir. Its loss is harmless:
// if none gets through, systemd restarts weir and says why.
func notify(state string) {
	socket := os.Getenv("NOTIFY_SOCKET")
	if socket == "" {
		return
	}
	if conn, err := net.DialUnix("unixgram", nil, &net.UnixAddr{Name: socket, Net: "unixgram"}); err == nil {
		_, _ = conn.Write([]byte(state))
		_ = conn.Close()
	}
}
