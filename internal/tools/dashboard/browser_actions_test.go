package dashboard_test

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// stockFailure adds a record as stock Resque writes one. The fields are those beside its payload and list.
func (r *rig) stockFailure(class, id, fields string) {
	record := fmt.Sprintf(`{"payload":{"class":%q,"args":[],"id":%q},"queue":"mail","exception":"Boom",%s}`, class, id, fields)
	require.NoError(r, r.redis.Client.RPush(r.Context(), "resque:failed", record).Err())
}

const longAgo = `"failed_at":"2026/01/01 00:00:00 UTC"`

// failAlways runs a worker under which every job fails, and returns its count of runs.
func (r *rig) failAlways(queue *store.Queue, settings *config.Settings) (runs *atomic.Int32, stop func()) {
	runs = new(atomic.Int32)
	return runs, r.work(queue, settings, func(context.Context, *handler.Job) error {
		runs.Add(1)
		return assert.AnError
	})
}

// awaitDeadAfter waits until a Queue's one job is dead, after so many runs.
func (r *rig) awaitDeadAfter(queue *store.Queue, runs *atomic.Int32, want int32) {
	r.Helper()
	require.Eventually(r, func() bool { return runs.Load() >= want }, patience, pollEvery)
	r.awaitDead(queue, 1)
	require.Equal(r, want, runs.Load())
}

func retryOnce(user *tab) {
	mail := user.addQueue("mail", config.Sidekiq)
	page := "/queues/shop/mail/job?id=" + user.enqueue(mail, 1, "Send", "[]")[0]
	runs, stop := user.failAlways(mail, retries(0))
	user.awaitDeadAfter(mail, runs, 1)
	user.serve()
	other := newTab(user.Browser, user.rig)
	fromBothTabs := func(between func()) {
		other.Front()
		other.open(page)
		other.See("#retry", "Retry now")
		user.Front()
		user.open(page)
		x, y := user.Click("#retry", "Retry now")
		user.Do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
		user.See("#notice", "Retried Send job")
		between()
		other.Front()
		other.Click("#retry", "Retry now")
		other.See("#notice", "Nothing was changed")
	}
	fromBothTabs(func() { user.awaitDeadAfter(mail, runs, 2) })
	user.awaitDeadAfter(mail, runs, 2)

	stop()
	done := make(chan struct{}, 2)
	user.work(mail, nil, func(context.Context, *handler.Job) error {
		done <- struct{}{}
		return nil
	})
	fromBothTabs(func() { <-done })
	assert.Empty(user, done)
}

func countAttempts(user *tab) {
	user.serve()
	for _, f := range []config.Format{config.Sidekiq, config.Resque} {
		name := strings.ToLower(string(f))
		queue := user.addQueue(name, f)
		page := "/queues/shop/" + name + "/job?id=" + user.enqueue(queue, 1, "Send", "[]")[0]
		runs, _ := user.failAlways(queue, retries(2))
		user.awaitPage("/", name)
		for want := int32(3); want < 5; want++ {
			user.awaitDeadAfter(queue, runs, want)
			user.open(page)
			user.Click("#retry", "Retry now")
		}
		user.awaitDeadAfter(queue, runs, 5)
		user.See("#notice", "Retried")
		user.open(page)
		user.Until(`document.querySelector(".timeline")?.innerText.match(/(?<=Attempt )\d+/g).join() === "1,2,3,4,5"`)
	}
}

func doubleClickPause(user *tab) {
	mail := user.addQueue("mail", config.Sidekiq)
	user.serve()
	user.open("/queues/shop/mail/jobs?q=receipt")
	x, y := user.Click("#pause", "Pause")
	user.See(".heading .pill", "Paused")
	// A slow second click counts as a first, and the keyboard repeats.
	user.Do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)), chromedp.MouseClickXY(x, y))
	user.Until(`document.activeElement.id === "pause" && document.querySelector("[name=q]").value === "receipt"`)
	user.Press(kb.Enter)
	user.See("#notice", "Paused shop/mail")
	user.open("/queues/shop/mail")
	assert.True(user, user.overview(mail).Paused)

	user.change(func() { user.queues[0].Native = true })
	user.Until(`!document.querySelector("#pause, #resume")`)
}

