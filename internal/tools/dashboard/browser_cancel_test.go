package dashboard_test

import (
	"context"

	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/worker/handler"
)

func cancelJobs(user *tab) {
	mail := user.addQueue("mail", config.Sidekiq)
	ids := user.enqueue(mail, 5, "Export", "[]")
	user.work(mail, retries(3), func(ctx context.Context, _ *handler.Job) error {
		<-ctx.Done()
		return ctx.Err()
	})
	require.Eventually(user, func() bool { return user.overview(mail).Running() == 5 }, patience, pollEvery)
	user.serve()

	user.open("/queues/shop/mail/job?id=" + ids[0])
	user.Click("#cancel", "Cancel…")
	user.See("#ask-cancel", "stopped partway")
	user.Click("#ask-cancel .primary", "Cancel the job")
	user.See("main", "Cancelled Export job "+ids[0])
	user.rows(4)

	user.Click(".toolbar .actions a", "Cancel all…")
	user.Click("#confirm", "Cancel 4 jobs")
	user.See("#result h2", "Cancelled 4 running jobs")
	user.awaitDead(mail, 5)
	user.open("/queues/shop/mail/job?id=" + ids[4])
	user.See(".timeline", "cancelled by ")
}
