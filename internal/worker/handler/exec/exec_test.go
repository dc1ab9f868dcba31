package exec_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/handler/exec"
	"github.com/drover-queue/drover/internal/worker/handler/process"
)

func run(ctx context.Context, job format.Job, script string, args ...string) error {
	runner := exec.New(append([]string{"sh", "-c", script}, args...))
	if err := runner.Boot(ctx); err != nil {
		return err
	}
	return runner.Run(ctx, &handler.Job{Job: job})
}

func TestTheCommandGetsThePayloadAndFactsAsText(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	job := format.Job{Payload: `{"args":["$(exit 1)"]}`, ID: "id\x00", Class: "`false`; A\nB", List: "mail", Failures: 2}
	require.NoError(t, run(t.Context(), job, `{ printf '%s|' "$DROVER_JOB_ID" "$DROVER_JOB_CLASS" "$DROVER_QUEUE" "$DROVER_ATTEMPT"; cat; } >"$0"`, out))
	got, err := os.ReadFile(out)
	require.NoError(t, err)
	assert.Equal(t, "id\ufffd|`false`; A\ufffdB|mail|3|"+job.Payload, string(got))
}

func TestACommandMayIgnoreALargePayload(t *testing.T) {
	require.NoError(t, run(t.Context(), format.Job{Payload: strings.Repeat("x", 4<<20)}, "exit 0"))
}

func TestFailuresSayWhatHappened(t *testing.T) {
	for script, want := range map[string]struct {
		class, message string
		permanent      bool
	}{
		"exit 3":                        {"Drover::Exit3", "exit status 3", false},
		"echo no way >&2; exit 65":      {"Drover::Exit65", "no way", true},
		"echo dying >&2; kill -KILL $$": {"Drover::Signal9", "signal: killed: dying", false},
	} {
		failure := handler.Describe(run(t.Context(), format.Job{}, script))
		assert.Equal(t, []any{want.class, want.message, want.permanent}, []any{failure.Class, failure.Message, failure.Permanent})
		assert.Equal(t, []string{"Drover::ExitError"}, failure.Ancestors)
	}
}

func TestOnlyTheEndOfStderrIsKept(t *testing.T) {
	message := handler.Describe(run(t.Context(), format.Job{}, `printf '%05000d end' 0 >&2; exit 1`)).Message
	assert.Len(t, message, process.TailBytes)
	assert.True(t, strings.HasSuffix(message, " end"))
}

func TestAMissingCommandStopsTheBoot(t *testing.T) {
	require.ErrorContains(t, exec.New([]string{"no-such-program"}).Boot(t.Context()), "no-such-program")
}

// The pipe reaches its end only when the command's child, which ignores SIGTERM, has died too.
func TestNoProcessOutlivesItsJob(t *testing.T) {
	for name, script := range map[string]string{
		"stopped":  `exec 3>"$0"; trap '' TERM; sleep 600 & echo >&3; wait`,
		"finished": `exec 3>"$0"; sleep 600 >/dev/null 2>&1 & echo >&3`,
	} {
		t.Run(name, func(t *testing.T) {
			fifo := filepath.Join(t.TempDir(), "fifo")
			require.NoError(t, syscall.Mkfifo(fifo, 0o600))
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			result := make(chan error, 1)
			go func() { result <- run(ctx, format.Job{}, script, fifo) }()

			pipe, err := os.Open(fifo)
			require.NoError(t, err)
			defer pipe.Close()
			_, err = pipe.Read(make([]byte, 1))
			require.NoError(t, err)
			if name == "stopped" {
				stop()
			}
			_, err = io.ReadAll(pipe)
			require.NoError(t, err)
			assert.Equal(t, name == "stopped", <-result != nil)
		})
	}
}
