package ruby

import (
	"context"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/handler/process"
)

// runner is one Ruby process.
type runner struct {
	kill     context.CancelFunc
	commands *commands
	journal  *journalPipe
	wakeups  chan struct{}
	exited   chan struct{}
	// status says how the process ended, once exited is closed.
	status string
	stderr process.Tail
}

func startRunner(cfg config.Worker) (*runner, error) {
	greeting, err := greeting(cfg, nil)
	if err != nil {
		return nil, err
	}
	pipes, err := openPipes()
	if err != nil {
		return nil, err
	}
	defer pipes.closeTheirs()

	ctx, kill := context.WithCancel(context.Background())
	r := &runner{
		kill: kill, journal: pipes.journal, commands: newCommands(greeting),
		wakeups: make(chan struct{}, 1), exited: make(chan struct{}),
	}
	cmd := process.Command(ctx, commandLine(cfg.Handler.Ruby))
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = os.Stdout, io.MultiWriter(&r.stderr, os.Stderr), pipes.theirs
	if err := cmd.Start(); err != nil {
		kill()
		pipes.closeOurs()
		pipes.journal.close()
		return nil, fmt.Errorf("%w; handler.ruby.command says how to start Ruby", err)
	}
	go r.commands.writeTo(pipes.commands, r.exited)
	go r.listen(pipes.wakeup)
	go func() {
		_ = cmd.Wait()                                            // The state says more.
		_ = process.SignalGroup(cmd.Process.Pid, syscall.SIGKILL) // Usually no child is left.
		pipes.closeOurs()
		r.status = cmd.ProcessState.String()
		close(r.exited)
	}()
	return r, nil
}

// release frees what an exited runner held, and says how it ended.
func (r *runner) release() (status, stderr string) {
	r.kill()
	r.journal.close()
	return r.status, r.stderr.String()
}

// listen passes on the runner's wake-ups. A process that closes the pipe and
// lives on is no runner any more, as when a job has called exec.
func (r *runner) listen(wakeup io.Reader) {
	buffer := make([]byte, 512)
	for {
		if _, err := wakeup.Read(buffer); err != nil {
			break
		}
		notify(r.wakeups)
	}
	select {
	case <-r.exited:
	case <-time.After(handler.StopGrace):
		r.kill()
	}
}
