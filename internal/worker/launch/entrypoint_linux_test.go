package launch_test

import (
	"bufio"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/worker/handler/process"
	"github.com/drover-queue/drover/internal/worker/launch"
)

// The test binary plays each process of a pod, as its arguments say.
func init() {
	switch role := os.Getenv("DROVER_TEST_POD"); {
	case role == "":
	case len(os.Args) == 2:
		code, err := launch.Start(role)
		check(err)
		os.Exit(code)
	default:
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, syscall.SIGTERM)
		fmt.Println("started")
		<-signals
		fmt.Println("drained")
		os.Exit(0)
	}
}

func TestStopDrainsAWorkerBehindAnyEntrypoint(t *testing.T) {
	for name, script := range map[string]string{
		"execs":         `exec "$@"`,
		"does not exec": `"$@"; true`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			socket, pid, out := startEntrypoint(t, script)
			require.True(t, out.Scan())
			require.NoError(t, launch.Stop(t.Context(), socket, pid))
			require.True(t, out.Scan())
			assert.Equal(t, "drained", out.Text())
		})
	}
}

func TestStopWaitsForAWorkerThatTheEntrypointHasYetToStart(t *testing.T) {
	t.Parallel()
	socket, pid, out := startEntrypoint(t, `trap 'told=1' TERM; echo waiting; until [ "$told" ]; do sleep 0.01; done; "$@"; echo ended`)
	require.True(t, out.Scan())
	require.NoError(t, launch.Stop(t.Context(), socket, pid))
	var last string
	for out.Scan() {
		last = out.Text()
	}
	assert.Equal(t, "ended", last)
}

func startEntrypoint(t *testing.T, script string) (socket string, pid int, out *bufio.Scanner) {
	socket = fmt.Sprint("@", t.Name(), os.Getpid())
	cmd := process.Command(t.Context(), []string{"sh", "-c", script, "sh", os.Args[0], "start"})
	cmd.Env = append(os.Environ(), "DROVER_TEST_POD="+socket)
	pipe, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = process.SignalGroup(cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
	return socket, cmd.Process.Pid, bufio.NewScanner(pipe)
}
