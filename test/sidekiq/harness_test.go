// Package sidekiq_test checks Drover against the real Sidekiq: its client, server, API and Web UI.
// What depends on the version runs on 6.4 and 7.3, and testruby.EnvCommand names another in place of 6.4.
package sidekiq_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/testing/testruby"
	"github.com/drover-queue/drover/internal/worker/handler/process"
)

const (
	patience = time.Minute
	interval = 20 * time.Millisecond
)

var workerProgram string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "drover-worker")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	workerProgram = filepath.Join(dir, "drover-worker")
	if out, err := exec.Command("go", "build", "-o", workerProgram, "../../cmd/drover-worker").CombinedOutput(); err != nil { //nolint:noctx // No test runs yet.
		panic(string(out))
	}
	m.Run()
}

// site is a Redis and a Ruby console on it, which has testdata/console.rb loaded.
type site struct {
	t         *testing.T
	ruby      testruby.Ruby
	redis     *testredis.Server
	questions io.Writer
	answers   *json.Decoder
}

func newSite(t *testing.T, ruby testruby.Ruby) *site {
	s := &site{t: t, ruby: ruby, redis: testredis.Start(t)}
	cmd := ruby.Cmd(t, s.redis.URL(), "testdata/console.rb")
	var err error
	s.questions, err = cmd.StdinPipe()
	require.NoError(t, err)
	answers, err := cmd.StdoutPipe()
	require.NoError(t, err)
	s.answers = json.NewDecoder(bufio.NewReader(answers))
	launch(t, cmd)
	return s
}

// eval returns the value of one line of Ruby, as JSON.
func (s *site) eval(code string) string {
	s.t.Helper()
	_, err := fmt.Fprintln(s.questions, code)
	require.NoError(s.t, err)
	var answer struct {
		Value json.RawMessage `json:"value"`
		Error string          `json:"error"`
	}
	require.NoError(s.t, s.answers.Decode(&answer), "the tests need Ruby with Sidekiq, which `make test` installs")
	require.Empty(s.t, answer.Error, code)
	return string(answer.Value)
}

func (s *site) expect(code, want string) {
	s.t.Helper()
	assert.JSONEq(s.t, want, s.eval(code), code)
}

// await waits for a line of Ruby to have the value given as compact JSON.
func (s *site) await(code, want string) {
	s.t.Helper()
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for deadline := time.Now().Add(patience); s.eval(code) != want; <-ticker.C {
		if time.Now().After(deadline) {
			require.Equal(s.t, want, s.eval(code), code)
		}
	}
}

func (s *site) sidekiqFrom(version string) bool {
	return s.eval(`sidekiq_from?("`+version+`")`) == "true"
}

func (s *site) trace(name string) []string {
	return s.redis.Client.LRange(s.t.Context(), "trace:"+name, 0, -1).Val()
}

func (s *site) awaitTrace(name string, events int) {
	s.t.Helper()
	require.Eventually(s.t, func() bool { return len(s.trace(name)) >= events }, patience, interval, name)
}

func (s *site) startDrover(changes ...func(*config.Worker)) *server {
	cfg := config.Worker{
		Queue: config.Queue{
			Keyspace: config.Keyspace{Format: config.Sidekiq}, Name: "shop/mail",
			Lists: []config.List{{Name: "default"}, {Name: "low"}}, StockPromotion: true,
		},
		Redis:    s.redis.Config(),
		Handler:  config.Handler{Ruby: &config.Ruby{Require: "testdata/app.rb", Command: s.ruby}},
		Settings: &config.Settings{}, Concurrency: 3, DrainTimeout: patience,
	}
	for _, change := range changes {
		change(&cfg)
	}
	return startWorker(s.t, ".", cfg)
}

func (s *site) startStock() *server {
	const program = `$TESTING = false; require "sidekiq/cli"; Sidekiq::CLI.instance.tap(&:parse).run`
	return launch(s.t, s.ruby.Cmd(s.t, s.redis.URL(), "-e", program, "--", "-r", "./testdata/app.rb", "-c", "3", "-q", "default", "-q", "low"))
}

func startWorker(t *testing.T, dir string, cfg config.Worker) *server {
	cmd := process.Command(t.Context(), []string{workerProgram})
	cmd.Dir, cmd.Env = dir, append(os.Environ(), cfg.Environ()...)
	return launch(t, cmd)
}

// server is a process that ends with the test, and whose last output a failed test shows.
type server struct {
	t   *testing.T
	cmd *exec.Cmd
	// log is the path of a file with all its output.
	log    string
	exited chan struct{}
}

func launch(t *testing.T, cmd *exec.Cmd) *server {
	var output process.Tail
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	cmd.Stderr = io.MultiWriter(&output, log)
	if cmd.Stdout == nil {
		cmd.Stdout = cmd.Stderr
	}
	require.NoError(t, cmd.Start())
	s := &server{t: t, cmd: cmd, log: log.Name(), exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(s.exited)
	}()
	t.Cleanup(func() {
		<-s.exited
		require.NoError(t, log.Close())
		if t.Failed() {
			t.Logf("%s:\n%s", cmd.Args[0], output.String())
		}
	})
	return s
}

func (s *server) output() string {
	text, err := os.ReadFile(s.log)
	assert.NoError(s.t, err)
	return string(text)
}

func (s *server) stop() {
	s.t.Helper()
	require.NoError(s.t, s.cmd.Process.Signal(syscall.SIGTERM))
	s.awaitExit()
}

func (s *server) awaitExit() {
	s.t.Helper()
	select {
	case <-s.exited:
		require.Zero(s.t, s.cmd.ProcessState.ExitCode())
	case <-time.After(patience):
		require.FailNow(s.t, "the server did not exit")
	}
}
