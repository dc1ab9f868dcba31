package cli

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/redis/batches"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

func (u user) batch(id string) gjson.Result {
	u.Helper()
	return gjson.Parse(u.ok("batches", id, "-o", "json"))
}

func (u user) awaitBatch(id, state string) {
	u.Helper()
	u.await("the batch is "+state, func() bool { return u.batch(id).Get("state").Str == state })
}

func TestDevRunsABatchThatFailsAndIsRetried(t *testing.T) {
	t.Parallel()
	u := saved(t, queueWith("mail", `echo $DROVER_JOB_CLASS >>ran; test $DROVER_JOB_CLASS != Work || test -e mended`))
	dev := u.start("dev", "--listen", anyPort, "--redis-listen", anyPort)
	u = u.with("--redis", u.prints(dev, "Redis: "))
	id := strings.TrimSpace(u.ok("enqueue", "Work", "--count", "3", "--retries", "0", "--on-success", "Won", "--on-settled", "Settled", "--on-death", "Lost"))
	u.awaitBatch(id, "failed")

	assert.Regexp(t, id+` +failed +0/3 +0 +3`, u.ok("batches"))
	shown := u.ok("batches", id)
	assert.Contains(t, shown, "0 of 3 succeeded, 3 dead")
	assert.Equal(t, 3, strings.Count(shown, "Drover::Exit1"), shown)
	assert.Contains(t, u.fails("batches", "cancel", id), "cannot cancel a batch that has failed")
	assert.Contains(t, u.fails("batches", "retry", id), "nothing was changed")

	u.touch("mended")
	assert.Contains(t, u.ok("batches", "retry", id, "--yes"), "retried 3 jobs")
	u.awaitBatch(id, "succeeded")
	u.await("the callbacks", func() bool { return u.status().Succeeded == 6 })
	u.stop(dev)
	assert.NotRegexp(t, "ERROR|met trouble", dev.String())
}

func TestAMemberThatAStockWorkerTookIsReportedAndCountedByHand(t *testing.T) {
	t.Parallel()
	u, redis := withFiles(t, queueWith("mail", "true"))
	id := strings.TrimSpace(u.ok("enqueue", "Work", "--count", "3", "--on-success", "Won"))
	taken := gjson.Get(redis.Client.RPop(t.Context(), "queue:mail").Val(), "jid").Str
	u.await("the report", func() bool { return strings.Contains(u.ok("batches"), "waits for 1 job that no Queue has ("+taken+")") })
	assert.Regexp(t, `UNFINISHED BATCHES[^\n]*\n1 `, u.ok("status"))

	assert.Contains(t, u.ok("batches", "finish", id, "--yes"), "counted 1 missing job of the batch "+id+"\n")
	assert.EqualValues(t, 2, u.batch(id).Get("jobs.unrun").Int(), "those that wait still have to run")
	worker := u.start("work")
	u.await("the callback", func() bool { return u.status().Succeeded == 3 })
	u.stop(worker)
	assert.Equal(t, "succeeded", u.batch(id).Get("state").Str)
}

func TestCancellingABatchSparesOtherJobs(t *testing.T) {
	t.Parallel()
	u, redis := withFiles(t, queueWith("mail", "true"))
	id := strings.TrimSpace(u.ok("enqueue", "Work", "--count", "3", "--on-settled", "Settled", "--on-success", "Won"))
	require.NoError(t, redis.Client.RPop(t.Context(), "queue:mail").Err())
	u.ok("enqueue", "Work", `["`+id+`"]`)

	assert.Contains(t, u.ok("batches", "cancel", id, "--yes"), "2 jobs of it, and counted 1 missing job as dead")
	assert.Equal(t, "failed", u.batch(id).Get("state").Str)
	assert.Len(t, u.ids("dead", "--error", "Drover::Cancelled"), 2)
	assert.Len(t, u.ids("waiting", "--class", "Work"), 1)
	assert.Len(t, u.ids("waiting", "--class", "Settled"), 1)
	assert.Empty(t, u.ids("--class", "Won"))
}

