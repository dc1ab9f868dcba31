package dashboard_test

import (
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/redis/exchange"
)

func seePastFailures(user *tab) {
	mail := user.addQueue("mail", config.Sidekiq)
	user.enqueue(mail, 20, "Send", "[]")
	user.failAlways(mail, retries(0))
	user.awaitDead(mail, 20)
	user.serve()
	user.open("/")
	user.See(".queues .pill", "Failing")
	user.See(".queues .cause", "attempts have failed")
	user.Click("a.row", "mail")
	user.See("#heading .banner", "attempts have failed")
}

func seeSurroundings(user *tab) {
	mail, ctx := user.addQueue("mail", config.Resque), user.Context()
	user.addQueue("rival", config.Resque)
	rival := mail.Config
	rival.Name = "shop/rival"
	user.queues[1].Store = user.conn.Queue(rival)
	user.queues[0].Fleet = &health.Fleet{Replicas: 7, Signs: true}
	for _, list := range []string{"mail", "renamed"} {
		require.NoError(user, mail.Apply(ctx, mail.Keys.Push(list, `{"class":"Untimed"}`)))
	}
	require.NoError(user, user.redis.Client.ConfigSet(ctx, "maxmemory", "64mb").Err())
	user.serve()

	user.open("/")
	user.See("[data-state=UnservedLists]", "renamed 1 job")
	user.See("[data-state=SharedList]", "shop/rival")
	user.Click("a.row", "mail")
	user.See(".heading .pill", "OperatorDown")
	user.See("#memory", "of 64 MiB")
	user.See("#latest-replicas strong", "0")
	user.See("#latest-wait strong", "–")
	user.Until(`JSON.parse(document.querySelector("#series data").value).wait.every((wait) => wait === null)`)
}

func seeOrphans(user *tab) {
	mail, ctx := user.addQueue("mail", config.Sidekiq), user.Context()
	user.enqueue(mail, 1, "Slow", "[]")
	require.NoError(user, mail.Publish(ctx, config.Settings{}))
	session := exchange.NewSession(mail, format.Process{Name: "pod-a", Concurrency: 1})
	_, err := session.Exchange(ctx, &exchange.Request{}) // It reads the settings.
	require.NoError(user, err)
	_, err = session.Exchange(ctx, &exchange.Request{Want: 1})
	require.NoError(user, err)
	lease := user.redis.Client.ZRangeWithScores(ctx, mail.LeasesKey(), 0, 0).Val()[0]
	require.NoError(user, user.redis.Client.ZAdd(ctx, mail.LeasesKey(), redis.Z{Member: lease.Member, Score: lease.Score - 60_000}).Err())
	user.serve()

	user.open("/queues/shop/mail")
	user.See(".counts .orphaned", "1")
	assert.Equal(user, "0", user.Text(".counts .running strong"))
	user.Click(".workers a", "1 orphaned job")
	user.Click("a.row", "Slow")
	user.See(".timeline", "Orphaned on pod-a")
	user.open("/queues/shop/mail/jobs?state=running")
	user.See(".empty", "No running jobs")
}
