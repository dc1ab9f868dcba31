package launch

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"
)

// An entrypoint that does not exec passes no signal on, and one that dies of a
// signal ends the container in mid-job. So the pod's preStop hook asks the
// worker to drain over a socket, which also works after a change of user.

// StopSocket is abstract: it needs no writable directory, and only the pod can reach it.
const StopSocket = "@drover-worker"

const (
	stopPollInterval = 100 * time.Millisecond
	hookExitTimeout  = 2 * time.Second
)

// Start is Init for a worker behind an entrypoint. It also drains when Stop connects to socket.
func Start(socket string) (int, error) {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	if err != nil {
		return 1, fmt.Errorf("listening for the pod's preStop hook: %w", err)
	}
	hooks := make(chan *net.UnixConn, 1)
	go func() {
		defer close(hooks)
		if hook, err := listener.AcceptUnix(); err == nil {
			hooks <- hook
			_ = syscall.Kill(os.Getpid(), syscall.SIGTERM) // Init passes it on.
		}
	}()
	code, err := Init()
	_ = listener.Close()
	// The hook must exit first, or it is killed with the container and reported as failed.
	for hook := range hooks {
		_ = hook.CloseWrite()
		_ = hook.SetReadDeadline(time.Now().Add(hookExitTimeout))
		_, _ = io.Copy(io.Discard, hook)
	}
	return code, err
}

// Stop drains the worker that Start runs, and returns when it has exited. If the
// entrypoint has yet to start one, Stop signals the entrypoint, which may ignore
// that, and waits for the worker.
func Stop(ctx context.Context, socket string, entrypoint int) error {
	for signalled := false; ; signalled = true {
		// The process's exit closes the connection, which tells Start that the hook has gone.
		if worker, err := new(net.Dialer).DialContext(ctx, "unix", socket); err == nil {
			_, _ = io.Copy(io.Discard, worker) // However it ends, the worker has exited.
			return nil
		}
		if !signalled {
			_ = syscall.Kill(entrypoint, syscall.SIGTERM) // It may run as another user by now.
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(stopPollInterval):
		}
	}
}
