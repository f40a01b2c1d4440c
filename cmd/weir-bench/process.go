package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A process is a child that is being measured, or a server for one.
type process struct {
	cmd    *exec.Cmd
	log    string        // the file that holds its standard error
	exited chan struct{} // closed once err is set
	err    error
}

// spawn starts a child that the trial ends when it closes.
func (t *trial) spawn(cmd *exec.Cmd) (*process, error) {
	log, err := os.CreateTemp(t.dir, "*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, log: log.Name(), exited: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		close(p.exited)
	}()
	t.onClose(func() { p.stop(syscall.SIGTERM) })
	return p, nil
}

// stop signals the process and waits for its end, which it forces after a while.
func (p *process) stop(signal os.Signal) {
	_ = p.cmd.Process.Signal(signal) // fails only if it has ended already
	select {
	case <-p.exited:
	case <-time.After(patience):
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
}

// output returns the end of what the process has logged.
func (p *process) output() string {
	text, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	return string(text[max(0, len(text)-2000):])
}

// await asks until done says yes. It gives up if the process ends or patience runs out.
func (p *process) await(ctx context.Context, what string, done func() bool) error {
	deadline := time.After(patience)
	for !done() {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		case <-p.exited:
			return fmt.Errorf("%s ended (%v) before %s:\n%s", p.cmd.Path, p.cmd.ProcessState, what, p.output())
		case <-deadline:
			return fmt.Errorf("waited %v for %s; %s logged:\n%s", patience, what, p.cmd.Path, p.output())
		}
	}
	return nil
}

// patience is how long the benchmark waits without a sign of progress.
const patience = 60 * time.Second

// cpu returns the user and system time used so far. It reads the process's CPU
// clock, as clock_getcpuclockid(3) names it, because /proc counts in steps of 10 ms.
func (p *process) cpu() (time.Duration, error) {
	var used unix.Timespec
	err := unix.ClockGettime(^int32(p.cmd.Process.Pid)<<3|2, &used)
	return time.Duration(used.Nano()), os.NewSyscallError("clock_gettime", err)
}

// Fields of /proc/PID/status.
const (
	currentMemory = "VmRSS:"
	peakMemory    = "VmHWM:"
)

// memory returns a field of the process's status, in MiB.
func (p *process) memory(field string) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	_, rest, found := strings.Cut(string(status), field)
	if !found {
		return 0, errors.New("the process has ended")
	}
	var kib float64
	_, err = fmt.Sscan(rest, &kib)
	return kib / 1024, err
}

// freeAddress finds a loopback port for a child to listen on.
func freeAddress() (*net.TCPAddr, error) {
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	return l.Addr().(*net.TCPAddr), l.Close()
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
