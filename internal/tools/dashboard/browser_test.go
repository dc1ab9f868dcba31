package dashboard_test

import (
	"context"
	"errors"
	"fmt"
	"net"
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
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/redis/exchange"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/dashboard"
	"github.com/drover-queue/drover/internal/worker/handler"
)

func TestInChromium(t *testing.T) {
	t.Parallel()
	browser := startChromium(t)
	// One at a time, since a tab in the background neither polls nor has the focus.
	for name, scenario := range map[string]func(*tab){
		"a Sidekiq failure is explained, retried and deleted": func(user *tab) { triage(user, config.Sidekiq) },
		"a Resque failure is explained, retried and deleted":  func(user *tab) { triage(user, config.Resque) },
		"the overview is live, and pauses the Queue":          watchAndPause,
		"a job's HTML stays text, and fits a phone":           markupStaysText,
		"the keyboard searches, pages and opens":              useKeyboard,
		"long answers arrive after the page":                  followLongAnswers,
		"a worker says what it can run, and a breaker closes": seeCapacityAndCloseBreaker,
		"trouble is shown, and clears":                        seeTrouble,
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
	user.click("a.row", "mail")
	user.click(".tabs a", "Failures")
	user.rows(2)
	user.see("tbody tr:first-child", "SendError")
	user.see("tbody tr:first-child strong", "4")

	user.click("a.row", "Send")
	user.see(".conditions", "SendError")
	user.rows(4)
	user.click("a.row", "Send")
	for _, text := range []string{"Attempt 1 failed", "Backoff 50ms", "Jitter", "Wait in the queue", "Attempt 2 failed", "the limit of 1 retries is reached"} {
		user.see(".timeline", text)
	}
	user.click("#retry", "Retry now")
	user.see(".banner", "The job is back in its list")
	user.rows(5)
	assert.Equal(user, 1, user.overview(mail).Backlog)

	user.click("a.row", "SendLater")
	user.click("#delete", "Delete")
	user.click("#ask button", "Delete the job")
	user.see(".banner", "The job has been deleted")
	user.rows(4)

	user.click(".tabs a", "Failures")
	user.click(".groups a", "Retry")
	user.see("h2", "Retry 3 dead jobs?")
	assert.Equal(user, 4, user.overview(mail).Dead.Jobs, "asking changes nothing")
	user.click("#confirm", "Retry 3 jobs")
	user.see("h2", "Retried 3 dead jobs")

	user.click(".tabs a", "Failures")
	user.click(".toolbar a", "Delete all")
	user.click("#confirm", "Delete 1 job")
	user.see("h2", "Deleted 1 dead job")
	user.click(".tabs a", "Failures")
	user.see(".empty", "No dead jobs")
	assert.Equal(user, 4, user.overview(mail).Backlog)
	assert.Equal(user, 1, user.overview(other).Dead.Jobs, "the other Queue's job stays")
}

func watchAndPause(user *tab) {
	mail := user.addQueue("mail", config.Sidekiq)
	user.queues[0].Fleet = &dashboard.Fleet{Reason: "No job is waiting."}
	user.serve()
	user.open("/queues/shop/mail")
	user.see("#workers", "No workers are running")
	user.see("#reason", "No job is waiting.")

	user.enqueue(mail, 12, "Slow", "[]")
	user.work(mail, retries(0), func(ctx context.Context, _ *handler.Job) error {
		<-ctx.Done()
		return ctx.Err()
	})
	user.change(func() { user.queues[0].Fleet = &dashboard.Fleet{Replicas: 1, Ready: 1, Reason: "12 jobs need a pod."} })
	user.see("#reason", "12 jobs need a pod.")
	user.see(".counts .waiting", "7")
	user.see(".counts .running", "5")
	user.until(`document.querySelectorAll(".plot canvas").length === 5`)
	// The backlog's line is the only blue on its canvas.
	user.until(`((c) => c.getContext("2d").getImageData(0, 0, c.width, c.height).data.some((v, i, all) => i %% 4 === 2 && v > all[i - 2] + 80))(document.querySelector(".backlog canvas"))`)

	paused := func() bool { return user.overview(mail).Paused }
	user.click("#pause", "Pause")
	user.see(".heading .pill", "Paused")
	assert.True(user, paused())
	user.click("#pause", "Resume")
	user.see("#pause", "Pause")
	assert.False(user, paused())

	user.click(".workers a", "Slow")
	user.see(".timeline", "Running on")
	user.until(`!document.querySelector("#retry, #delete")`)
}

func markupStaysText(user *tab) {
	const markup = `"'></title></pre></script><img class=injected src=x onerror=alert(1)><b class=injected>&amp;`
	long := fmt.Sprintf("%0300d", 0)
	mail := user.addQueue("mail", config.Resque)
	id := user.enqueue(mail, 1, markup, fmt.Sprintf("[%q,%q]", markup[1:], long))[0]
	user.kill(mail, 1)
	require.NoError(user, user.redis.Client.RPush(user.Context(), "resque:failed", markup).Err())
	user.enqueue(mail, 1, markup, "[]")
	user.work(mail, nil, func(ctx context.Context, _ *handler.Job) error {
		<-ctx.Done()
		return ctx.Err()
	})
	user.queues[0].Fleet = &dashboard.Fleet{Reason: markup, Problem: markup}
	user.serve()
	user.do(chromedp.EmulateViewport(360, 700))
	check := func(selector, text string) {
		user.Helper()
		user.see(selector, text)
		user.until(`!document.querySelector(".injected") && document.documentElement.scrollWidth <= innerWidth`)
	}

	user.open("/")
	check(".queues", "Not ready")
	user.click("a.row", "mail")
	check("#reason", markup)
	check("#workers", markup)
	user.click(".tabs a", "Failures")
	check(".groups .error", markup+"Error")
	user.click("a.row", "Unreadable payload")
	check(".jobs code", markup)
	user.click("a.row", "Unreadable payload")
	check("#arguments", markup)

	user.open("/queues/shop/mail/jobs?state=dead")
	user.search(id)
	user.see(".conditions", id)
	user.rows(1)
	user.click("a.row", markup)
	check(".job h2", markup)
	check(".timeline", markup+"Error")
	check("#arguments", markup[1:])
	check("#error pre", markup[1:])

	user.open("/queues/shop/mail/jobs?state=dead")
	user.search(markup[2:])
	check(".conditions", markup[2:])
	user.click(".toolbar a", "Delete these")
	user.click("#confirm", "Delete 1 job")
	check(".confirm", "Deleted 1 dead job")
	check(".confirm", "Left out: 1 job")
}

func seeCapacityAndCloseBreaker(user *tab) {
	const markup = "<b class=injected>no answer"
	mail, ctx := user.addQueue("mail", config.Sidekiq), user.Context()
	require.NoError(user, mail.Publish(ctx, config.Settings{}))
	report := capacity.Report{Slots: capacity.Slots{Cause: capacity.HandlerAway, Detail: markup}, Revision: markup}
	_, err := exchange.NewSession(mail, format.Process{Name: "pod-a", Concurrency: 4}).Exchange(ctx, &exchange.Request{Capacity: report})
	require.NoError(user, err)
	require.NoError(user, user.redis.Client.HSet(ctx, mail.Key(store.GatePart), "open_until", time.Now().Add(time.Hour).UnixMilli()).Err())
	user.serve()

	user.open("/queues/shop/mail")
	user.see(".heading .pill", "No usable slots")
	for _, text := range []string{"0 usable", markup + " (HandlerAway)", "Revision " + markup} {
		user.see(".workers", text)
	}
	user.click("#close-breaker", "Close the breaker")
	user.until(`!document.querySelector("#close-breaker, .injected")`)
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
	user.press("j" + kb.Enter)
	user.see("h1", "mail")
	user.press("3")
	user.rows(50)
	user.click(".pager a", "Next page")
	user.rows(10)
	user.press("jjjk" + kb.Enter)
	user.see(".job h2", "Job51")
	user.search("ORDER-07")
	user.rows(1)
	user.see("a.row", "Job7")
	user.press("?")
	user.see("#keys", "Keyboard shortcuts")
	user.press(kb.Escape)

	const dark = `getComputedStyle(document.documentElement).backgroundColor === "rgb(15, 17, 19)"`
	user.until("!(" + dark + ")")
	user.click("#theme", "")
	user.until(dark)
	user.press("0")
	user.see("h1", "Queues")
	user.until(dark)
}

// distantConn stands for a Redis at the end of a port-forward.
type distantConn struct{ net.Conn }

func (c distantConn) Write(p []byte) (int, error) {
	time.Sleep(20 * time.Millisecond)
	return c.Conn.Write(p)
}

func followLongAnswers(user *tab) {
	mail := user.addQueue("mail", config.Sidekiq)
	id := user.enqueue(mail, 1, "Needle", "[]")[0]
	user.enqueue(mail, 4000, "Hay", "[]")
	distant, err := store.Dial(user.redis.Config(), store.Options{Dialer: func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return distantConn{conn}, err
	}})
	require.NoError(user, err)
	user.Cleanup(func() { _ = distant.Close() })
	user.queues[0].Store = distant.Queue(mail.Config)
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
		user.see(page[1], page[2])
	}
	user.enqueue(mail, 1, "Hay", "[]")
	user.click("#confirm", "Delete 4,000 jobs")
	user.see(".confirm a", "Back to the jobs")
	user.see("h2", "Deleted 4,000 waiting jobs")
	assert.Equal(user, 2, user.overview(mail).Backlog, "the needle stays, and the job that came after the question")
}

func seeTrouble(user *tab) {
	user.err = errors.New("queues is forbidden")
	stop := user.serve()
	user.open("/")
	user.see(".empty", "Queues is forbidden.")
	user.change(func() { user.err = nil })
	user.see(".empty", "No Queues here yet")
	user.addQueue("mail", config.Sidekiq)
	user.see(".queues", "Idle")
	user.redis.Kill()
	user.see(".queues", "Redis refused the connection.")
	require.NoError(user, user.redis.Restart())
	user.see(".queues", "Idle")
	stop()
	user.see("#offline", "stopped answering")
}
