package exec_test

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/testing/testhost"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/handler/exec"
)

func TestACommandThatCannotStartCostsNoAttempt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "job")
	write := func(script string) { require.NoError(t, os.WriteFile(path, []byte(script), 0o700)) }
	mend := func() { write("#!/bin/sh\n") }
	mend()
	h := testhost.Start(t, exec.New([]string{path}), 2, 0)

	for _, trouble := range []struct {
		detail string
		usable int
		cause  func() (undo func())
	}{
		{"no such file", 0, func() func() {
			require.NoError(t, os.Remove(path))
			return mend
		}},
		{"exec format error", 0, func() func() {
			write("half a program")
			return mend
		}},
		{"text file busy", 0, func() func() {
			file, err := os.OpenFile(path, os.O_WRONLY, 0)
			require.NoError(t, err)
			return func() { require.NoError(t, file.Close()) }
		}},
		{"too many open files", 1, func() func() {
			var limit syscall.Rlimit
			require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
			require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max}))
			return func() { require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }
		}},
	} {
		undo := trouble.cause()
		job := h.Run(format.Job{})
		undo()
		assert.Equal(t, []any{outcome.Returned, trouble.usable, capacity.HandlerAway}, []any{job.Outcome, job.Slots.Usable, job.Slots.Cause})
		assert.Contains(t, job.Slots.Detail, trouble.detail)
		h.AwaitUsable(2)
		assert.Equal(t, outcome.Succeeded, h.Run(format.Job{}).Outcome)
	}
}

func TestATrapRunsAndIsNoSuccess(t *testing.T) {
	const trapping = `trap 'sleep 0.1; echo trapped >&2; touch "$0/trapped"; exit 0' TERM; (touch "$0/ready"; exec sleep 600) & wait`
	for name, script := range map[string]string{"in the command": trapping, "in its child": "(" + trapping + ") & wait"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			h := testhost.Start(t, exec.New([]string{"sh", "-c", script, dir}), 1, 0)
			h.Submit(format.Job{})
			require.Eventually(t, func() bool {
				_, err := os.Stat(filepath.Join(dir, "ready"))
				return err == nil
			}, time.Minute, 5*time.Millisecond)
			h.Pool.Interrupt()
			assert.Equal(t, outcome.Interrupted, h.Next().Outcome)
			assert.FileExists(t, filepath.Join(dir, "trapped"))
		})
	}
}

func TestACommandThatIgnoresTermIsNotTakenForStuck(t *testing.T) {
	t.Parallel()
	h := testhost.Start(t, exec.New([]string{"sh", "-c", "trap '' TERM; sleep 600"}), 1, 200*time.Millisecond)
	assert.Equal(t, *handler.Timeout(200 * time.Millisecond), h.Run(format.Job{}).Report.Failure)
	assert.Empty(t, h.Aborted)
}

func TestADaemonThatKeepsThePipesDoesNotHoldTheJob(t *testing.T) {
	t.Parallel()
	err := run(t.Context(), format.Job{Payload: strings.Repeat("x", 1<<20)}, `exec 3<&0; setsid sleep 600 <&3 >/dev/null & echo $! >&2; exit 1`)
	daemon, err := strconv.Atoi(handler.Describe(err).Message)
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(daemon, syscall.SIGKILL))
}

func TestABlockedLogDoesNotHoldAJob(t *testing.T) {
	unread, log, err := os.Pipe()
	require.NoError(t, err)
	stdout, stderr := os.Stdout, os.Stderr
	os.Stdout, os.Stderr = log, log
	defer func() {
		os.Stdout, os.Stderr = stdout, stderr
		require.NoError(t, unread.Close())
	}()

	err = run(t.Context(), format.Job{}, `head -c 1000000 /dev/zero >&2; echo end >&2; exit 1`)
	assert.True(t, strings.HasSuffix(handler.Describe(err).Message, "end"))

	impatient, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, run(impatient, format.Job{}, `exec head -c 1000000 /dev/zero`), context.DeadlineExceeded)
}

func TestTooLargeAnEnvironmentIsTheJobsFailure(t *testing.T) {
	t.Setenv("LARGE", strings.Repeat("x", 4<<20))
	assert.Equal(t, outcome.Failed, testhost.Start(t, exec.New([]string{"true"}), 1, 0).Run(format.Job{}).Outcome)
}
