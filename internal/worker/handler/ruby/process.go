package ruby

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/handler/process"
)

// rubyProcess is the worker's end of a runner, or of their parent.
type rubyProcess struct {
	// pid is zero until a fork has been made.
	pid      int
	life     context.Context //nolint:containedctx // It ends when the process is to be killed.
	kill     context.CancelFunc
	pipes    *pipes
	commands *commands
	// stderr is shared by a parent and its forks.
	stderr *process.Stderr

	// hasNews is set, and the dispatcher woken, at each wake-up and at the exit.
	hasNews atomic.Bool
	wake    chan struct{}
	exited  chan struct{}
	// status says how the process ended, once exited is closed.
	status string
}

func newProcess(pipes *pipes, greeting []byte, wake chan struct{}) *rubyProcess {
	p := &rubyProcess{pipes: pipes, commands: newCommands(greeting), wake: wake, exited: make(chan struct{})}
	p.life, p.kill = context.WithCancel(context.Background())
	return p
}

// startRuby boots the app in a new process, which is a parent if the app is to be forked.
func startRuby(cfg config.Worker, wake chan struct{}) (*rubyProcess, error) {
	greeting, err := greeting(cfg, nil)
	if err != nil {
		return nil, err
	}
	stderr, theirStderr, err := process.NewStderr()
	if err != nil {
		return nil, err
	}
	defer closeAll(theirStderr)
	openCommands := os.Pipe
	if cfg.Handler.Ruby.Forks() {
		openCommands = socketPair
	}
	pipes, err := openPipes(openCommands)
	if err != nil {
		return nil, err
	}
	defer pipes.closeTheirs()

	p := newProcess(pipes, greeting, wake)
	cmd := process.Command(p.life, commandLine(cfg.Handler.Ruby))
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles, p.stderr = os.Stdout, theirStderr, pipes.theirs, stderr
	if err := cmd.Start(); err != nil {
		p.release()
		return nil, fmt.Errorf("%w; handler.ruby.command says how to start Ruby", err)
	}
	p.follow(cmd.Process.Pid, func() string {
		_ = cmd.Wait()                                            // The state says more.
		_ = process.SignalGroup(cmd.Process.Pid, syscall.SIGKILL) // Usually no child is left.
		stderr.AwaitClose()
		return cmd.ProcessState.String()
	})
	p.commands.flush()
	return p, nil
}

// follow starts talking to the process. wait returns its status once it has exited.
func (p *rubyProcess) follow(pid int, wait func() (status string)) {
	p.pid = pid
	go p.commands.writeTo(p.pipes.commands, p.exited)
	go p.listen(p.pipes.wakeup)
	go func() { p.end(wait()) }()
}

func (p *rubyProcess) end(status string) {
	p.status = status
	close(p.exited)
	p.announce()
}

func (p *rubyProcess) announce() {
	p.hasNews.Store(true)
	notify(p.wake)
}

// takeNews reports whether the journal is worth reading, and whether that will be for the last time.
func (p *rubyProcess) takeNews() (news, exited bool) {
	if !p.hasNews.Swap(false) {
		return false, false
	}
	select {
	case <-p.exited:
		return true, true
	default:
		return true, false
	}
}

// bootError is for a process that has exited before it was ready.
func (p *rubyProcess) bootError() error { return fmt.Errorf("%s: %s", p.status, p.stderr.Take()) }

// release frees what a process held.
func (p *rubyProcess) release() {
	p.kill()
	p.pipes.closeOurs()
}

// listen passes on the wake-ups. A process that closes the pipe and lives on
// is no runner any more, as when a job has called exec.
func (p *rubyProcess) listen(wakeup io.Reader) {
	buffer := make([]byte, 512)
	for {
		if _, err := wakeup.Read(buffer); err != nil {
			break
		}
		p.announce()
	}
	select {
	case <-p.exited:
	case <-time.After(handler.StopGrace):
		p.kill()
	}
}
