package php_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/testing/testhost"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/worker/handler/php"
)

const (
	patience   = 30 * time.Second
	plainApp   = "testdata/plain.php"
	libraryApp = "testdata/library.php"
)

// setup describes a runner under test.
type setup struct {
	app     string
	env     []string
	noFork  bool
	slots   int
	timeout time.Duration
	retries int
	// redis is optional.
	redis *testredis.Server
}

// bothWays runs a test with pcntl and without.
func bothWays(t *testing.T, s setup, test func(*testing.T, *harness)) {
	t.Helper()
	t.Parallel()
	for name, noFork := range map[string]bool{"fork": false, "no pcntl": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := s
			s.noFork = noFork
			test(t, start(t, s))
		})
	}
}

// harness is a pool of PHP processes, and the notes that they leave.
type harness struct {
	setup
	*testhost.Host
	t        *testing.T
	notePath string
}

func prepare(t *testing.T, s setup) *harness {
	h := &harness{setup: s, t: t, notePath: filepath.Join(t.TempDir(), "notes")}
	command := append(append([]string{"env", "NOTES=" + h.notePath}, s.env...), "php", "-d", "memory_limit=32M", "-d", "log_errors=0", "-d", "display_errors=0")
	if s.noFork {
		command = append(command, "-d", "disable_functions=pcntl_fork")
	}
	w := config.Worker{
		Queue:       config.Queue{Keyspace: config.Keyspace{Format: config.Resque, Prefix: "shop"}, Lists: []config.List{{Name: "mail"}}},
		Handler:     config.Handler{PHP: &config.PHP{Require: s.app, Command: command}},
		Concurrency: max(s.slots, 1),
	}
	url := ""
	if s.redis != nil {
		url = "redis://" + s.redis.Addr + "/3"
	}
	h.Host = testhost.New(t, php.New(w, url, h, slog.New(slog.DiscardHandler)), w.Concurrency, s.timeout)
	h.Retries = s.retries
	return h
}

func start(t *testing.T, s setup) *harness {
	t.Helper()
	h := prepare(t, s)
	require.NoError(t, h.Boot())
	return h
}

func (h *harness) Apply(ctx context.Context, writes []format.Write) error {
	for _, write := range writes {
		if h.redis != nil {
			var args []any
			for _, word := range write {
				args = append(args, word)
			}
			h.redis.Client.Do(ctx, args...)
		}
	}
	return nil
}

func (h *harness) StockValue(ctx context.Context, key string) (string, error) {
	if h.redis == nil {
		return "", nil
	}
	return h.redis.Client.Get(ctx, key).Val(), nil
}

// StockWorkers reads the database that the app is given.
func (h *harness) StockWorkers(ctx context.Context, set, _ string) ([]string, error) {
	if h.redis == nil {
		return nil, nil
	}
	return h.appRedis().SMembers(ctx, set).Result()
}

func (h *harness) appRedis() *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: h.redis.Addr, DB: 3})
	h.t.Cleanup(func() { _ = client.Close() })
	return client
}

func (h *harness) job(payload string) format.Job {
	job := format.Job{Payload: payload, List: "mail"}
	require.NoError(h.t, format.For(config.Keyspace{Format: config.Resque}).Parse(&job, ""))
	return job
}

func (h *harness) submit(payload string) { h.Submit(h.job(payload)) }

// next waits for a job, and stores its writes.
func (h *harness) next() testhost.Finished {
	h.t.Helper()
	job := h.Next()
	require.NoError(h.t, h.Apply(h.t.Context(), job.Writes))
	return job
}

func (h *harness) run(payload string) testhost.Finished {
	h.t.Helper()
	h.submit(payload)
	return h.next()
}

func (h *harness) succeed(payload string) {
	h.t.Helper()
	job := h.run(payload)
	require.Equal(h.t, outcome.Succeeded, job.Outcome, "%+v", job.Report)
}

func (h *harness) fail(payload string) retry.Failure {
	h.t.Helper()
	job := h.run(payload)
	require.Equal(h.t, outcome.Failed, job.Outcome)
	return job.Report.Failure
}

// notes returns the app's notes that start with prefix, without it.
func (h *harness) notes(prefix string) []string {
	text, _ := os.ReadFile(h.notePath) // There is no file before the first note.
	var notes []string
	for line := range strings.Lines(string(text)) {
		if note, ok := strings.CutPrefix(strings.TrimSuffix(line, "\n"), prefix); ok {
			notes = append(notes, note)
		}
	}
	return notes
}

func (h *harness) awaitNote(prefix string) string {
	h.t.Helper()
	require.Eventually(h.t, func() bool { return len(h.notes(prefix)) > 0 }, patience, 5*time.Millisecond)
	return h.notes(prefix)[0]
}

// code returns the payload of a job that runs the given PHP.
func code(source string) string {
	text, _ := json.Marshal(source) // A string cannot fail to encode.
	return `{"class":"Code","id":"j1","args":[[` + string(text) + `]]}`
}