func TestBatchesRefusesBadInput(t *testing.T) {
	t.Parallel()
	u, _ := withFiles(t, queueWith("mail", "true"))
	assert.Contains(t, u.fails("enqueue", "Work", "--on-success", ""), "it needs a class")
	for _, id := range []string{"0123abcd", "a:b", "*", ""} {
		assert.Contains(t, u.fails("batches", id), "no batch")
	}
	assert.Equal(t, "[]\n", u.ok("batches", "-o", "json"))
}

func TestNoBatchIsMadeWhereItCouldNotFinish(t *testing.T) {
	t.Parallel()
	for want, manifest := range map[string]string{
		"native handler": strings.Replace(queueWith("mail", "true"), "exec:", "native:", 1),
		"Laravel format": queueWith("mail", "true", "format: Laravel"),
	} {
		u, redis := withFiles(t, manifest)
		assert.Contains(t, u.fails("enqueue", "Work", "--on-success", "Won"), want)
		assert.Empty(t, redis.Client.Keys(t.Context(), "*").Val())
	}
}

func TestABatchSaysThatItsDeletedJobsCannotBeRetried(t *testing.T) {
	t.Parallel()
	u, _ := withFiles(t, queueWith("mail", "true"))
	id := strings.TrimSpace(u.ok("enqueue", "Work", "--count", "3", "--on-success", "Won"))
	assert.Contains(t, u.ok("explain", u.ids("waiting")[0]), "Batch:   "+id)
	u.ok("batches", "cancel", id, "--yes")
	assert.NotContains(t, u.ok("batches", id), "has lost")

	u.ok("delete", u.ids("dead")[0], "--yes")
	assert.Contains(t, u.ok("batches", id), "no retry can make it succeed, since it has lost 1 dead job")
}

// batchAbroad makes a batch with one job of the list "theirs", which is due in an hour, and whose callback is for the list "mail".
func batchAbroad(t *testing.T, redis *testredis.Server) (id string, space *store.Keyspace) {
	conn, err := store.Dial(redis.Config(), store.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	space = conn.Keyspace(config.Keyspace{Format: config.Sidekiq})
	batch, err := batches.New(t.Context(), space, "", []batches.Callback{{Event: batches.Settled, Spec: format.Spec{List: "mail", Class: "Settled", Args: "[]"}}})
	require.NoError(t, err)
	_, err = batch.Add(t.Context(), format.Spec{List: "theirs", Class: "Work", Args: "[]", At: time.Now().Add(time.Hour)})
	require.NoError(t, errors.Join(err, batch.Close(t.Context())))
	return batch.ID(), space
}

func TestFinishingABatchCountsNoJobThatIsStillToRunInAnUnservedList(t *testing.T) {
	t.Parallel()
	u, redis := withFiles(t, queueWith("mail", "true"))
	id, _ := batchAbroad(t, redis)
	assert.Contains(t, u.ok("batches", "finish", id, "--yes"), "counted 0 missing jobs")
	assert.Empty(t, u.ids("--class", "Settled"))

	require.NoError(t, redis.Client.Del(t.Context(), "schedule").Err())
	assert.Contains(t, u.ok("batches", "finish", id, "--yes"), "counted 1 missing job")
	assert.Len(t, u.ids("--class", "Settled"), 1)
}

func TestABatchIsNotEndedWithoutAQueueThatMayHaveItsJobs(t *testing.T) {
	t.Parallel()
	u, redis := withFiles(t, queueWith("mail", "true"))
	id, space := batchAbroad(t, redis)
	other := config.Queue{Keyspace: space.Scope, Name: "blog/posts", Lists: []config.List{{Name: "theirs"}}}
	require.NoError(t, sampling.Sign(t.Context(), space, "operator", []health.Claim{{Queue: other}}, false))

	for _, action := range []string{"finish", "cancel"} {
		assert.Contains(t, u.fails("batches", action, id, "--yes"), "without the Queue blog/posts")
	}
	u.await("the note", func() bool { return u.batch(id).Get("note").Exists() })
	shown := u.batch(id)
	assert.Equal(t, "waits for 1 job that may be in the Queue blog/posts", shown.Get("note").Str)
	assert.Equal(t, []any{"running", false}, []any{shown.Get("state").Str, shown.Get("stuck").Bool()})
}
