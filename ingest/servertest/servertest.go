// Package servertest starts the servers that tests run against, on free loopback ports,
// and stops them when the test ends. Only tests import it.
package servertest

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

// patience is long because tests must pass on a busy machine; a passing test never waits it out.
const patience = 30 * time.Second

// Need returns the path of a program. Without it the test is skipped, or fails if WEIR_TEST_NO_SKIP is set.
func Need(t testing.TB, program string) string {
	t.Helper()
	// Debian keeps servers in /usr/sbin, which is not on an ordinary user's PATH.
	for _, name := range []string{program, filepath.Join("/usr/sbin", program)} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("WEIR_TEST_NO_SKIP") != "" {
		t.Fatalf("%s is not installed, and WEIR_TEST_NO_SKIP is set", program)
	}
	t.Skipf("skipped: %s is not installed", program)
	return ""
}

// FreePort returns a loopback port that nothing listens on.
func FreePort(t testing.TB) int {
	t.Helper()
	listener := listen(t)
	_, port, err := net.SplitHostPort(listener.Addr().String())
	Must(t, err)
	Must(t, listener.Close())
	number, err := strconv.Atoi(port)
	Must(t, err)
	return number
}

// FreeAddr returns a loopback host:port that nothing listens on.
func FreeAddr(t testing.TB) string {
	t.Helper()
	return loopback(FreePort(t))
}

// Eventually waits until done reports true, and fails the test if that takes too long.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

func listen(t testing.TB) net.Listener {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", loopback(0))
	Must(t, err)
	return listener
}

func writeFile(t testing.TB, dir, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	Must(t, os.WriteFile(path, data, 0o600))
	return path
}
