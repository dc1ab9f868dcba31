// Package laravel_test runs whole workers on a real Laravel app, beside Laravel's own.
package laravel_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testlaravel"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/tools/inspect"
	"github.com/drover-queue/drover/internal/worker/handler/process"
	"github.com/drover-queue/drover/internal/worker/launch"
)

const (
	patience, tick = 2 * time.Minute, 50 * time.Millisecond
	listKey        = testlaravel.Prefix + "queues:default"
)

// TestMain makes this program a worker if it is configured as one, so that a test can signal and kill it.
func TestMain(m *testing.M) {
	if os.Getenv(config.EnvConfig) == "" {
		os.Exit(m.Run())
	}
	if err := launch.RunFromEnv(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// rig is an app, its Redis, and the configuration of its workers.
type rig struct {
	*testing.T
	testlaravel.App
	redis *testredis.Server
	cfg   config.Worker
	queue *store.Queue
}

// each runs a test on each version of Laravel. env is for the app's .env.
func each(t *testing.T, test func(*rig), env ...string) {
	t.Parallel()
	testlaravel.ForEach(t, func(t *testing.T, php testlaravel.PHP) { test(newRig(t, php, env...)) })
}

// once is for what does not depend on Laravel's version.
func once(t *testing.T, env ...string) *rig {
	t.Parallel()
	return newRig(t, testlaravel.Default(), env...)
}

func newRig(t *testing.T, php testlaravel.PHP, env ...string) *rig {
	r := &rig{T: t, redis: testredis.Start(t)}
	r.App = php.NewApp(t, r.redis.Addr, env...)
	r.cfg = config.Worker{
		Queue: config.Queue{
			Keyspace: config.Keyspace{Format: config.Laravel, Prefix: testlaravel.Prefix}, Name: "default/shop", Lists: []config.List{{Name: "default"}},
		},
		Handler: config.Handler{Laravel: &config.LaravelApp{Directory: r.Dir, Command: php}},
		Redis:   r.redis.Config(), Concurrency: 1, DrainTimeout: patience, Settings: &config.Settings{},
	}
	conn, err := store.Dial(r.cfg.Redis, store.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	r.queue = conn.Queue(r.cfg.Queue)
	t.Cleanup(func() {
		if t.Failed() {
			log, _ := os.ReadFile(filepath.Join(r.Dir, "storage/log"))
			errors := slices.DeleteFunc(strings.Split(string(log), "\n"), func(line string) bool { return !strings.Contains(line, ".ERROR: ") })
			t.Logf("notes:\n%s\nthe app's log:\n%s", strings.Join(r.Notes(), "\n"), strings.Join(errors, "\n"))
		}
	})
	return r
}

// pod is a worker's process.
type pod struct {
	*exec.Cmd
	wait   func() error
	output strings.Builder
}

func (r *rig) start(cmd *exec.Cmd) *pod {
	p := &pod{Cmd: cmd, wait: sync.OnceValue(cmd.Wait)}
	cmd.Stdout, cmd.Stderr = &p.output, &p.output
	require.NoError(r, cmd.Start())
	r.Cleanup(func() {
		p.kill()
		assert.NotContains(r, p.output.String(), "DATA RACE")
		if r.Failed() {
			r.Logf("%s printed:\n%s", cmd, &p.output)
		}
	})
	return p
}

func (r *rig) work(env ...string) *pod {
	cmd := process.Command(context.Background(), []string{os.Args[0]})
	cmd.Env = slices.Concat(os.Environ(), r.cfg.Environ(), env)
	return r.start(cmd)
}

func (p *pod) kill() {
	_ = p.Process.Kill() // It may have exited.
	_ = p.wait()
}

func (r *rig) drain(p *pod) {
	require.NoError(r, p.Process.Signal(syscall.SIGTERM))
	require.NoError(r, p.wait())
}

func (r *rig) dispatch(code string) { r.Eval(r, code) }

// release ends a job's await(name).
func (r *rig) release(name string) {
	require.NoError(r, os.WriteFile(filepath.Join(r.Dir, "storage", name), nil, 0o600))
}

func (r *rig) await(what string, condition func() bool) {
	r.Helper()
	require.Eventually(r, condition, patience, tick, "waiting for %s", what)
}

// notesOf returns what was noted under a name, without the name.
func (r *rig) notesOf(name string) []string { return byName(r.Notes())[name] }

func byName(lines []string) map[string][]string {
	named := map[string][]string{}
	for _, line := range lines {
		name, rest, _ := strings.Cut(line, " ")
		named[name] = append(named[name], rest)
	}
	return named
}

// awaitNotes waits until a name has as many notes as are given, and checks that each starts as given.
func (r *rig) awaitNotes(name string, starts ...string) {
	r.Helper()
	r.await(fmt.Sprintf("%s to note %q", name, starts), func() bool { return len(r.notesOf(name)) >= len(starts) })
	notes := r.notesOf(name)
	require.True(r, slices.EqualFunc(notes, starts, strings.HasPrefix), "%s noted %q, and not %q", name, notes, starts)
}

// row is a failed job in the app's store.
type row struct {
	ID, Connection, Queue, Payload, Exception string
}

func (r *rig) rows() (rows []row) {
	// This is much quicker than booting the app.
	const read = `echo json_encode((new PDO("sqlite:storage/database"))->query("select coalesce(uuid, cast(id as text)) as id, connection, queue, payload, exception from failed_jobs order by rowid")->fetchAll(PDO::FETCH_ASSOC));`
	out, err := r.Cmd(r.Context(), "-r", read).Output()
	require.NoError(r, err)
	require.NoError(r, json.Unmarshal(out, &rows))
	return rows
}

func (r *rig) dead() (entries []format.Entry) {
	for _, member := range r.redis.Client.ZRange(context.Background(), r.queue.Keys.Dead.Key, 0, -1).Val() {
		entry, err := r.queue.Format.Open(r.queue.Keys.Dead, member, "")
		assert.NoError(r, err)
		entries = append(entries, entry)
	}
	return entries
}

func (r *rig) awaitDead(count int) []format.Entry {
	r.Helper()
	r.await(fmt.Sprint(count, " dead jobs"), func() bool { return len(r.dead()) == count })
	return r.dead()
}

// act does what the CLI would to the jobs that mention the text.
func (r *rig) act(action inspect.Action, text string, states ...format.State) {
	inspector := inspect.New(r.queue).Cancelling(store.Cancellation{By: "ada"})
	bulk, err := inspector.CountFor(r.Context(), action, inspect.Filter{States: states, Text: text}, func(inspect.Tally) {})
	require.NoError(r, err)
	tally, err := inspector.ApplyAll(r.Context(), bulk, slog.New(slog.DiscardHandler), func(inspect.Tally) {})
	require.NoError(r, err)
	require.Equal(r, 1, tally.Done)
}

// awaitSlots waits until the one worker publishes them.
func (r *rig) awaitSlots(want capacity.Slots) {
	r.Helper()
	require.EventuallyWithT(r, func(c *assert.CollectT) {
		workers, err := inspect.New(r.queue).Workers(r.Context())
		require.NoError(c, err)
		require.Len(c, workers, 1)
		assert.Equal(c, want, workers[0].Capacity.Slots)
	}, patience, tick)
}

func quickRetries(limit int) config.Retries {
	return config.Retries{MaxRetries: &limit, Backoff: &config.Backoff{Constant: new(10 * time.Millisecond)}}
}