func stayGone(user *tab) {
	mail := user.addQueue("mail", config.Resque)
	user.stockFailure("Send", "412", longAgo)
	user.stockFailure("Send", "41", longAgo)
	user.serve()
	user.open("/queues/shop/mail/jobs?state=dead")
	user.Click("a.row", "Send")
	user.Click("#delete", "Delete")
	user.Click("#ask-delete button", "Delete the job")
	user.See("#notice", "Deleted Send job 41.")
	user.Until(`sessionStorage.wentBack || (sessionStorage.wentBack = true, history.back())`)
	user.See(".empty", "no longer here")
	user.Do(chromedp.Reload())
	user.See(".empty", "no longer here")
	assert.Equal(user, 1, user.overview(mail).Dead.Jobs)
}

func keepThePlace(user *tab) {
	user.addQueue("mail", config.Resque)
	for n, class := range []string{"Send", "Digest", "Send", "Send"} {
		user.stockFailure(class, fmt.Sprint("job-", n), longAgo)
	}
	user.serve()
	user.open("/queues/shop/mail/jobs?state=dead&q=send")
	user.rows(3)
	user.Press("jj" + kb.Enter)
	user.Click("#retry", "Retry now")
	user.See("#notice", "Retried Send job job-2.")
	user.rows(2)
	user.Until(`document.querySelector("[name=q]").value === "send" && document.activeElement.closest("tr")?.innerText.includes("job-0")`)

	user.Click(".toolbar a", "Delete these")
	user.Click("#confirm", "Delete 2 jobs")
	user.See("h2", "Deleted 2 dead jobs")
	user.Until(`document.activeElement.id === "back"`)

	// A second click does nothing, though a late one takes the focus, as any click does.
	user.open("/queues/shop/mail/jobs/delete?state=dead")
	x, y := user.Click("#confirm", "Delete 1 job")
	user.Do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
	user.See("h2", "Deleted 1 dead job")
}

func loseAReply(user *tab) {
	mail := user.addQueue("mail", config.Resque)
	for n := range 24 {
		user.stockFailure(map[bool]string{true: "Send", false: "Digest"}[n > 0], fmt.Sprint(n), longAgo)
	}
	user.intercept(func(request []byte) bool { return bytes.Contains(request, []byte("queue_time\":")) })
	user.serve()
	user.open("/queues/shop/mail/jobs/retry?state=dead&class=Send")
	user.Click("#confirm", "Retry 23 jobs")
	user.See("h2", "Not known how many jobs were retried")
	user.See(".empty", "between 0 and 23")
	assert.Equal(user, 23, user.overview(mail).Backlog)

	user.open("/queues/shop/mail/job?id=0")
	user.Click("#retry", "Retry now")
	user.See("h2", "Not known whether Digest job 0 was retried")
}

func spareRetriedRecords(user *tab) {
	mail := user.addQueue("mail", config.Resque)
	user.stockFailure("Send", "new", longAgo)
	for _, id := range []string{"old", "older"} {
		user.stockFailure("Send", id, longAgo+`,"retried_at":"2026/01/01 00:05:00"`)
	}
	user.serve()
	user.open("/queues/shop/mail/failures")
	user.Click(".groups a", "Retry")
	user.See(".confirm", "2 jobs that Resque's web UI has already retried")
	user.Click("#confirm", "Retry 1 job")
	user.See("h2", "Retried 1 dead job")
	assert.Equal(user, 1, user.overview(mail).Backlog)

	user.Click("#back", "Back")
	user.See(".jobs", "Already retried")
	user.Click("a.row", "Send")
	user.Click("#retry", "Retry again")
	user.Click("#ask-retry button", "Retry the job again")
	user.See("#notice", "Retried Send job older")
	user.Click(".toolbar a", "Retry these")
	user.Click("#confirm-repeats", "Retry them again")
	user.See("h2", "Retried 1 dead job")
	assert.Equal(user, 3, user.overview(mail).Backlog)
}

func runScheduled(user *tab) {
	_, err := user.addQueue("mail", config.Sidekiq).Enqueue(user.Context(), format.Spec{List: "mail", Class: "Report", Args: "[]", At: time.Now().Add(time.Hour)})
	require.NoError(user, err)
	user.serve()
	user.open("/queues/shop/mail/jobs?state=scheduled&class=Report")
	user.Click(".toolbar a", "Run these")
	user.See("h2", "Run 1 scheduled job?")
	assert.NotRegexp(user, `(?i)retr|history`, user.Text(".confirm"))
	user.Click("#confirm", "Run 1 job")
	user.See("h2", "Enqueued 1 scheduled job")
}
