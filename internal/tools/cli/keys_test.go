package cli

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDevHoldsJobsAndTheCommandsShowThem(t *testing.T) {
	t.Parallel()
	u := saved(t, queueWith("mail", "true", "fairness: {key: tenant}", "limits: {rules: [{key: args.0, rate: {jobs: 1, per: 1h}}]}"))
	dev := u.start("dev", "--listen", anyPort, "--redis-listen", anyPort)
	u = u.with("--redis", u.prints(dev, "Redis: "))
	ids := strings.Fields(u.ok("enqueue", "Sync", `["a\u001b[2J"]`, "--count", "4"))
	u.ok("enqueue", "Sync", `["b"]`)
	u.await("each key's first job", func() bool { s := u.status(); return s.Succeeded == 2 && s.Status == "Held" })

	assert.Equal(t, ids[1:], u.ids("held"))
	assert.Empty(t, u.ids("waiting"))
	assert.Equal(t, 3, u.status().Held.Jobs)
	status := u.ok("status")
	assert.Regexp(t, `BACKLOG +HELD`, status)
	assert.Regexp(t, `fairness +\(none\) +3 +3`, status)
	assert.Regexp(t, `rule 1 +a\S+ +3 +3 +its rate of 1 per 1h allows the next start in`, status)
	for _, output := range []string{status, u.ok("jobs"), u.ok("explain", ids[2])} {
		assert.Contains(t, output, "rule 1")
		assert.NotContains(t, output, "\x1b")
	}
	assert.Contains(t, u.ok("jobs", "-o", "json"), `"waitsFor": "rate"`)
	assert.Contains(t, u.page(http.MethodGet, u.prints(dev, "Dashboard: ")), "mail")

	assert.Contains(t, u.fails("retry", ids[1]), "cannot retry a job that is held")
	u.ok("delete", ids[1], "--yes")
	assert.Equal(t, ids[2:], u.ids())
	u.stop(dev)
	assert.NotRegexp(t, "WARN|ERROR", dev.String())
}

func TestPauseReturnsJobsWithNoOperatorOrWorker(t *testing.T) {
	t.Parallel()
	u, redis := withFiles(t, queueWith("mail", "true", "limits: {rules: [{rate: {jobs: 1, per: 1h}}]}"))
	assert.Contains(t, u.fails("pause", "--return-jobs"), "default/mail has no fairness or rules in force")
	ids := strings.Fields(u.ok("enqueue", "Sync", "--count", "5"))
	worker := u.start("work")
	u.await("the first job", func() bool { return u.status().Succeeded == 1 })
	u.stop(worker)
	require.Zero(t, redis.Client.LLen(t.Context(), "queue:mail").Val())

	assert.Equal(t, "mail paused, and its jobs are in their lists\n", u.ok("pause", "--return-jobs"))
	assert.EqualValues(t, 4, redis.Client.LLen(t.Context(), "queue:mail").Val())
	assert.Equal(t, ids[1:], u.ids("waiting"))
	assert.Equal(t, "Paused", u.status().Status)

	u.ok("resume")
	assert.Contains(t, redis.Client.HGet(t.Context(), "drover:v1:sidekiq:queue:default/mail:settings", "json").Val(), `"rules"`)
}
