package dashboard_test

import (
	"context"
	"math"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// recordPast writes the hours before now: a steady flow, an hour that nobody watched, and a deploy after which jobs pile up.
func (r *rig) recordPast(queue *store.Queue, span, every time.Duration, backlog int) {
	var recorder sampling.Recorder
	var finished, failed int64
	now := time.Now()
	for ago := span; ago > 0; ago -= every {
		if ago < span*7/10 && ago > span*6/10 {
			continue
		}
		sample, err := sampling.Once(r.Context(), queue)
		require.NoError(r, err)
		rate, revision := 30+12*math.Sin(3*ago.Hours()), "5d8f7c9b"
		if ago < span*3/10 {
			revision = "7b6c44f1"
		}
		if late := span/4 - ago; late > 0 {
			sample.Backlog, sample.OldestAge = int(float64(backlog)*late.Seconds()/(span/4).Seconds()), late/20
			failed += int64(every.Seconds())
		}
		finished += int64(rate * every.Seconds())
		sample.At, sample.Finished, sample.Failed = now.Add(-ago), finished, failed
		for n := range int(rate / 10) {
			sample.Present = append(sample.Present, health.Worker{Name: strings.Repeat("w", n)})
		}
		require.NoError(r, recorder.Record(r.Context(), queue, config.Worker{}, config.Settings{Rollout: config.Rollout{Revision: revision}}, sample))
	}
	require.NoError(r, queue.Client.HSet(r.Context(), queue.Key(store.CountersPart), "finished", finished, "failed", failed).Err())
}

func seeWhatFillsAQueue(user *tab) {
	mail := user.addQueue("mail", config.Sidekiq)
	user.recordPast(mail, 50*time.Minute, 25*time.Second, 40)
	var tally format.Tally
	tally.Add("Slow", time.Minute, true)
	_, err := sampling.AddClasses(user.Context(), mail, &tally, time.Now().Add(-40*time.Minute))
	require.NoError(user, err)
	ids := user.enqueue(mail, 40, "<b>Export</b>", `["secret"]`)
	user.serve()

	user.open("/queues/shop/mail")
	user.See("#classes", "<b>Export</b>")
	user.See("#rise", "after a deploy")
	user.Click(".spans a", "1h")
	user.See("#classes", "100%")
	user.Until(`/\d,(null,)+\d/.test(JSON.stringify(JSON.parse(document.querySelector("#series data").value).backlog))`)
	user.Until(`JSON.parse(document.querySelector("#series data").dataset.deploys)[0].revision === "7b6c44f1"`)

	user.work(mail, &config.Settings{}, func(context.Context, *handler.Job) error { return nil })
	require.Eventually(user, func() bool { return user.overview(mail).Counts.Finished.Jobs == 40 }, patience, pollEvery)
	user.Click(".counts a", "Finished")
	user.rows(40)
	user.open("/queues/shop/mail/job?id=" + ids[0])
	user.See(".timeline", "Succeeded")
	user.See("#arguments", "not kept")
	user.open("/queues/shop/mail/job?id=invented")
	user.See("main", "Its finished jobs reach back")
}
