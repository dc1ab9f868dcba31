package dashboard_test

import (
	"context"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/worker/handler"
)

func TestACancellationThatCameTooLateNamesTheClassAsItIs(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	queue := r.addQueue("mail", config.Sidekiq)
	id := r.enqueue(queue, 1, "sendMail", "[]")[0]
	started := make(chan struct{})
	r.work(queue, retries(0), func(ctx context.Context, _ *handler.Job) error {
		close(started)
		<-ctx.Done()
		return nil
	})
	r.serve()
	<-started

	_, _, body := r.request(http.MethodPost, "/queues/shop/mail/job/cancel?id="+id)
	assert.Contains(t, body, "The sendMail job "+id+" succeeded before it could be stopped.")
}
