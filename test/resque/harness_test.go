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

// rig is a Redis, and a directory in which jobs note their runs.
type rig struct {
	t     *testing.T
	redis *testredis.Server
	dir   string
}

func newRig(t *testing.T) *rig {
	t.Helper()
	return &rig{t: t, redis: testredis.Start(t), dir: t.TempDir()}
}

// run starts a worker, and returns a function that drains it.
func (r *rig) run(cfg config.Worker) (stop func()) {
	cfg.Redis = r.redis.Config()
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func() { result <- launch.Run(ctx, cfg) }()
	stop = sync.OnceFunc(func() {
		cancel()
		require.NoError(r.t, <-result)
	})
	r.t.Cleanup(stop)
	return stop
}

func (r *rig) work(h config.Handler, policy config.Policy) (stop func()) {
	return r.run(config.Worker{
		Queue: shopQueue, Handler: h, Concurrency: 2, DrainTimeout: patience, Settings: &config.Settings{Policy: policy},
	})
}

// node calls a method of node-resque's Queue.
func (r *rig) node(method string, args ...any) gjson.Result {
	r.t.Helper()
	require.DirExists(r.t, "node_modules/node-resque", "run `npm ci` in test/resque")
	text, err := json.Marshal(append([]any{}, args...))
	require.NoError(r.t, err)
	cmd := exec.CommandContext(r.t.Context(), "node", "client.js", r.redis.Addr, method, string(text))
	cmd.Stderr = r.t.Output()
	answer, err := cmd.Output()
	require.NoError(r.t, err)
	return gjson.ParseBytes(answer)
}

// task is the arguments of a job in jobs.php and worker.js.
func (r *rig) task(name string) []any { return []any{map[string]string{"dir": r.dir, "name": name}} }

// release ends the Wait jobs.
func (r *rig) release() { require.NoError(r.t, os.WriteFile(filepath.Join(r.dir, "go"), nil, 0o600)) }

// runs lists the runs so far, each as "LANGUAGE NAME".
func (r *rig) runs() []string {
	text, _ := os.ReadFile(filepath.Join(r.dir, "runs")) // There is no file before the first run.
	return strings.FieldsFunc(string(text), func(c rune) bool { return c == '\n' })
}

func (r *rig) await(what string, condition func() bool) {
	r.t.Helper()
	require.Eventually(r.t, condition, patience, tick, what)
}

func (r *rig) awaitRuns(count int) []string {
	r.t.Helper()
	r.await("runs", func() bool { return len(r.runs()) >= count })
	return r.runs()
}

// awaitLastRecords waits until `failed` holds just that many records, all after the given retries.
func (r *rig) awaitLastRecords(count, retries int) {
	r.t.Helper()
	r.await("the last failure records", func() bool {
		records := r.redis.Client.LRange(context.Background(), "resque:failed", 0, -1).Val()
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
