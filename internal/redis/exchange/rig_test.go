package exchange

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/tools/dev"
)

// rig is a Queue on a private Redis, with a way to lose and repeat its requests.
type rig struct {
	*store.Queue
	t      require.TestingT
	ctx    context.Context
	redis  *redis.Client
	faults *faults
}

func eachFormat(t *testing.T, test func(t *testing.T, r *rig)) {
	t.Parallel()
	for _, name := range []config.Format{config.Sidekiq, config.Resque} {
		t.Run(string(name), func(t *testing.T) {
			t.Parallel()
			test(t, newRig(t, name))
		})
	}
}

// eachServer adds the in-memory Redis of `drover dev`, whose Lua is another implementation.
func eachServer(t *testing.T, test func(t *testing.T, r *rig)) {
	eachFormat(t, test)
	t.Run("in memory", func(t *testing.T) {
		t.Parallel()
		server, err := dev.StartRedis("127.0.0.1:0")
		require.NoError(t, err)
		t.Cleanup(server.Close)
		options, err := redis.ParseURL(server.URL())
		require.NoError(t, err)
		client := redis.NewClient(options)
		t.Cleanup(func() { _ = client.Close() })
		test(t, rigOn(t, client, config.Sidekiq))
	})
}

func newRig(t *testing.T, name config.Format) *rig { return rigOn(t, testredis.Start(t).Client, name) }

func rigOn(t *testing.T, client *redis.Client, name config.Format) *rig {
	conn, err := store.Dial(config.Redis{URL: "redis://" + client.Options().Addr}, store.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	r := &rig{t: t, ctx: t.Context(), redis: client, faults: &faults{}}
	conn.Client.AddHook(r.faults)
	r.Queue = conn.Queue(config.Queue{
		Keyspace: config.Keyspace{Format: name, Prefix: "app"}, Name: "shop/mail", Lists: []config.List{{Name: "high"}, {Name: "low"}},
	})
	require.NoError(t, exchangeScript.Load(r.ctx, r.redis).Err())
	require.NoError(t, laneExchangeScript.Load(r.ctx, r.redis).Err())
	r.set(config.Settings{})
	return r
}

func (r *rig) set(settings config.Settings) { require.NoError(r.t, r.Publish(r.ctx, settings)) }

// worker returns a session that has joined, and has read the settings.
func (r *rig) worker() *Session {
	s := NewSession(r.Queue, format.Process{Name: "pod", Concurrency: 2})
	r.exchange(s, Request{})
	return s
}

// fill pushes jobs whose arguments count up from first.
func (r *rig) fill(list string, first, count int) {
	specs := make([]format.Spec, count)
	for i := range specs {
		specs[i] = format.Spec{List: list, Class: "A", Args: fmt.Sprintf("[%d]", first+i)}
	}
	_, err := r.Enqueue(r.ctx, specs...)
	require.NoError(r.t, err)
}

func (r *rig) exchange(s *Session, request Request) *Reply {
	reply, err := s.Exchange(r.ctx, &request)
	require.NoError(r.t, err)
	return reply
}

func (r *rig) job(payload string) *format.Job {
	job := &format.Job{Payload: payload}
	require.NoError(r.t, r.Format.Parse(job, ""))
	return job
}

func (r *rig) number(payload string) (n int) {
	_, err := fmt.Sscanf(r.job(payload).Args, "[%d", &n)
	require.NoError(r.t, err)
	return n
}

func (r *rig) numbers(jobs []store.Taken) []int {
	numbers := []int{}
	for _, job := range jobs {
		numbers = append(numbers, r.number(job.Payload))
	}
	return numbers
}

// waiting returns the numbers in a list, next job first.
func (r *rig) waiting(list string) []int {
	numbers := []int{}
	for _, payload := range r.redis.LRange(r.ctx, r.Keys.List(list).Key, 0, -1).Val() {
		numbers = append(numbers, r.number(payload))
	}
	if r.Keys.HeadIsRight {
		slices.Reverse(numbers)
	}
	return numbers
}

// lapse ends a worker's lease, and the grace that follows an outage.
func (r *rig) lapse(s *Session) {
	r.redis.ZAddXX(r.ctx, r.LeasesKey(), redis.Z{Score: 1, Member: s.lease()})
	r.redis.HSet(r.ctx, r.Keys.Own+"pulse", "seen", r.redis.Time(r.ctx).Val().UnixMilli(), "since", 1)
}

func (r *rig) recoverAll() []store.Recovery {
	recovered, err := r.Recover(r.ctx)
	require.NoError(r.t, err)
	return recovered
}

func tagsOf(jobs []store.Taken) []string {
	var tags []string
	for _, job := range jobs {
		tags = append(tags, job.Tag)
	}
	return tags
}

// faults tampers with the next exchange, and remembers them all.
type faults struct {
	loseRequest, loseReply bool
	sent                   [][]any
}

func (f *faults) DialHook(next redis.DialHook) redis.DialHook { return next }

func (f *faults) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (f *faults) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if args := cmd.Args(); len(args) < 2 || args[1] != exchangeScript.Hash() && args[1] != laneExchangeScript.Hash() {
			return next(ctx, cmd)
		}
		f.sent = append(f.sent, cmd.Args())
		loseRequest, loseReply := f.loseRequest, f.loseReply
		f.loseRequest, f.loseReply = false, false
		if !loseRequest {
			if err := next(ctx, cmd); !loseReply {
				return err
			}
		}
		return context.DeadlineExceeded
	}
}
