// Package exec runs each job as a command, with the payload on its standard input.
package exec

import (
	"context"
	"errors"
	"fmt"
	"os"
	osexec "os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/handler/process"
)

const (
	// permanentStatus is EX_DATAERR in sysexits.h.
	permanentStatus = 65
	// errorClass is the ancestor of Drover::Exit1, Drover::Signal9 and the like.
	errorClass = "Drover::ExitError"
	// termGrace is the time between TERM and KILL. It leaves enough of StopGrace to collect the processes.
	termGrace = handler.StopGrace - 2*time.Second
)

var shortages = []error{syscall.EAGAIN, syscall.ENOMEM, syscall.EMFILE, syscall.ENFILE}

// Runner is the `exec` handler.
type Runner struct {
	argv []string
	env  []string
}

// New returns a Runner for a command and its arguments.
func New(argv []string) *Runner { return &Runner{argv: slices.Clone(argv), env: os.Environ()} }

// Boot implements handler.Preparer. A command that is not there from the start is a mistake in the Queue.
func (r *Runner) Boot(context.Context) (err error) {
	r.argv[0], err = osexec.LookPath(r.argv[0])
	return err
}

// Recover implements handler.Preparer.
func (r *Runner) Recover(context.Context, int) error {
	if _, err := osexec.LookPath(r.argv[0]); err != nil {
		return cannotStart(err)
	}
	return nil
}

// Run implements handler.Runner.
func (r *Runner) Run(ctx context.Context, job *handler.Job) error {
	cmd, stderr, err := r.start(job)
	if err != nil {
		return cannotStart(err)
	}
	group := cmd.Process.Pid
	stopped := make(chan struct{})
	keepRunning := context.AfterFunc(ctx, func() {
		defer close(stopped)
		process.StopGroup(group, termGrace)
	})
	err = cmd.Wait()
	if !keepRunning() {
		// Whatever status a trap exits with, the work was cut short.
		<-stopped
		stderr.Take() // This gets the trap's last words to the log.
		return context.Cause(ctx)
	}
	stderr.AwaitClose()
	// What the command left behind would outlive the job, and run beside its retry.
	_ = process.SignalGroup(group, syscall.SIGKILL) // Usually there is nothing.
	switch {
	case cmd.ProcessState == nil:
		return fmt.Errorf("waiting for the command: %w", err)
	case cmd.ProcessState.Success():
		return nil
	default:
		return failure(cmd.ProcessState, stderr.Take())
	}
}

func (r *Runner) start(job *handler.Job) (*osexec.Cmd, *process.Stderr, error) {
	stderr, pipe, err := process.NewStderr()
	if err != nil {
		return nil, nil, err
	}
	defer pipe.Close()
	facts := job.Facts()
	cmd := process.Command(context.Background(), r.argv)
	cmd.Env = append(slices.Clip(r.env),
		"DROVER_JOB_ID="+facts.ID, "DROVER_JOB_CLASS="+facts.Class, "DROVER_QUEUE="+facts.List, "DROVER_ATTEMPT="+facts.Attempt)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(job.Payload), os.Stdout, pipe
	return cmd, stderr, cmd.Start()
}

func cannotStart(err error) error {
	// The job's variables are all that differs from one start to the next.
	if errors.Is(err, syscall.E2BIG) {
		return fmt.Errorf("starting the command: %w", err)
	}
	// Where there is too little of something, there may be enough for the other slots.
	shortage := slices.ContainsFunc(shortages, func(shortage error) bool { return errors.Is(err, shortage) })
	return &handler.Unavailable{Cause: capacity.HandlerAway, Detail: "the command cannot start: " + err.Error(), AllSlots: !shortage}
}

func failure(state *os.ProcessState, stderr string) *retry.Failure {
	f := &retry.Failure{
		Class: "Drover::Exit" + strconv.Itoa(state.ExitCode()), Ancestors: []string{errorClass},
		Message: state.String(), Permanent: state.ExitCode() == permanentStatus,
	}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		f.Class = "Drover::Signal" + strconv.Itoa(int(status.Signal()))
		f.Message = strings.TrimSuffix(f.Message+": "+stderr, ": ")
	} else if stderr != "" {
		f.Message = stderr
	}
	return f
}
