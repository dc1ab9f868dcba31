package dashboard_test

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/batches"
	"github.com/drover-queue/drover/internal/redis/store"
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
	r.awaitPage(page, "2 of 2 succeeded</dd>")
}
