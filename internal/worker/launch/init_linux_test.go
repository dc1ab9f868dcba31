package launch_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/worker/engine"
	"github.com/drover-queue/drover/internal/worker/handler/process"
	"github.com/drover-queue/drover/internal/worker/launch"
)

// roleVariable has this program play a part in place of running the tests.
const roleVariable = "DROVER_TEST_ROLE"

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "init":
		// Orphans then come to this process, as they do to a container's first.
		check(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
		check(os.Setenv(roleVariable, "worker"))
		code, err := launch.Init()
		check(err)
		os.Exit(code)
	case "sidecar":
		code, err := launch.Sidecar([]string{"sh", "-c", "trap '' TERM; echo deaf; exec sleep 600"}, time.Millisecond)
		check(err)
		os.Exit(code)
	case "worker":
		// It leaves an orphan, says who that is, and exits with the number of the signal that it gets.
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGWINCH)
		orphan, err := exec.Command("sh", "-c", "sleep 600 >/dev/null 2>&1 & echo $!").Output()
		check(err)
		fmt.Println(os.Getpid(), strings.TrimSpace(string(orphan)))
		os.Exit(int((<-signals).(syscall.Signal)))
	case "stopping":
		stopped, _ := engine.UntilStopped(context.Background())
		check(syscall.Kill(os.Getpid(), syscall.SIGWINCH))
		<-stopped.Done()
		os.Exit(0)
	case "go":
		check(launch.Become([]string{"sh", "-c", `echo $$ "$` + config.EnvConfig + `"`}, config.Worker{Concurrency: 7}))
	}
	os.Exit(m.Run())
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func play(t *testing.T, program, role string) *exec.Cmd {
	cmd := process.Command(t.Context(), []string{program})
	cmd.Env = append(os.Environ(), roleVariable+"="+role, config.EnvConfig+"=stale")
	return cmd
}

func startInit(t *testing.T) (cmd *exec.Cmd, worker, orphan int) {
	cmd = play(t, os.Args[0], "init")
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = process.SignalGroup(cmd.Process.Pid, syscall.SIGKILL) })
	_, err = fmt.Fscanln(bufio.NewReader(out), &worker, &orphan)
	require.NoError(t, err)
	return cmd, worker, orphan
}

func TestInitPassesSignalsOnAndTheExitCodeBack(t *testing.T) {
	for _, sent := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGWINCH} {
		cmd, _, _ := startInit(t)
		require.NoError(t, cmd.Process.Signal(sent))
		require.EqualError(t, cmd.Wait(), "exit status "+strconv.Itoa(int(sent)))
	}
}

func TestWithNoTerminalWINCHStopsAWorker(t *testing.T) {
	cmd := play(t, os.Args[0], "stopping")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	require.NoError(t, cmd.Run())
}

func TestInitReapsOrphansAndOutlivesThem(t *testing.T) {
	cmd, worker, orphan := startInit(t)
	require.NoError(t, syscall.Kill(orphan, syscall.SIGTERM))
	require.Eventually(t, func() bool { return syscall.Kill(orphan, 0) != nil }, time.Minute, 5*time.Millisecond, "a zombie is left")
	require.NoError(t, syscall.Kill(worker, syscall.SIGKILL))
	require.EqualError(t, cmd.Wait(), "exit status 137")
}

func TestAnInstalledCopyRunsAndCanBecomeAGoWorker(t *testing.T) {
	dir := t.TempDir()
	require.Error(t, launch.Install(filepath.Join(dir, "missing")))
	// An init container can run twice.
	for range 2 {
		require.NoError(t, launch.Install(dir))
	}
	cmd := play(t, filepath.Join(dir, launch.Program), "go")
	out, err := cmd.Output()
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprintln(cmd.Process.Pid, config.Worker{Concurrency: 7}.JSON()), string(out))
}
