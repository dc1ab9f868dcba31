// Package process starts child processes that cannot outlive their job or their worker.
package process

import (
	"context"
	"os/exec"
	"syscall"
	"time"
)

// outputGrace is how long Wait reads a pipe that a child's own children keep open.
const outputGrace = time.Second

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
