package dashboard_test

import (
	"context"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/worker/handler"
)

func TestHeldJobsAreCountedFoundAndExplained(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	queue := r.addQueue("mail", config.Sidekiq)
	ids := r.enqueue(queue, 4, "Sync", `["<i>acme</i>"]`)
	settings := &config.Settings{Limits: config.Limits{Rules: []config.LimitRule{{Key: "args.0", Concurrency: 1}}}}
	r.work(queue, settings, func(ctx context.Context, _ *handler.Job) error {
		<-ctx.Done()
		return ctx.Err()
	})
	r.serve()

	const why = "rule 1 for &lt;i&gt;acme&lt;/i&gt;: its concurrency of 1 is in use"
	r.awaitPage("/queues/shop/mail", `<span class="state">Held</span><strong>3</strong>`)
	for path, text := range map[string]string{
		"/":                                  "3 held",
		"/queues/shop/mail":                  "Its concurrency of 1 is in use",
		"/queues/shop/mail/jobs?state=held":  why,
		"/queues/shop/mail/job?id=" + ids[3]: why,
	} {
		r.awaitPage(path, text)
		_, _, body := r.request(http.MethodGet, path)
		assert.NotContains(t, body, "<i>acme", path)
	}
}
