// Package process starts child processes that cannot outlive their job or their worker.
package process

import (
	"context"
	"os/exec"
	"syscall"
	"time"
)

const (
	// outputGrace is how long a pipe is read that a child's own children keep open.
	outputGrace = time.Second
	// exitPoll is how often a stopping group is looked at.
	exitPoll = 10 * time.Millisecond
)

// Command returns a command in a process group of its own, all of which is
// killed when ctx ends. No shell reads argv.
func Command(ctx context.Context, argv []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...) //nolint:gosec // Running the Queue's command is the point.
	cmd.SysProcAttr = attributes()
	cmd.Cancel = func() error { return SignalGroup(cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = outputGrace
	return cmd
}

// SignalGroup signals every process in the group that pid leads.
func SignalGroup(pid int, signal syscall.Signal) error { return syscall.Kill(-pid, signal) }

// InGroup reports whether pid is a live process in the group that leader leads.
func InGroup(pid, leader int) bool {
	if pid <= 0 {
		return false
	}
	group, err := syscall.Getpgid(pid)
	return err == nil && group == leader
}

// StopGroup sends TERM to the group that pid leads, and KILL to what is left of it after the grace.
func StopGroup(pid int, grace time.Duration) {
	deadline := time.Now().Add(grace)
	for err := SignalGroup(pid, syscall.SIGTERM); err == nil; err = SignalGroup(pid, 0) {
		if time.Now().After(deadline) {
			_ = SignalGroup(pid, syscall.SIGKILL) // The last of it may just have ended.
			return
		}
		time.Sleep(exitPoll)
	}
}
