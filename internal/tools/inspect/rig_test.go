package inspect_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/redis/scan"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

// The Queue under test serves the list "mail". Jobs in "other" are another Queue's.
const ours, theirs = "mail", "other"

// epoch is long past, so that whatever happens in a test comes after it.
var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

type rig struct {
	*testing.T
	*inspect.Inspector
	redis *redis.Client
	conn  *store.Conn
	queue *store.Queue
	keys  *format.Keys
}

func newRig(t *testing.T, f config.Format) *rig {
	t.Helper()
	t.Parallel()
	server := testredis.Start(t)
	conn, err := store.Dial(server.Config(), store.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	queue := conn.Queue(config.Queue{Keyspace: config.Keyspace{Format: f}, Name: "shop/mail", Lists: []config.List{{Name: ours}}})
	return &rig{t, inspect.New(queue), server.Client, conn, queue, queue.Format.Keys()}
}

func eachFormat(t *testing.T, test func(*rig)) {
	t.Parallel()
	for _, f := range []config.Format{config.Sidekiq, config.Resque} {
		t.Run(string(f), func(t *testing.T) { test(newRig(t, f)) })
	}
}

func (r *rig) write(writes ...format.Write) {
	r.Helper()
	pipe := r.redis.Pipeline()
	for _, write := range writes {
		args := make([]any, len(write))
		for i, arg := range write {
			args[i] = arg
		}
		pipe.Do(r.Context(), args...)
	}
	_, err := pipe.Exec(r.Context())
	require.NoError(r, err)
}

// failure returns the writes with which a worker makes a job retrying or dead.
func (r *rig) failure(job format.Job, state format.State, at time.Time) []format.Write {
	decision := retry.Decision{Action: config.Dead}
	if state == format.Retrying {
		decision = retry.Decision{Action: config.Retry, Backoff: time.Minute}
	}
	_, writes := r.queue.Format.Fail(&job, format.Report{
		Failure: retry.Failure{Class: job.Class + "Error", Message: "bad " + job.Args}, Decision: decision, Failed: at,
	})
	return writes
}

// put returns the writes that store one job. Its time is the given number of seconds after the epoch.
func (r *rig) put(state format.State, list, class, args string, seconds int) []format.Write {
	at := epoch.Add(time.Duration(seconds) * time.Second)
	job := r.queue.Format.New(format.Spec{List: list, Class: class, Args: args}, at)
	switch state {
	case format.Waiting:
		return r.keys.Push(list, job.Payload)
	case format.Scheduled:
		return []format.Write{r.keys.Scheduled.Add(at, job.Payload)}
	default:
		return r.failure(job, state, at)
	}
}

// fill stores jobs of class "Job" with the arguments [0], [1] and so on, each followed by one
// of another Queue's. So many of them share each time.
func (r *rig) fill(state format.State, jobs, perSecond int) {
	var writes []format.Write
	for n := range jobs {
		for _, list := range []string{ours, theirs} {
			writes = append(writes, r.put(state, list, "Job", fmt.Sprintf("[%d]", n), n/perSecond)...)
		}
	}
	r.write(writes...)
}

// delay stores an item as the stock Resque schedulers do.
func (r *rig) delay(seconds int, item string) {
	name := strconv.FormatInt(epoch.Unix()+int64(seconds), 10)
	r.write(format.Write{"RPUSH", r.keys.Bucket(name).Key, item}, format.Write{"ZADD", r.keys.Buckets, name, name},
		format.Write{"SADD", "resque:timestamps:" + item, "delayed:" + name})
}

func in(states ...format.State) inspect.Filter { return inspect.Filter{States: states} }

func (r *rig) list(filter inspect.Filter) []inspect.FoundJob {
	r.Helper()
	var jobs []inspect.FoundJob
	for job, err := range r.Jobs(r.Context(), filter) {
		require.NoError(r, err)
		jobs = append(jobs, job)
	}
	return jobs
}

func (r *rig) size(c format.Collection) int {
	r.Helper()
	sizes, err := scan.Sizes(r.Context(), r.queue.Keyspace, c)
	require.NoError(r, err)
	return sizes[0]
}

func argsOf(jobs []inspect.FoundJob) []string {
	var args []string
	for _, job := range jobs {
		args = append(args, job.Args)
	}
	return args
}

// numbered returns the arguments of fill's jobs.
func numbered(jobs int) []string {
	args := make([]string, jobs)
	for n := range args {
		args[n] = fmt.Sprintf("[%d]", n)
	}
	return args
}

// stored lists the states that are kept in lists and sorted sets.
var stored = []format.State{format.Waiting, format.Scheduled, format.Retrying, format.Dead}
