package client_test

import (
	"encoding/json"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/client"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/testing/testruby"
)

func connect(t *testing.T, opts client.Options) (*client.Client, *testredis.Server) {
	t.Parallel()
	server := testredis.Start(t)
	opts.URL = server.URL()
	c, err := client.New(opts)
	require.NoError(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c, server
}

func TestSidekiqReadsWhatIsEnqueued(t *testing.T) {
	c, server := connect(t, client.Options{})
	ids, err := c.EnqueueBulk(t.Context(), []client.Job{
		{Class: "Mail", Queue: "mail", Args: []any{130775545883395173, "<é>", json.RawMessage("1.0")}},
		{Class: "Later", At: time.Unix(4102444800, 0), MaxRetries: new(3)},
		{Class: "Overdue", At: time.Unix(1, 0)},
	})
	require.NoError(t, err)
	assert.JSONEq(t, `[["default","mail"], "`+ids[0]+`", "[130775545883395173,\"<é>\",1.0]", true, "Later", 4102444800, 3]`,
		testruby.Run(t, server.URL(), "-e", `
			require "sidekiq"; require "sidekiq/api"
			mail, later = Sidekiq::Queue.new("mail"), Sidekiq::ScheduledSet.new.first
			puts JSON.generate([Sidekiq::Queue.all.map(&:name), mail.first.jid, JSON.generate(mail.first.args),
				mail.latency.between?(0, 600), later.klass, later.at.to_i, later["retry"]])`))
}

func TestBulkKeepsOrderAcrossCalls(t *testing.T) {
	c, server := connect(t, client.Options{Format: client.Resque})
	jobs := make([]client.Job, 2500)
	for i := range jobs {
		jobs[i] = client.Job{Class: `App\Mail`, Args: []any{i}}
	}
	ids, err := c.EnqueueBulk(t.Context(), jobs)
	require.NoError(t, err)
	stored := server.Client.LRange(t.Context(), "resque:queue:default", 0, -1).Val()
	require.Len(t, stored, len(jobs))
	for i, payload := range stored {
		require.Equal(t, []any{`App\Mail`, ids[i], float64(i)}, gjson.Get(payload, "[class,id,args.0]").Value())
	}
}

func TestOneBadJobKeepsTheWholeBulkOut(t *testing.T) {
	c, server := connect(t, client.Options{})
	for want, bad := range map[string]client.Job{
		"needs a class":    {},
		"unsupported type": {Class: "A", Args: []any{make(chan int)}},
		"the limit is":     {Class: "A", Args: []any{strings.Repeat("x", format.MaxPayloadBytes)}},
		"one at a time":    {Class: "A", Unique: client.Unique{Key: "k", Period: time.Hour}},
	} {
		_, err := c.EnqueueBulk(t.Context(), []client.Job{{Class: "Good"}, bad})
		require.ErrorContains(t, err, want)
	}
	assert.Zero(t, server.Client.DBSize(t.Context()).Val())
}

func TestAUniqueJobIsEnqueuedOncePerPeriod(t *testing.T) {
	c, server := connect(t, client.Options{Prefix: "shop"})
	job := client.Job{Class: "Digest", Unique: client.Unique{Key: "user:42", Period: time.Hour}}
	var duplicates atomic.Int64
	var rivals sync.WaitGroup
	for range 10 {
		rivals.Go(func() {
			if _, err := c.Enqueue(t.Context(), job); err != nil {
				assert.ErrorIs(t, err, client.ErrDuplicate)
				duplicates.Add(1)
			}
		})
	}
	rivals.Wait()
	assert.EqualValues(t, 9, duplicates.Load())
	assert.EqualValues(t, 1, server.Client.LLen(t.Context(), "shop:queue:default").Val())

	job.Unique = client.Unique{Key: "brief", Period: 20 * time.Millisecond}
	for range 2 {
		require.Eventually(t, func() bool { _, err := c.Enqueue(t.Context(), job); return err == nil }, time.Minute, time.Millisecond)
	}
}

func TestAUniqueJobThatIsRefusedDoesNotUseUpItsKey(t *testing.T) {
	c, server := connect(t, client.Options{})
	job := client.Job{Class: "Digest", Unique: client.Unique{Key: "k", Period: time.Hour}}
	server.Client.Set(t.Context(), "queue:default", "oops", 0)
	_, err := c.Enqueue(t.Context(), job)
	require.ErrorContains(t, err, "WRONGTYPE")
	server.Client.Del(t.Context(), "queue:default")
	_, err = c.Enqueue(t.Context(), job)
	require.NoError(t, err)
}
