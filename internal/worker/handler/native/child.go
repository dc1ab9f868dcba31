package native

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/prometheus/procfs"

	"github.com/drover-queue/drover/internal/worker/handler/process"
)

// child is one copy of the command, and leads a process group.
type child struct {
	pid    int
	exited chan struct{}
	// err says how it ended, once exited is closed. It wraps an *exec.ExitError unless the status was zero.
	err error
	// failed means that it ended with a status other than zero, and not by a signal.
	failed bool
}

func startChild(command, env []string) (*child, error) {
	cmd := process.Command(context.Background(), command)
	cmd.Env, cmd.Stdout, cmd.Stderr = env, os.Stdout, os.Stderr
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting handler.native.command: %w", err)
	}
	c := &child{pid: cmd.Process.Pid, exited: make(chan struct{})}
	go func() {
		defer close(c.exited)
		err := cmd.Wait()
		c.failed = cmd.ProcessState.ExitCode() > 0
		if err == nil {
			err = errors.New("exit status 0")
		}
		c.err = fmt.Errorf("the stock process %s ended by itself: %w", command[0], err)
	}()
	return c, nil
}

func (c *child) alive() bool {
	select {
	case <-c.exited:
		return false
	default:
		return true
	}
}

// owns reports whether pid is the child, or a live process that it started.
func (c *child) owns(pid int) bool { return process.InGroup(pid, c.pid) }

// lineTo lists the live processes from the child down to pid, which it owns. Where there is no /proc, that is pid alone.
func (c *child) lineTo(pid int) []int {
	var line []int
	for ; c.owns(pid); pid = parentOf(pid) {
		line = append(line, pid)
	}
	slices.Reverse(line)
	return line
}

// withArgument lists the processes that the child owns and that were given the argument. Where there is no /proc, it finds none.
func (c *child) withArgument(argument string) (pids []int) {
	procs, _ := procfs.AllProcs()
	for _, proc := range procs {
		if !c.owns(proc.PID) {
			continue
		}
		if words, _ := proc.CmdLine(); slices.Contains(words, argument) {
			pids = append(pids, proc.PID)
		}
	}
	return pids
}

// parentOf is zero if it cannot be told.
func parentOf(pid int) int {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	stat, _ := proc.Stat()
	return stat.PPID
}

// programOf returns the file name of what a process runs, or "." if it cannot be told.
func programOf(pid int) string {
	var path string
	if proc, err := procfs.NewProc(pid); err == nil {
		path, _ = proc.Executable()
	}
	return filepath.Base(path)
}

// kill ends whatever is left of the group.
func (c *child) kill() {
	_ = process.SignalGroup(c.pid, syscall.SIGKILL) // Usually nothing is.
	<-c.exited
}
