// Package exec runs each job as a command, with the payload on its standard input.
package exec

import (
	"context"
	"fmt"
	"io"
	"os"
	osexec "os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/handler/process"
)

const (
	// permanentStatus is EX_DATAERR in sysexits.h.
	permanentStatus = 65
	// errorClass is the ancestor of Drover::Exit1, Drover::Signal9 and the like.
	errorClass = "Drover::ExitError"
)

// Runner is the `exec` handler.
type Runner struct {
	argv []string
	env  []string
}

// New returns a Runner for a command and its arguments.
func New(argv []string) *Runner { return &Runner{argv: slices.Clone(argv), env: os.Environ()} }

// Boot refuses a command that is not there, before it can cost any job an attempt.
func (r *Runner) Boot(context.Context) (err error) {
	r.argv[0], err = osexec.LookPath(r.argv[0])
	return err
}

// Run implements handler.Runner.
func (r *Runner) Run(ctx context.Context, job *handler.Job) error {
	facts := job.Facts()
	var stderr process.Tail
	cmd := process.Command(ctx, r.argv)
	cmd.Env = append(slices.Clip(r.env),
		"DROVER_JOB_ID="+facts.ID, "DROVER_JOB_CLASS="+facts.Class, "DROVER_QUEUE="+facts.List, "DROVER_ATTEMPT="+facts.Attempt)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(job.Payload), os.Stdout, io.MultiWriter(&stderr, os.Stderr)
	err := cmd.Run()
	if cmd.ProcessState == nil {
		return fmt.Errorf("starting the command: %w", err)
	}
	// What the command left behind would outlive the job, and run beside its retry.
	_ = process.SignalGroup(cmd.Process.Pid, syscall.SIGKILL) // Usually there is nothing.
	if cmd.ProcessState.Success() {
		return nil
	}
	return failure(cmd.ProcessState, stderr.String())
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
