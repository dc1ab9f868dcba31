package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFinishedJobsAndTheHistoryAnswerForAQueue(t *testing.T) {
	t.Parallel()
	u, _ := withFiles(t, queueWith("mail", "true", "finishedJobs: {keep: Arguments}"))
	id := strings.TrimSpace(u.ok("enqueue", "Send\x1b[2J", `["ada@example.com"]`))
	assert.Regexp(t, `mail +1 +\S+ +0 +- +- +- +Send\\`, u.ok("status", "--since", "1h"), "a class that only waits is listed")
	assert.Contains(t, u.fails("explain", "nothing"), "mail: It has no finished jobs")

	worker := u.start("work")
	u.await("the job has finished", func() bool { return len(u.ids("finished")) == 1 })
	u.stop(worker)
	assert.Empty(t, u.ids(), "a plain list is of the jobs that are still there")
	assert.Equal(t, []string{id}, u.ids("finished", "--grep", "ADA@"))
	assert.Regexp(t, `(?s)ada@example.com.*State: +succeeded on .*enqueued.*attempt 1 ran for .* and succeeded`, u.ok("explain", id[:8]))
	assert.Contains(t, u.ok("explain", id, "-o", "json"), `"result": "succeeded"`)
	assert.Contains(t, u.fails("retry", id), "cannot retry a job that is finished")
	assert.Contains(t, u.fails("explain", "nothing"), "mail: Its finished jobs reach back")

	status := u.ok("status", "--since", "1h")
	assert.Regexp(t, `mail +0 +- +1 +0% +\S+s +\S+s +Send\\`, status)
	assert.NotContains(t, status, "\x1b")
	assert.Contains(t, u.ok("status", "--since", "24h", "-o", "json"), `"attempts": 1`)
	assert.Contains(t, u.fails("status", "--since", "25h"), "--since must be from 1m to 24h")
}

func TestAFinishedJobKeepsItsFailuresFromBeforeARetryByHand(t *testing.T) {
	t.Parallel()
	mended := filepath.Join(t.TempDir(), "mended")
	u, _ := withFiles(t, queueWith("mail", "test -e "+mended, "format: Resque"))
	id := strings.TrimSpace(u.ok("enqueue", "Send"))
	defer u.stop(u.start("work"))
	u.await("the job has died", func() bool { return len(u.ids("dead")) == 1 })

	require.NoError(t, os.WriteFile(mended, nil, 0o600))
	u.ok("retry", id)
	u.await("the job has finished", func() bool { return len(u.ids("finished")) == 1 })
	assert.Regexp(t, `(?s)Earlier: .*attempt 1 .*failed.*attempt 2 ran for .* and succeeded`, u.ok("explain", id))
}
