package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

const (
	patience = time.Minute
	// envBeDrover makes the test binary act as the program, for the commands that need a process.
	envBeDrover = "DROVER_TEST_AS_PROGRAM"
)

func TestMain(m *testing.M) {
	if os.Getenv(envBeDrover) != "" {
		os.Exit(Run(context.Background(), os.Args, Streams{os.Stdin, os.Stdout, os.Stderr}))
	}
	// No test may find the developer's own cluster or Redis.
	for name, value := range map[string]string{
		"KUBECONFIG": os.DevNull, "KUBERNETES_SERVICE_HOST": "", config.EnvRedisURL: "", config.EnvRedisPassword: "", config.EnvRedisCA: "",
	} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

type result struct {
	out, err string
	code     int
}

// user runs commands with the same flags each time.
type user struct {
	*testing.T
	flags []string
	dir   string
}

// withFiles saves a manifest, and gives it a Redis of its own.
func withFiles(t *testing.T, manifest string) (user, *testredis.Server) {
	redis := testredis.Start(t)
	u := saved(t, manifest)
	return u.with("--redis", redis.URL()), redis
}

func saved(t *testing.T, manifest string) user {
	dir := t.TempDir()
	path := filepath.Join(dir, "queue.yaml")
	require.NoError(t, os.WriteFile(path, []byte(manifest), 0o600))
	return user{t, []string{"-f", path}, dir}
}

func (u user) with(flags ...string) user {
	u.flags = append(flags, u.flags...)
	return u
}

func (u user) typing(input string, args ...string) result {
	var out, errOut bytes.Buffer
	code := Run(u.Context(), append(append([]string{"drover"}, args...), u.flags...), Streams{strings.NewReader(input), &out, &errOut})
	return result{out.String(), errOut.String(), code}
}

// ok returns the output of a command that must succeed.
func (u user) ok(args ...string) string {
	u.Helper()
	r := u.typing("", args...)
	require.Zero(u, r.code, r.err)
	return r.out
}

// fails returns the complaint of a command that must fail.
func (u user) fails(args ...string) string {
	u.Helper()
	r := u.typing("", args...)
	require.Equal(u, 1, r.code, r.out)
	return r.err
}

func (u user) ids(args ...string) []string {
	u.Helper()
	return strings.Fields(u.ok(append([]string{"jobs", "-o", "name"}, args...)...))
}

// row is queueStatus in a form that can be decoded.
type row struct {
	Status, Reason string
	figures
}

func (u user) status(names ...string) row {
	u.Helper()
	var rows []row
	require.NoError(u, json.Unmarshal([]byte(u.ok(append([]string{"status", "-o", "json"}, names...)...)), &rows))
	require.Len(u, rows, 1)
	return rows[0]
}

func (u user) await(what string, holds func() bool) {
	u.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(25 * time.Millisecond) {
		require.True(u, time.Now().Before(deadline), "waiting for %s", what)
	}
}

// program is a command that runs as a process.
type program struct {
	cmd    *exec.Cmd
	wait   func() error
	mu     sync.Mutex
	output bytes.Buffer
}

func (u user) start(args ...string) *program {
	u.Helper()
	self, err := os.Executable()
	require.NoError(u, err)
	p := &program{cmd: exec.Command(self, append(args, u.flags...)...)}
	p.cmd.Dir, p.cmd.Env = u.dir, append(os.Environ(), envBeDrover+"=1")
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = p, p, time.Second
	require.NoError(u, p.cmd.Start())
	p.wait = sync.OnceValue(p.cmd.Wait)
	u.Cleanup(func() {
		_ = p.cmd.Process.Kill()
		_ = p.wait()
		if u.Failed() {
			u.Logf("drover %s printed:\n%s", args[0], p)
		}
	})
	return p
}

func (p *program) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(text)
}

func (p *program) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// prints waits for a text, and returns the word after it.
func (u user) prints(p *program, text string) string {
	u.Helper()
	u.await(text, func() bool { return strings.Contains(p.String(), text) })
	_, rest, _ := strings.Cut(p.String(), text)
	return append(strings.Fields(rest), "")[0]
}

func (u user) stop(p *program) {
	u.Helper()
	require.NoError(u, p.cmd.Process.Signal(syscall.SIGTERM))
	assert.NoError(u, p.wait())
}

func (u user) touch(name string) {
	require.NoError(u, os.WriteFile(filepath.Join(u.dir, name), nil, 0o600))
}

// queueWith is a Queue whose jobs are a shell script, with further fields of its spec.
func queueWith(name, script string, fields ...string) string {
	command, _ := json.Marshal([]string{"sh", "-c", script})
	return "---\napiVersion: drover.dev/v1alpha1\nkind: Queue\nmetadata: {name: " + name + "}\nspec:\n" +
		"  worker:\n    image: app\n    handler: {exec: {command: " + string(command) + "}}\n  " + strings.Join(fields, "\n  ") + "\n"
}

func policyWith(name, spec string) string {
	return "---\n{apiVersion: drover.dev/v1alpha1, kind: RetryPolicy, metadata: {name: " + name + "}, spec: " + spec + "}\n"
}

func (u user) page(method, url string) string {
	u.Helper()
	request, err := http.NewRequestWithContext(u.Context(), method, url, nil)
	require.NoError(u, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(u, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(u, err)
	return string(text)
}
