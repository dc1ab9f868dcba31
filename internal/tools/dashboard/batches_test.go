package dashboard_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/redis/batches"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/dashboard"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// addWorkflow makes a batch with a child for each class, which has so many jobs.
func (r *rig) addWorkflow(queue *store.Queue, description string, jobs int, classes ...string) batches.Batch {
	ctx := context.Background()
	parent, err := batches.New(ctx, queue.Keyspace, description, nil)
	require.NoError(r, err)
	for _, class := range classes {
		child, err := parent.NewChild(ctx, "Step "+class, nil)
		require.NoError(r, err)
		for range jobs {
			_, err = child.Add(ctx, format.Spec{List: queue.Config.Lists[0].Name, Class: class, Args: "[]"})
			require.NoError(r, err)
		}
		require.NoError(r, child.Close(ctx))
	}
	require.NoError(r, parent.Close(ctx))
	return parent
}

func TestABatchIsShownAndRetried(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	queue := r.addQueue("mail", config.Sidekiq)
	r.addQueue("other", config.Sidekiq)
	id := r.addWorkflow(queue, "<i>Import</i>", 2, "Fetch", "Load").ID()
	var mended atomic.Bool
	r.work(queue, retries(0), func(_ context.Context, job *handler.Job) error {
		if job.Class == "Load" && !mended.Load() {
			return errors.New("the disk is full")
		}
		return nil
	})
	r.serve()

	page := "/queues/shop/mail/batch?id=" + id
	r.awaitPage("/queues/shop/mail/batches?state=finished", "&lt;i&gt;Import&lt;/i&gt;")
	for _, text := range []string{"1 of 2 succeeded, 1 dead", "Step Fetch", "the disk is full", "Retry the batch"} {
		r.awaitPage(page, text)
	}
	r.awaitPage("/queues/shop/other/batches?state=finished", "No finished batches")
	status, _, _ := r.request(http.MethodGet, "/queues/shop/mail/batch?id=none")
	assert.Equal(t, http.StatusNotFound, status)

	mended.Store(true)
	r.request(http.MethodPost, "/queues/shop/mail/batch/retry?id="+id)
	r.awaitPage(page, "Children:</span> 2 of 2 succeeded</p>")
}

func TestAQueuesBatchesAreFoundAmongManyOfAnother(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	mail, other := r.addQueue("mail", config.Sidekiq), r.addQueue("other", config.Sidekiq)
	for range 60 {
		r.addWorkflow(other, "Theirs", 1, "Fetch")
	}
	r.addWorkflow(mail, "Ours", 1, "Fetch")
	r.serve()

	r.awaitPage("/queues/shop/mail/batches", "Ours")
	for path, want := range map[string]struct {
		theirs int
		next   bool
	}{"mail/batches": {0, false}, "other/batches": {50, true}, "other/batches?skip=50": {10, false}} {
		_, _, body := r.request(http.MethodGet, "/queues/shop/"+path)
		assert.Equal(t, want.theirs, strings.Count(body, "Theirs"), path)
		assert.Equal(t, want.next, strings.Contains(body, "Next page"), path)
	}
}

func TestABatchSaysWhatItWaitsForAndOffersWhatWouldHelp(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	queue := r.addQueue("mail", config.Sidekiq)
	id := r.addWorkflow(queue, "Import", 3, "Fetch").ID()
	r.serve()

	page := "/queues/shop/mail/batch?id=" + id
	r.awaitPage(page, "Waits for 3 waiting jobs")
	_, _, body := r.request(http.MethodGet, page)
	assert.Contains(t, body, "Cancel the batch")
	assert.NotRegexp(t, "(Retry|Finish) the batch", body)

	list := queue.Keys.List(queue.Config.Lists[0].Name).Key
	require.NoError(t, queue.Client.RPop(t.Context(), list).Err())
	r.awaitPage("/queues/shop/mail/batches", "Stuck")
	r.awaitPage(page, "Finish the batch")

	left := gjson.Parse(queue.Client.LIndex(t.Context(), list, 0).Val())
	r.awaitPage("/queues/shop/mail/job?id="+left.Get("jid").Str, "/batch?id="+left.Get("bid").Str)
}

func TestNoJobOfABusyBatchOutlastsItsCancellation(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	queue := r.addQueue("mail", config.Sidekiq)
	batch, err := batches.New(t.Context(), queue.Keyspace, "", nil)
	require.NoError(t, err)
	_, err = batch.Add(t.Context(), slices.Repeat([]format.Spec{{List: queue.Config.Lists[0].Name, Class: "Load", Args: "[]"}}, 1000)...)
	require.NoError(t, errors.Join(err, batch.Close(t.Context())))
	r.serve()
	r.work(queue, retries(1000), func(context.Context, *handler.Job) error {
		time.Sleep(time.Millisecond) // Jobs are to go on failing while they are cancelled.
		return errors.New("the disk is full")
	})
	r.awaitPage("/queues/shop/mail/batches", " failing")

	r.request(http.MethodPost, "/queues/shop/mail/batch/cancel?id="+batch.ID())
	status, err := batch.Status(t.Context())
	require.NoError(t, err)
	assert.Equal(t, batches.Tally{Total: 1000, Dead: 1000}, status.Jobs)
	assert.EqualValues(t, 1000, queue.Client.ZCard(t.Context(), "dead").Val())
}

func TestOnLoopbackABatchIsFollowedIntoOtherNamespaces(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	mail := r.addQueue("mail", config.Sidekiq)
	posts := r.conn.Queue(config.Queue{Keyspace: mail.Scope, Name: "blog/posts", Lists: []config.List{{Name: "posts"}}})
	r.queues = append(r.queues, dashboard.Queue{Declared: health.Declared{Name: posts.Config.Name}, Store: posts})
	batch, err := batches.New(t.Context(), mail.Keyspace, "", nil)
	require.NoError(t, err)
	_, err = batch.Add(t.Context(), format.Spec{List: "mail", Class: "Send", Args: "[]"}, format.Spec{List: "posts", Class: "Publish", Args: "[]"})
	require.NoError(t, errors.Join(err, batch.Close(t.Context())))
	r.serve()

	r.awaitPage("/queues/shop/mail/batch?id="+batch.ID(), "Waits for 2 waiting jobs")
	_, _, body := r.request(http.MethodPost, "/queues/shop/mail/batch/cancel?id="+batch.ID())
	assert.Contains(t, body, "and 2 jobs of it.")
	assert.Equal(t, 1, r.overview(posts).Dead.Jobs)
}
