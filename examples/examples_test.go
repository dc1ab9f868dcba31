package examples_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/testing/testredis"
)

const patience = 2 * time.Minute

// app is an example under `drover dev`, in a directory of its own.
type app struct {
	*testing.T
	bin, dir, redisURL string
}

func TestExamples(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	out, err := exec.Command("go", "build", "-o", bin, "../cmd/drover", "../cmd/drover-worker", "./go", "./http").CombinedOutput()
	require.NoError(t, err, string(out))
	for name, test := range map[string]func(*app){"go": mailer, "http": invoices, "exec": archive, "handover": handover} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(&app{T: t, bin: bin, dir: t.TempDir()})
		})
	}
}

func TestDemo(t *testing.T) {
	t.Parallel()
	out, err := exec.Command("go", "run", "./demo").CombinedOutput()
	require.NoError(t, err, string(out))
	assert.Regexp(t, `(?s)0 -> \d+ workers.*= backoff 2s.*-> 0 workers`, string(out))
}

func mailer(a *app) {
	require.NoError(a, os.Symlink(filepath.Join(a.bin, "go"), filepath.Join(a.dir, "mailer")))
	a.copy("go/queue.yaml")
	a.dev()
	a.drover("enqueue", "SendWelcome", `["ada@example.com", "Ada"]`)
	a.drover("enqueue", "SendWelcome", `["nobody"]`)
	a.await(2, 1, "to ada@example.com: Welcome, Ada!", "to ada@example.com: Three things")
	assert.Contains(a, a.drover("jobs", "dead"), "missing '@'")
}

func invoices(a *app) {
	address, err := testredis.FreeAddr()
	require.NoError(a, err)
	a.start(exec.Command(filepath.Join(a.bin, "http"), "-listen", address))
	a.copy("http/queue.yaml", "127.0.0.1:8000", address)
	a.dev()
	a.drover("enqueue", "RenderInvoice", "[7]")
	a.drover("enqueue", "RenderInvoice", `["seven"]`)
	a.await(1, 1, `order 7 on attempt "2"`)
}

func archive(a *app) {
	a.copy("exec/job.sh")
	a.copy("exec/queue.yaml", "/tmp/drover-archive", a.dir)
	a.dev()
	id := strings.TrimSpace(a.drover("enqueue", "Archive", `[{"order":7}]`))
	a.drover("enqueue", "Prune")
	a.drover("enqueue", "Shred")
	a.await(2, 1)
	saved, err := exec.Command("gzip", "-dc", filepath.Join(a.dir, id+".json.gz")).Output()
	require.NoError(a, err)
	assert.Contains(a, string(saved), `"args":[{"order":7}]`)
}

// handover checks that `drover work` becomes the small worker beside it.
func handover(a *app) {
	a.redisURL = testredis.Start(a).URL()
	a.copy("exec/job.sh")
	a.copy("exec/queue.yaml", "[./job.sh]", `[sh, -c, "cat /proc/$PPID/comm || ps -o comm= -p $PPID"]`)
	a.drover("enqueue", "Any")
	a.start(a.command("work"))
	a.await(1, 0, "drover-worker\n")
}

// copy takes an example's file, with pairs of texts replaced.
func (a *app) copy(name string, replacements ...string) {
	text, err := os.ReadFile(name)
	require.NoError(a, err)
	require.NoError(a, os.WriteFile(filepath.Join(a.dir, filepath.Base(name)), []byte(strings.NewReplacer(replacements...).Replace(string(text))), 0o700))
}

func (a *app) command(args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(a.bin, "drover"), append(args, "-f", "queue.yaml", "--redis", a.redisURL)...)
	cmd.Dir = a.dir
	return cmd
}

func (a *app) drover(args ...string) string {
	out, err := a.command(args...).CombinedOutput()
	require.NoError(a, err, string(out))
	return string(out)
}

// start runs a program until the test ends, with what it prints in a file.
func (a *app) start(cmd *exec.Cmd) {
	log, err := os.OpenFile(filepath.Join(a.dir, "log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	require.NoError(a, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(a, cmd.Start())
	a.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	})
}

func (a *app) log() string {
	text, _ := os.ReadFile(filepath.Join(a.dir, "log"))
	return string(text)
}

func (a *app) dev() {
	a.start(a.command("dev", "--listen", "127.0.0.1:0", "--redis-listen", "127.0.0.1:0"))
	require.EventuallyWithT(a, func(c *assert.CollectT) { assert.Contains(c, a.log(), "Dashboard: ") }, patience, 50*time.Millisecond)
	_, rest, _ := strings.Cut(a.log(), "Redis:")
	a.redisURL = strings.Fields(rest)[0]
}

func (a *app) await(succeeded, dead int, printed ...string) {
	require.EventuallyWithT(a, func(c *assert.CollectT) {
		var status []struct {
			Succeeded int
			Dead      struct{ Jobs int }
		}
		out, _ := a.command("status", "-o", "json").Output()
		require.NoError(c, json.Unmarshal(out, &status))
		assert.Equal(c, [2]int{succeeded, dead}, [2]int{status[0].Succeeded, status[0].Dead.Jobs}, a.log())
	}, patience, 500*time.Millisecond)
	for _, text := range printed {
		assert.Contains(a, a.log(), text)
	}
}
