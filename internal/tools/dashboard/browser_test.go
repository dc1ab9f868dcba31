package dashboard_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/redis/exchange"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testbrowser"
	"github.com/drover-queue/drover/internal/worker/handler"
)

func TestInChromium(t *testing.T) {
	t.Parallel()
	browser := testbrowser.Start(t)
	// One at a time, since a tab in the background neither polls nor has the focus.
	for name, scenario := range map[string]func(*tab){
		"a Sidekiq failure is explained, retried and deleted":    func(user *tab) { triage(user, config.Sidekiq) },
		"a Resque failure is explained, retried and deleted":     func(user *tab) { triage(user, config.Resque) },
		"the overview is live, and pauses the Queue":             watchAndPause,
		"a job's HTML stays text, and fits a phone":              markupStaysText,
		"the keyboard searches, pages and opens":                 useKeyboard,
		"long answers arrive after the page":                     followLongAnswers,
		"a worker says what it can run, and a breaker closes":    seeCapacityAndCloseBreaker,
		"trouble is shown, and clears":                           seeTrouble,
		"a retry from two tabs, or by a double click, runs once": retryOnce,
		"running jobs are cancelled, singly and all at once":     cancelJobs,
		"attempts are counted through retries by hand":           countAttempts,
		"a double click on Pause pauses":                         doubleClickPause,
		"a deleted job stays gone":                               stayGone,
		"an action keeps the search and the focus":               keepThePlace,
		"a lost reply leaves the number unknown":                 loseAReply,
		"records that Resque has retried are left out":           spareRetriedRecords,
		"scheduled jobs are run, not retried":                    runScheduled,
		"the history says what fills a Queue, and since when":    seeWhatFillsAQueue,
		"a frozen Redis leaves no figure":                        freezeRedis,
		"a frozen dashboard leaves no figure":                    freezeDashboard,
		"the largest group comes first":                          seeLargestGroup,
		"a search finds a job that starts running":               findMovingJob,
		"stock failures are dated in their zones":                seeZones,
		"a running job with no id has a time":                    timeAnonymousJob,
		"every page has keys, and a long name fits a phone":      useEveryPage,
		"a dashboard opened after the failures says so":          seePastFailures,
		"trouble around the Queue is named":                      seeSurroundings,
		"a killed worker's jobs are not running":                 seeOrphans,
	} {
		t.Run(name, func(t *testing.T) { scenario(newTab(browser, newRig(t))) })
	}
}

// kill has a real worker fail jobs twice, which leaves them dead. Each error is "<class>Error", with the arguments as its message.
func (r *rig) kill(queue *store.Queue, jobs int) {
	stop := r.work(queue, retries(1), func(_ context.Context, job *handler.Job) error {
		return &retry.Failure{Class: job.Class + "Error", Message: job.Args, Backtrace: []string{job.Class}}
	})
	r.awaitDead(queue, jobs)
	stop()
}

func triage(user *tab, f config.Format) {
	mail, other := user.addQueue("mail", f), user.addQueue("other", f)
	user.enqueue(mail, 4, "Send", `["busy"]`)
	user.enqueue(mail, 2, "SendLater", `["gone"]`)
	user.enqueue(other, 1, "Send", `["busy"]`)
	user.kill(mail, 6)
	user.kill(other, 1)
	user.serve()

	user.open("/")
	user.Click("a.row", "mail")
	user.Click(".tabs a", "Failures")
	user.rows(2)
	user.See("tbody tr:first-child", "SendError")
	user.See("tbody tr:first-child strong", "4")

	user.Click("a.row", "Send")
	user.See(".conditions", "SendError")
	user.rows(4)
	user.Click("a.row", "Send")
	for _, text := range []string{"Attempt 1 failed", "Backoff 50ms", "Jitter", "Wait in the queue", "Attempt 2 failed", "the limit of 1 retries is reached"} {
		user.See(".timeline", text)
	}
	user.Click("#retry", "Retry now")
	user.See("#notice", "Retried Send job")
	user.rows(3)
	assert.Equal(user, 1, user.overview(mail).Backlog)

	user.open("/queues/shop/mail/jobs?state=dead")
	user.Click("a.row", "SendLater")
	user.Click("#delete", "Delete")
	user.Click("#ask-delete button", "Delete the job")
	user.See("#notice", "Deleted SendLater job")
	user.rows(4)

	user.Click(".tabs a", "Failures")
	user.Click(".groups a", "Retry")
	user.See("h2", "Retry 3 dead jobs?")
	assert.Equal(user, 4, user.overview(mail).Dead.Jobs, "asking changes nothing")
	user.Click("#confirm", "Retry 3 jobs")
	user.See("h2", "Retried 3 dead jobs")

	user.Click(".tabs a", "Failures")
	user.Click(".toolbar a", "Delete all")
	user.Click("#confirm", "Delete 1 job")
	user.See("h2", "Deleted 1 dead job")
	user.Click(".tabs a", "Failures")
	user.See(".empty", "No dead jobs")
	assert.Equal(user, 4, user.overview(mail).Backlog)
	assert.Equal(user, 1, user.overview(other).Dead.Jobs, "the other Queue's job stays")
}

