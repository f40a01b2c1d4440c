package webui

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
)

const socketName = "weir.sock"

// withSocketPath calls use with a path to dir's socket. A socket's path may hold only 107 bytes,
// so this one goes through a descriptor of the folder, which is short however deep the folder is.
func withSocketPath(dir string, use func(path string) error) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), socketName))
}

// socketListener removes the socket's file when it closes.
type socketListener struct {
	*net.UnixListener
	path string
}

func (l socketListener) Close() error {
	if err := l.UnixListener.Close(); err != nil {
		return err
	}
	return os.Remove(l.path)
}

// listenOnSocket replaces any socket that a killed gateway left. The caller holds the data folder's lock.
func listenOnSocket(dir string) (net.Listener, error) {
	socket := socketListener{path: filepath.Join(dir, socketName)}
	if err := os.Remove(socket.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	err := withSocketPath(dir, func(path string) error {
		config := net.ListenConfig{Control: makePrivate}
		listener, err := config.Listen(context.Background(), "unix", path)
		socket.UnixListener, _ = listener.(*net.UnixListener)
		return err
	})
	if err != nil {
		return nil, err
	}
	socket.SetUnlinkOnClose(false) // Its path led through a descriptor that is now closed.
	return socket, nil
}

// makePrivate sets the mode before the socket is bound, so that its file is never open to others.
func makePrivate(_, _ string, conn syscall.RawConn) error {
	var chmodErr error
	err := conn.Control(func(fd uintptr) { chmodErr = syscall.Fchmod(int(fd), 0o600) })
	return errors.Join(err, chmodErr)
}
