// Package resque_test runs whole workers beside real Resque clients and workers.
package resque_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/worker/launch"
)

const patience, tick = time.Minute, 20 * time.Millisecond

var (
	phpHandler  = config.Handler{PHP: &config.PHP{Require: "jobs.php", Command: []string{"php", "-d", "log_errors=0"}}}
	nodeHandler = config.Handler{Native: &config.Command{Command: []string{"node", "worker.js"}}}
	shopQueue   = config.Queue{Keyspace: config.Keyspace{Format: config.Resque}, Name: "default/shop", Lists: []config.List{{Name: "mail"}}}
)

// site is a Redis, and a directory in which jobs note their runs.
type site struct {
	t     *testing.T
	redis *testredis.Server
	dir   string
}

func newSite(t *testing.T) *site {
	t.Helper()
	return &site{t: t, redis: testredis.Start(t), dir: t.TempDir()}
}

// run starts a worker, and returns a function that drains it.
func (s *site) run(cfg config.Worker) (stop func()) {
	cfg.Redis = s.redis.Config()
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func() { result <- launch.Run(ctx, cfg) }()
	stop = sync.OnceFunc(func() {
		cancel()
		require.NoError(s.t, <-result)
	})
	s.t.Cleanup(stop)
	return stop
}

func (s *site) work(h config.Handler, policy config.Policy) (stop func()) {
	return s.run(config.Worker{
		Queue: shopQueue, Handler: h, Concurrency: 2, DrainTimeout: patience, Settings: &config.Settings{Policy: policy},
	})
}

// node calls a method of node-resque's Queue.
func (s *site) node(method string, args ...any) gjson.Result {
	s.t.Helper()
	require.DirExists(s.t, "node_modules/node-resque", "run `npm ci` in test/resque")
	text, err := json.Marshal(append([]any{}, args...))
	require.NoError(s.t, err)
	cmd := exec.CommandContext(s.t.Context(), "node", "client.js", s.redis.Addr, method, string(text))
	cmd.Stderr = s.t.Output()
	answer, err := cmd.Output()
	require.NoError(s.t, err)
	return gjson.ParseBytes(answer)
}

// task is the arguments of a job in jobs.php and worker.js.
func (s *site) task(name string) []any { return []any{map[string]string{"dir": s.dir, "name": name}} }

// release ends the Wait jobs.
func (s *site) release() { require.NoError(s.t, os.WriteFile(filepath.Join(s.dir, "go"), nil, 0o600)) }

// runs lists the runs so far, each as "LANGUAGE NAME".
func (s *site) runs() []string {
	text, _ := os.ReadFile(filepath.Join(s.dir, "runs")) // There is no file before the first run.
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
}

func (s *site) await(what string, condition func() bool) {
	s.t.Helper()
	require.Eventually(s.t, condition, patience, tick, what)
}

func (s *site) awaitRuns(count int) []string {
	s.t.Helper()
	s.await("runs", func() bool { return len(s.runs()) >= count })
	return s.runs()
}

// awaitLastRecords waits until `failed` holds just that many records, all after the given retries.
func (s *site) awaitLastRecords(count, retries int) {
	s.t.Helper()
	s.await("the last failure records", func() bool {
		records := s.redis.Client.LRange(context.Background(), "resque:failed", 0, -1).Val()
		for _, record := range records {
			if gjson.Get(record, "payload.attempts").Int() != int64(retries) {
				return false
			}
		}
		return len(records) == count
	})
}

func retries(limit int) config.Policy {
	return config.Policy{Retries: config.Retries{MaxRetries: &limit, Backoff: &config.Backoff{Constant: new(10 * time.Millisecond)}}}
}