func watchAndPause(user *tab) {
	mail := user.addQueue("mail", config.Sidekiq)
	user.queues[0].Fleet = &health.Fleet{Reason: "No job is waiting."}
	user.serve()
	user.open("/queues/shop/mail")
	user.See("#workers", "No workers are running")
	user.See("#reason", "No job is waiting.")

	user.enqueue(mail, 12, "Slow", "[]")
	user.work(mail, retries(0), runForEver)
	user.change(func() { user.queues[0].Fleet = &health.Fleet{Replicas: 1, Ready: 1, Reason: "12 jobs need a pod."} })
	user.See("#reason", "12 jobs need a pod.")
	user.See(".counts .waiting", "7")
	user.See(".counts .running", "5")
	user.Until(`document.querySelectorAll(".plot canvas").length === 5`)
	// The backlog's line is the only blue on its canvas.
	user.Until(`((c) => c.getContext("2d").getImageData(0, 0, c.width, c.height).data.some((v, i, all) => i %% 4 === 2 && v > all[i - 2] + 80))(document.querySelector(".backlog canvas"))`)

	paused := func() bool { return user.overview(mail).Paused }
	user.Click("#pause", "Pause")
	user.See(".heading .pill", "Paused")
	assert.True(user, paused())
	user.Click("#resume", "Resume")
	user.See("#notice", "Resumed shop/mail")
	assert.False(user, paused())

	user.Click(".workers a", "Slow")
	user.See(".timeline", "Running for")
	user.Until(`!document.querySelector("#retry, #delete")`)
}

func markupStaysText(user *tab) {
	const markup = `"'></title></pre></script><img class=injected src=x onerror=alert(1)><b class=injected>&amp;`
	long := fmt.Sprintf("%0300d", 0)
	mail := user.addQueue("mail", config.Resque)
	id := user.enqueue(mail, 1, markup, fmt.Sprintf("[%q,%q]", markup[1:], long))[0]
	user.kill(mail, 1)
	require.NoError(user, user.redis.Client.RPush(user.Context(), "resque:failed", markup).Err())
	user.enqueue(mail, 1, markup, "[]")
	user.work(mail, nil, runForEver)
	user.queues[0].Fleet = &health.Fleet{Reason: markup, Problem: &health.Finding{State: "CrashLoop", Cause: markup}}
	user.serve()
	user.Do(chromedp.EmulateViewport(360, 700))
	check := func(selector, text string) {
		user.Helper()
		user.See(selector, text)
		user.Until(`!document.querySelector(".injected") && document.documentElement.scrollWidth <= innerWidth`)
	}

	user.open("/")
	check(".queues", markup)
	user.Click("a.row", "mail")
	check("#reason", markup)
	check("#workers", markup)
	user.Click(".tabs a", "Failures")
	check(".groups .error", markup+"Error")
	user.Click("a.row", "Unreadable payload")
	check(".jobs code", markup)
	user.Click("a.row", "Unreadable payload")
	check("#arguments", markup)

	user.open("/queues/shop/mail/jobs?state=dead")
	user.search(id)
	user.See(".conditions", id)
	user.rows(1)
	user.Click("a.row", markup)
	check(".job h2", markup)
	check(".timeline", markup+"Error")
	check("#arguments", markup[1:])
	check("#error pre", markup[1:])

	user.open("/queues/shop/mail/jobs?state=dead")
	user.search(markup[2:])
	check(".conditions", markup[2:])
	user.Click(".toolbar a", "Delete these")
	user.Click("#confirm", "Delete 1 job")
	check(".confirm", "Deleted 1 dead job")
	check(".confirm", "Left out: 1 job")
}

