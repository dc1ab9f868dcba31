package chaos_test

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/test/chaos/ledger"
)

const (
	// patience covers the slowest recovery, which is a lease of grace after a lease, on a busy machine.
	patience   = 4 * store.Lease
	pollEvery  = 100 * time.Millisecond
	maxRetries = 2
)

// rig is one Redis, its workers, the jobs that they are given, and what has been done to them.
type rig struct {
	*testing.T
	// random belongs to the scenario's goroutine.
	random *rand.Rand
	ledger string
	// settings are the Queue's. Workers publish them, unless cfg.Settings is cleared.
	settings *config.Settings
	// cfg and reach, which turns a link's address into settings, apply to the workers started from now on.
	cfg   config.Worker
	reach func(address string) config.Redis
	// command returns what starts a worker, and may change its settings.
	command func(*worker, *config.Worker) []string
	// ruleTimeout, if set, is that of a rule for every class.
	ruleTimeout time.Duration
	// upstream, if set, is where links lead in place of the master.
	upstream string

	master atomic.Pointer[testredis.Server]
	// queue and keys are the producer's, which no link can break.
	queue *store.Queue
	keys  *format.Keys

	fleet     []*worker
	load      load
	workflows workflows
	// healing counts the faults that have yet to run their course.
	healing sync.WaitGroup
	record  record
	// cancellations are by job id, and belong to the scenario's goroutine.
	cancellations map[int]cancellation
	// periods, if a test begins any, are those in which the limits are audited.
	periods     []period
	rulePeriods []rulePeriod
}

func newRig(t *testing.T, f config.Format) *rig {
	name := fnv.New64()
	_, _ = name.Write([]byte(t.Name())) // A hash takes every write.
	r := &rig{
		T: t, random: rand.New(rand.NewPCG(*seed, name.Sum64())), ledger: filepath.Join(t.TempDir(), "ledger"),
		reach:  func(address string) config.Redis { return config.Redis{URL: "redis://" + address} },
		record: record{inFlight: map[jobInFlight]bool{}, faults: map[string]int{}, killed: map[int]bool{}, timedOut: map[attempt]bool{}},
		cfg: config.Worker{
			Queue: config.Queue{
				Keyspace: config.Keyspace{Format: f}, Name: "chaos/jobs",
				Lists: []config.List{{Name: lists[0], Weight: 2}, {Name: lists[1]}},
			},
			Concurrency: 5, DrainTimeout: time.Hour,
			Settings: &config.Settings{KeepFinished: config.KeepArguments, Policy: config.Policy{
				Retries: config.Retries{MaxRetries: new(maxRetries), Backoff: &config.Backoff{Constant: new(100 * time.Millisecond)}},
				Rules:   []config.Rule{{Errors: []string{"ledger.GoneError"}, Action: config.Discard}},
			}},
		},
	}
	r.settings, r.command = r.cfg.Settings, r.ledgerWorker(program("worker"))
	require.NoError(t, os.WriteFile(r.ledger, nil, 0o600))
	return r
}

func (r *rig) timeout() time.Duration { return cmp.Or(r.ruleTimeout, r.cfg.JobTimeout) }

// use makes a server the master, for the rig and for every new connection through a link.
func (r *rig) use(server *testredis.Server) {
	r.master.Store(server)
	r.queue = r.dial(server.Config()).Queue(r.cfg.Queue)
	r.keys = r.queue.Format.Keys()
}

func (r *rig) dial(cfg config.Redis) *store.Conn {
	conn, err := store.Dial(cfg, store.Options{})
	require.NoError(r, err)
	r.Cleanup(func() { _ = conn.Close() })
	return conn
}

// serveAllLists uses a pattern, in a format that has them.
func (r *rig) serveAllLists() {
	if r.cfg.Queue.Format != config.Laravel {
		r.cfg.Queue.Lists = []config.List{{Name: config.AllLists}}
	}
}

// startRedis starts the master with these arguments.
func (r *rig) startRedis(args ...string) { r.use(testredis.Start(r, args...)) }

func (r *rig) redis() *redis.Client { return r.master.Load().Client }

func (r *rig) do(command ...any) {
	r.Helper()
	require.NoError(r, r.redis().Do(r.Context(), command...).Err())
}

