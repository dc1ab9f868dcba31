package launch

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
)

// Program is the worker's file name.
const Program = "drover-worker"

// Install copies this program into a directory, from where another image can run it.
func Install(dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	source, err := os.Open(self)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(filepath.Join(dir, Program), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// Init does the duties of a container's first process: it runs this program
// again as a child, passes signals on, and reaps the orphans that jobs leave.
// The worker cannot reap them itself without stealing its own children's statuses.
// It returns the child's exit code.
func Init() (int, error) {
	self, err := os.Executable()
	if err != nil {
		return 1, err
	}
	return supervise(self, os.Args[:1], func(int) {})
}

// supervise runs a program as Init does. It calls stopping at each signal that asks for an exit.
func supervise(program string, argv []string, stopping func(child int)) (int, error) {
	signals := make(chan os.Signal, 8)
	stops := []os.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGWINCH}
	signal.Notify(signals, append(stops, syscall.SIGHUP, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGUSR1, syscall.SIGUSR2)...)
	child, err := syscall.ForkExec(program, argv, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})
	if err != nil {
		return 1, err
	}
	go func() {
		for received := range signals {
			_ = syscall.Kill(child, received.(syscall.Signal)) // It may just have exited.
			if slices.Contains(stops, received) {
				stopping(child)
			}
		}
	}()
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case err != nil && !errors.Is(err, syscall.EINTR):
			return 1, err
		case pid == child && status.Signaled():
			return 128 + int(status.Signal()), nil
		case pid == child:
			return status.ExitStatus(), nil
		}
	}
}
