package dashboard_test

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/worker/handler"
)

func runForEver(ctx context.Context, _ *handler.Job) error {
	<-ctx.Done()
	return ctx.Err()
}

func seeLargestGroup(user *tab) {
	user.addQueue("mail", config.Resque)
	for n := range 710 {
		class := "Old"
		if n >= 500 {
			class = fmt.Sprint("New", n)
		}
		user.stockFailure(class, fmt.Sprint(n), longAgo)
	}
	user.serve()
	user.open("/queues/shop/mail/failures?state=dead")
	user.See("tbody tr:first-child strong", "500")
	user.See(".note", "11 jobs in 11 smaller ones")
}

func findMovingJob(user *tab) {
	mail := user.addQueue("mail", config.Sidekiq)
	user.enqueue(mail, 1, "Needle", "[]")
	user.enqueue(mail, 2000, "Hay", "[]")
	// The search has passed the running jobs, and is held at its first read of the list until the job runs.
	reached, running := make(chan struct{}), make(chan struct{})
	hold := sync.OnceFunc(func() {
		close(reached)
		<-running
	})
	user.intercept(func(request []byte) (loseReply bool) {
		if bytes.Contains(request, []byte("needle")) && bytes.Contains(request, []byte("queue:mail")) {
			hold()
		}
		return false
	})
	user.serve()
	user.open("/queues/shop/mail")
	user.Until(`document.querySelector("[name=q]").value = "needle"`)
	user.Until(`setTimeout(() => document.querySelector("[role=search]").submit())`)
	<-reached
	user.work(mail, retries(0), runForEver)
	require.Eventually(user, func() bool { return user.overview(mail).Backlog < 2001 }, patience, pollEvery)
	close(running)
	user.See(".jobs .when", "Running")
	user.rows(1)

	user.open("/queues/shop/mail/jobs?state=waiting&q=needle")
	user.See("#elsewhere", "No waiting job matches")
	user.See(".jobs .when", "Running")
}

func seeZones(user *tab) {
	user.addQueue("mail", config.Resque)
	failed := time.Now().Add(-10 * time.Minute)
	for name, hours := range map[string]int{"PST": -8, "CET": 1, "-03": -3} {
		stamp := failed.In(time.FixedZone(name, hours*3600)).Format("2006/01/02 15:04:05 MST")
		user.stockFailure("Send", name, fmt.Sprintf(`"failed_at":%q`, stamp))
	}
	user.serve()
	user.open("/queues/shop/mail/jobs?state=dead")
	user.Until(`[...document.querySelectorAll(".jobs time")].filter((e) => /^1\dm\S* ago$/.test(e.innerText)).length === 3`)
	user.Click("a.row", "Send")
	user.See(".timeline time", failed.Format("15:04:05")+".000 "+failed.Format("MST"))
}

func timeAnonymousJob(user *tab) {
	mail := user.addQueue("mail", config.Resque)
	require.NoError(user, user.redis.Client.RPush(user.Context(), "resque:queue:mail", `{"class":"Slow","args":[]}`).Err())
	user.work(mail, retries(0), runForEver)
	user.serve()
	user.open("/queues/shop/mail")
	user.See(".workers .tag .muted", "s")
	user.Click(".workers a", "Slow")
	user.See(".timeline", "Running for")
}

func useEveryPage(user *tab) {
	long := strings.Repeat("reports-", 6) + "eu"
	user.addQueue("mail", config.Resque)
	user.addQueue(long, config.Resque)
	user.stockFailure("Send", "1", longAgo)
	user.serve()
	const queue = "/queues/shop/mail"
	for _, page := range []string{"/", "/nowhere", queue, queue + "/failures", queue + "/jobs", queue + "/job?id=1", queue + "/job?id=2", queue + "/jobs/retry?state=dead"} {
		user.open(page)
		user.Until(`!document.querySelector("[aria-busy]")`)
		assert.NotContains(user, user.Text("main"), "cannot be drawn")
		user.Press("j")
		user.Until(`document.activeElement.closest("main")`)
		user.Press("/")
		user.Until(`document.activeElement.name === "q"`)
	}

	user.Do(chromedp.EmulateViewport(360, 700))
	user.open("/")
	user.search("reports")
	user.rows(1)
	for _, name := range []string{"a.row", "h1"} {
		user.See(name, long)
		lines, err := chromedp.Run(user.Browser, chromedp.Evaluate[int](fmt.Sprintf(
			`{ const text = new Range(); text.selectNodeContents(document.querySelector(%q)); text.getClientRects().length }`, name)))
		require.NoError(user, err)
		assert.LessOrEqual(user, lines, 2, name)
		user.open("/queues/shop/" + long)
	}
}