func seeCapacityAndCloseBreaker(user *tab) {
	const markup = "<b class=injected>no answer"
	mail, ctx := user.addQueue("mail", config.Sidekiq), user.Context()
	require.NoError(user, mail.Publish(ctx, config.Settings{}))
	report := capacity.Report{Slots: capacity.Slots{Cause: capacity.HandlerAway, Detail: markup}, Revision: markup}
	_, err := exchange.NewSession(mail, format.Process{Name: "pod-a", Concurrency: 4}).Exchange(ctx, &exchange.Request{Capacity: report, Beat: &exchange.Beat{
		Processes: []capacity.Process{{PID: 7, State: capacity.Parent, MemoryBytes: 50 << 20}, {PID: 9, State: capacity.Serving, MemoryBytes: 20 << 20}},
	}})
	require.NoError(user, err)
	require.NoError(user, user.redis.Client.HSet(ctx, mail.Key(store.GatePart), "open_until", time.Now().Add(time.Hour).UnixMilli()).Err())
	user.serve()

	user.open("/queues/shop/mail")
	user.See(".heading .pill", "HandlerAway")
	for _, text := range []string{"0 usable", markup + " (HandlerAway)", "Revision " + markup, "Processes: 50 MiB (parent), 20 MiB", "70 MiB"} {
		user.See(".workers", text)
	}
	user.Click("#close-breaker", "Close the breaker")
	user.Until(`!document.querySelector("#close-breaker, .injected")`)
	assert.False(user, user.overview(mail).BreakerOpen)
}

func useKeyboard(user *tab) {
	mail := user.addQueue("mail", config.Sidekiq)
	var specs []format.Spec
	for n := range 60 {
		specs = append(specs, format.Spec{List: "mail", Class: "Job" + strconv.Itoa(n), Args: fmt.Sprintf(`["order-%02d"]`, n)})
	}
	_, err := mail.Enqueue(user.Context(), specs...)
	require.NoError(user, err)
	user.serve()

	user.open("/")
	user.Press("j" + kb.Enter)
	user.See("h1", "mail")
	user.Press("3")
	user.rows(50)
	user.Click(".pager a", "Next page")
	user.rows(10)
	user.Press("jjjk" + kb.Enter)
	user.See(".job h2", "Job51")
	user.search("ORDER-07")
	user.rows(1)
	user.See("a.row", "Job7")
	user.Press("?")
	user.See("#keys", "Keyboard shortcuts")
	user.Press(kb.Escape)

	const dark = `getComputedStyle(document.documentElement).backgroundColor === "rgb(15, 17, 19)"`
	user.Until("!(" + dark + ")")
	user.Click("#theme", "")
	user.Until(dark)
	user.Press("0")
	user.See("h1", "Queues")
	user.Until(dark)
}

func followLongAnswers(user *tab) {
	mail := user.addQueue("mail", config.Sidekiq)
	id := user.enqueue(mail, 1, "Needle", "[]")[0]
	user.enqueue(mail, 4000, "Hay", "[]")
	user.intercept(func([]byte) (loseReply bool) {
		time.Sleep(20 * time.Millisecond) // As at the end of a port-forward.
		return false
	})
	user.serve()

	for _, page := range [][3]string{
		{"/jobs?q=needle", "a.row", "Needle"},
		{"/job?id=" + id, ".timeline", "Waiting for a worker"},
		{"/job?id=nobody", ".empty", "no longer here"},
		{"/jobs/delete?state=waiting&class=Hay", "h2", "Delete 4,000 waiting jobs?"},
	} {
		_, _, first := user.request(http.MethodGet, "/queues/shop/mail"+page[0])
		assert.NotContains(user, first, page[2], "the first screen does not wait")
		user.open("/queues/shop/mail" + page[0])
		user.See(page[1], page[2])
	}
	user.enqueue(mail, 1, "Hay", "[]")
	user.Click("#confirm", "Delete 4,000 jobs")
	user.See(".confirm a", "Back to the jobs")
	user.See("h2", "Deleted 4,000 waiting jobs")
	assert.Equal(user, 2, user.overview(mail).Backlog, "the needle stays, and the job that came after the question")
}

func seeTrouble(user *tab) {
	user.err = errors.New("queues is forbidden")
	stop := user.serve()
	user.open("/")
	user.See(".empty", "Queues is forbidden.")
	user.change(func() { user.err = nil })
	user.See(".empty", "No Queues here yet")
	user.addQueue("mail", config.Sidekiq)
	user.See(".queues", "Ready")
	user.redis.Kill()
	user.See(".queues", "Redis refused the connection.")
	require.NoError(user, user.redis.Restart())
	user.See(".queues", "Ready")
	stop()
	user.See("#offline", "stopped answering")
}
