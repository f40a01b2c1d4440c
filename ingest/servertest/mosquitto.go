package servertest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"strings"
	"syscall"
	"testing"
)

// Mosquitto is a real MQTT broker.
type Mosquitto struct {
	// Addr is its host:port, and URL is that behind tcp://.
	Addr, URL string

	t       testing.TB
	program string
	config  string
	process *exec.Cmd
}

// StartMosquitto runs a broker that lets anyone in. Each setting is a further line of mosquitto.conf,
// such as "max_inflight_messages 1000" or "persistence true".
func StartMosquitto(t testing.TB, settings ...string) *Mosquitto {
	t.Helper()
	program := Need(t, "mosquitto")
	me, err := user.Current()
	Must(t, err)
	dir, port := t.TempDir(), FreePort(t)
	config := fmt.Sprintf("user %s\npersistence_location %s/\nlog_dest none\nlistener %d 127.0.0.1\nallow_anonymous true\n%s\n",
		me.Username, dir, port, strings.Join(settings, "\n"))
	m := &Mosquitto{
		Addr: loopback(port), URL: "tcp://" + loopback(port),
		t: t, program: program, config: writeFile(t, dir, "mosquitto.conf", []byte(config)),
	}
	t.Cleanup(m.Kill)
	m.Start()
	return m
}

// MosquittoLogin returns the settings that admit one user and nobody else.
func MosquittoLogin(t testing.TB, username, password string) string {
	t.Helper()
	file := writeFile(t, t.TempDir(), "passwords", []byte(username+":"+password+"\n"))
	Must(t, exec.CommandContext(t.Context(), Need(t, "mosquitto_passwd"), "-U", file).Run())
	return "allow_anonymous false\npassword_file " + file
}

// MosquittoTLS returns the settings that demand TLS and a client certificate from ca.
func MosquittoTLS(ca *CA) string {
	return fmt.Sprintf("cafile %s\ncertfile %s\nkeyfile %s\nrequire_certificate true", ca.Server.CA, ca.Server.Cert, ca.Server.Key)
}

// Start runs a stopped broker again, on the same port.
func (m *Mosquitto) Start() {
	m.t.Helper()
	m.process = exec.Command(m.program, "-c", m.config) // Kill ends it, after the test's own clean-ups
	m.process.Stderr = os.Stderr                        // for mistakes in the settings
	Must(m.t, m.process.Start())
	Eventually(m.t, "Mosquitto to listen", func() bool {
		conn, err := new(net.Dialer).DialContext(m.t.Context(), "tcp", m.Addr)
		return err == nil && conn.Close() == nil
	})
}

// Stop ends the broker cleanly, so that with persistence it keeps its sessions.
func (m *Mosquitto) Stop() { m.signal(syscall.SIGTERM) }

// Kill ends the broker at once.
func (m *Mosquitto) Kill() { m.signal(syscall.SIGKILL) }

func (m *Mosquitto) signal(s os.Signal) {
	if m.process == nil {
		return
	}
	Must(m.t, m.process.Process.Signal(s))
	_ = m.process.Wait() // reports the signal
	m.process = nil
}
