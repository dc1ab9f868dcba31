package handler_test

import (
	"context"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/testing/testhost"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/handler/process"
	"github.com/drover-queue/drover/internal/worker/memory"
)

// leaker is a Resident whose one process keeps two megabytes of each job.
type leaker struct {
	t             *testing.T
	cmd           *exec.Cmd
	jobs, answers *os.File
	pid, boots    atomic.Int64
}

func (l *leaker) Boot(ctx context.Context) error { return l.Recover(ctx, 0) }

func (l *leaker) Recover(context.Context, int) error {
	if l.pid.Load() != 0 {
		return nil
	}
	l.cmd = process.Command(l.t.Context(), []string{"php", "-r", `while ((print ".") && fgets(STDIN)) { $kept[] = str_repeat("x", 2 << 20); usleep(10000); }`})
	jobs, _ := l.cmd.StdinPipe()
	answers, _ := l.cmd.StdoutPipe()
	if err := l.cmd.Start(); err != nil {
		return err
	}
	l.jobs, l.answers = jobs.(*os.File), answers.(*os.File)
	l.pid.Store(int64(l.cmd.Process.Pid))
	l.boots.Add(1)
	_, err := l.answers.Read(make([]byte, 1))
	return err
}

func (l *leaker) Run(context.Context, *handler.Job) error {
	_, _ = l.jobs.WriteString("\n")
	_, err := l.answers.Read(make([]byte, 1))
	return err
}

func (l *leaker) PID(int) int { return int(l.pid.Load()) }

func (l *leaker) Stop(int) {
	l.pid.Store(0)
	_ = l.jobs.Close()
	assert.NoError(l.t, l.cmd.Wait())
}

func TestAPoolReplacesAResidentBeforeItFillsTheContainer(t *testing.T) {
	t.Parallel()
	const limit = 80 << 20
	runner := &leaker{t: t}
	h := testhost.New(t, runner, 1, 0)
	h.Pool.PutInContainer(func() memory.Usage { return memory.Usage{Used: memory.Resident(runner.PID(0)), Limit: limit} })
	require.NoError(t, h.Boot())
	assert.Equal(t, []capacity.Process{{PID: runner.PID(0), State: capacity.Serving}}, h.Pool.Processes())

	for runner.boots.Load() < 3 {
		if job := h.Run(format.Job{}); job.Outcome == outcome.Returned {
			assert.Equal(t, capacity.LowMemory, job.Slots.Cause)
			h.AwaitUsable(1)
		} else {
			require.Equal(t, outcome.Succeeded, job.Outcome)
			require.Less(t, memory.Resident(runner.PID(0)), int64(limit))
		}
	}
}