// await reports whether the condition came to hold, and fails the test if not. Any goroutine may call it.
func (r *rig) await(what string, condition func() bool) bool {
	r.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(pollEvery) {
		if r.Context().Err() != nil {
			return false
		}
		if time.Now().After(deadline) {
			return assert.Fail(r, "waited in vain until "+what, r.state())
		}
	}
	return true
}

// until is await for the scenario's own goroutine, which it ends on failure.
func (r *rig) until(what string, condition func() bool) {
	r.Helper()
	if !r.await(what, condition) {
		r.FailNow()
	}
}

// between picks the length of a fault, or of the calm before the next.
func (r *rig) between(least, most time.Duration) time.Duration {
	return least + time.Duration(r.random.Int64N(int64(most-least)))
}

func (r *rig) entries() []ledger.Entry {
	entries, err := ledger.Read(r.ledger)
	assert.NoError(r, err)
	return entries
}

// count returns how often an event is in the ledger.
func (r *rig) count(event ledger.Event) (n int) {
	for _, entry := range r.entries() {
		if entry.Event == event {
			n++
		}
	}
	return n
}

func (r *rig) ledgerSize() int64 {
	info, err := os.Stat(r.ledger)
	require.NoError(r, err)
	return info.Size()
}

// awaitWork returns once a few dozen more runs are in the ledger.
func (r *rig) awaitWork() {
	r.Helper()
	before := r.ledgerSize()
	r.until("jobs run", func() bool { return r.ledgerSize() > before+1<<10 })
}

// timedKeys are the sets in which jobs wait for their time.
func (r *rig) timedKeys() (keys []string) {
	for _, source := range r.keys.Sources(lists) {
		if !source.Buckets {
			keys = append(keys, source.Key)
		}
	}
	return keys
}

// unfinished returns the keys that hold jobs other than dead ones, or tokens for them, as of one moment.
func (r *rig) unfinished() []string {
	patterns := []any{
		r.keys.List("*").Key, r.queue.InFlight("*").Key, r.keys.Bucket("*").Key, r.queue.Lanes().Jobs().Key,
	}
	for _, key := range r.timedKeys() {
		patterns = append(patterns, key)
	}
	keys, err := r.redis().Eval(r.Context(), `
		local found = {}
		for _, pattern in ipairs(ARGV) do
			for _, key in ipairs(redis.call('KEYS', pattern)) do found[#found + 1] = key end
		end
		return found`, nil, patterns...).StringSlice()
	require.NoError(r, err)
	return keys
}

// state describes what could be holding jobs back.
func (r *rig) state() string {
	var text strings.Builder
	for _, key := range r.redis().Keys(r.Context(), "*").Val() {
		switch r.redis().Type(r.Context(), key).Val() {
		case "list":
			fmt.Fprintf(&text, "%s has %d\n", key, r.redis().LLen(r.Context(), key).Val())
		case "zset":
			fmt.Fprintf(&text, "%s has %d\n", key, r.redis().ZCard(r.Context(), key).Val())
		case "hash":
			if strings.HasPrefix(key, r.keys.Own) {
				fmt.Fprintf(&text, "%s is %.300v\n", key, r.redis().HGetAll(r.Context(), key).Val())
			}
		}
	}
	return fmt.Sprintf("At %d ms:\n%s", time.Now().UnixMilli(), &text)
}

// awaitEmpty waits for as long as jobs keep running, and does the chores at each look.
func (r *rig) awaitEmpty(chores ...func()) {
	r.Helper()
	size, grew := r.ledgerSize(), time.Now()
	for ; len(r.unfinished()) > 0; time.Sleep(pollEvery) {
		for _, chore := range chores {
			chore()
		}
		if now := r.ledgerSize(); now > size {
			size, grew = now, time.Now()
		}
		if time.Since(grew) > patience {
			r.Fatalf("jobs are stranded in %q. %s", r.unfinished(), r.state())
		}
	}
}

// finish lets the work run out, stops the workers, and audits the ledger.
func (r *rig) finish() {
	r.healing.Wait()
	r.stopLoad()
	// Workers return what they hold as they leave, which would hide a stranded job.
	r.awaitEmpty()
	r.awaitIdleLanes()
	for _, w := range r.healthy() {
		r.terminate(w)
	}
	r.healing.Wait()
	assert.Empty(r, r.unfinished(), "jobs came back after they had ended")
	r.audit()
	r.auditFinished()
	r.auditLimits()
	r.auditRules()
	r.auditBatches()
}
