package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/tools/inspect"
)

func TestCancelSaysWhatBecameOfEachJob(t *testing.T) {
	t.Parallel()
	u, redis := withFiles(t, queueWith("mail", held, "  concurrency: 2"))
	first := strings.TrimSpace(u.ok("enqueue", "Export"))
	second := strings.TrimSpace(u.ok("enqueue", "Export"))
	waiting := strings.TrimSpace(u.ok("enqueue", "Send"))
	worker := u.start("work")
	u.await("two jobs to start", func() bool { return strings.Count(worker.String(), "started .") == 2 })

	assert.Contains(t, u.fails("cancel", first), "nothing was cancelled")
	assert.Equal(t, "mail: 3 jobs cancelled (dry run)\n", u.ok("cancel", "running", "waiting", "--all", "--dry-run"))
	assert.Equal(t, "job "+waiting+" cancelled\n", u.ok("cancel", "--yes", waiting))
	assert.Regexp(t, "^job "+first+` \(Export on \S+\) was stopped and cancelled\n$`, u.ok("cancel", "--yes", first))
	assert.Contains(t, u.ok("explain", first), "Drover::Cancelled: cancelled by "+whoIsAsking(t.Context(), nil))
	assert.Contains(t, u.fails("cancel", "--yes", first), "cannot cancel a job that is dead")
	assert.Contains(t, u.fails("cancel", "--yes", "unknown"), "a job that a stock worker is running")

	var results []cancelled
	require.NoError(t, json.Unmarshal([]byte(u.ok("cancel", "running", "--class", "Exp*", "--yes", "-o", "json")), &results))
	require.Len(t, results[0].Running, 1)
	assert.Equal(t, []any{1, second, inspect.Stopped}, []any{results[0].Cancelled, results[0].Running[0].ID, results[0].Running[0].Fate})
	assert.Len(t, u.ids("dead", "--error", "Cancelled"), 3)
	assert.Empty(t, redis.Client.Keys(t.Context(), "*:hooks*").Val(), "exec has none to run")

	u.touch("release")
	u.ok("retry", waiting)
	u.prints(worker, "finished")
	u.stop(worker)
}

func TestARulesTimeoutIsExplainedAndApplies(t *testing.T) {
	t.Parallel()
	u, _ := withFiles(t, queueWith("mail", held, "  jobTimeout: 1h", "retryPolicyRef: {name: p}")+
		policyWith("p", `{rules: [{classes: [Export], timeout: 100ms}, {classes: ["*"], action: Dead}]}`))
	assert.Contains(t, u.ok("explain", "policy/p"), "1. A job of class Export may run for 100ms.")
	id := strings.TrimSpace(u.ok("enqueue", "Export"))
	u.start("work")
	u.await("the later rule to decide", func() bool { return len(u.ids("dead")) == 1 })
	explained := u.ok("explain", id)
	assert.Contains(t, explained, "ran past its timeout of 100ms")
	assert.Contains(t, explained, "Timeout: 100ms, by rule 1")
}
