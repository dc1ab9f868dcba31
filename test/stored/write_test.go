package stored_test

import (
	"context"
	"errors"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/redis/batches"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testlaravel"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/tools/inspect"
	"github.com/drover-queue/drover/internal/worker/handler"
)

var saveTo = flag.String("save", "", "file in which to save the new sample")

func TestANewSampleCanBeWritten(t *testing.T) {
	t.Setenv(config.EnvWorkerName, "mail-worker")
	t.Setenv(config.EnvRevision, "first")
	snapshot := writeSample(t)
	checkThatItReads(t, snapshot)
	if *saveTo != "" && !t.Failed() {
		require.NoError(t, os.WriteFile(*saveTo, []byte(snapshot), 0o600))
	}
}

// writeSample returns a snapshot of a Redis whose workers were all killed in the middle of their work.
func writeSample(t *testing.T) string {
	server := testredis.Start(t)
	live, copied := dial(t, server.Config()), dial(t, config.Redis{URL: "redis://" + server.Addr + "/1"})
	each := func(conn *store.Conn, step func(writer)) {
		for _, f := range formats {
			step(writer{t, conn.Queue(mailQueue(f))})
		}
	}
	each(live, func(w writer) { w.startWork(server.Config()) })
	app := workInLaravel(t, server)
	failInLaravel(t, app, live.Queue(appQueue))
	each(live, writer.startTrial)
	each(live, writer.fillUp)

	// To the copy, the workers are dead from this moment.
	const copyKeys = `redis.call('SELECT', 1) redis.call('FLUSHDB') redis.call('SELECT', 0)
		for _, key in ipairs(redis.call('KEYS', '*')) do redis.call('COPY', key, key, 'DB', 1) end return 1`
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		require.NoError(c, live.Client.Eval(t.Context(), copyKeys, nil).Err())
		each(copied, func(w writer) { w.checkReadyToCopy(c) })
	}, patience, 10*tick)
	each(copied, writer.actByHand)
	each(copied, writer.actAsOperator)
	each(copied, writer.addBriefFields)
	return strings.ReplaceAll(takeSnapshot(t, copied), app.Dir, "/app")
}

// failInLaravel leaves one job dead, with a row in the app's store, and one in the middle of its failed().
func failInLaravel(t *testing.T, app testlaravel.App, queue *store.Queue) {
	app.Eval(t, `dispatch(new Script('dead', 'throw new \Exception("boom");'));`)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		dead := jobsIn(c, queue, format.Dead)
		assert.True(c, len(dead) == 1 && dead[0].Row() != "")
	}, patience, tick)
	app.Eval(t, `dispatch(new Script('dying', 'throw new \Exception("bang");', ['onFailure' => 'await("never");', 'timeout' => 600]));`)
	require.Eventually(t, func() bool { return slices.Contains(app.Notes(), "dying failed Exception: bang") }, patience, tick)
}

// deleted has a namespace, which makes a Laravel job a command, and so one that is owed hooks when it is deleted.
const deleted = `Jobs\Deleted`

// byClass ends a job as its class says.
type byClass struct{}

func (byClass) Run(ctx context.Context, job *handler.Job) error {
	if class := map[string]string{"Broken": "Fatal", "Junk": "Invalid", "Flaky": "Timeout"}[job.Class]; class != "" {
		return &retry.Failure{Class: class, Message: "no answer"}
	}
	if job.Class == "Export" || job.Class == "Stuck" {
		<-ctx.Done()
	}
	return ctx.Err()
}

// writer has the steps for one Queue, in order.
type writer struct {
	t     *testing.T
	queue *store.Queue
}

func specs(tenant string, classes ...string) (specs []format.Spec) {
	for _, class := range classes {
		specs = append(specs, format.Spec{List: "mail", Class: class, Args: argsOf(tenant), Bare: true})
	}
	return specs
}

func callback(event batches.Event, class string) batches.Callback {
	return batches.Callback{Event: event, Spec: format.Spec{List: "mail", Class: class, Args: "[]"}}
}

func (w writer) enqueue(specs ...format.Spec) {
	_, err := w.queue.Enqueue(w.t.Context(), specs...)
	require.NoError(w.t, err)
}

func (w writer) startWork(redis config.Redis) {
	ctx, f := w.t.Context(), w.queue.Config.Format
	if f == config.Resque {
		const beforeSweep = `{"failed_at":"2026/01/01 00:00:00 UTC","payload":{"class":"Old","args":[]},"exception":"Timeout","error":"no answer","queue":"mail"}`
		require.NoError(w.t, w.queue.Client.RPush(ctx, w.queue.Keys.Dead.Key, beforeSweep).Err())
	}
	require.NoError(w.t, w.queue.Publish(ctx, mailSettings(w.t, f, config.Rollout{})))
	later := specs("acme", "Later")[0]
	later.At = time.Now().Add(time.Hour)
	w.enqueue(slices.Concat(slices.Repeat(specs("acme", "Ping"), 30), specs("acme", "Sent", "Junk", "Call", "Call"), []format.Spec{later})...)
	if hasBatches(w.queue) {
		w.addBatches()
	} else {
		w.enqueue(specs("acme", "Broken", "Flaky", "Export", "Export")...)
	}
	work(w.t, config.Worker{Queue: w.queue.Config, Redis: redis, Concurrency: 2, DrainTimeout: tick}, byClass{})
}

func (w writer) addBatches() {
	ctx := w.t.Context()
	open := func(description string, callbacks ...batches.Callback) batches.Batch {
		batch, err := batches.New(ctx, w.queue.Keyspace, description, callbacks)
		require.NoError(w.t, err)
		return batch
	}
	fill := func(batch batches.Batch, classes ...string) {
		_, err := batch.Add(ctx, specs("acme", classes...)...)
		require.NoError(w.t, errors.Join(err, batch.Close(ctx)))
	}
	fill(open("succeeded", callback(batches.Success, "Archived")), "Step")
	fill(open("failed", callback(batches.Success, "Mended")), "Broken")
	open("open", callback(batches.Settled, "Closed"))

	parent := open("half done", callback(batches.Success, "Imported"), callback(batches.Death, "Lost"))
	child, err := parent.NewChild(ctx, "first step", []batches.Callback{callback(batches.Success, "Fetched")})
	require.NoError(w.t, err)
	fill(child, "Step", "Flaky", "Export", "Export")
	require.NoError(w.t, parent.Close(ctx))
}

// startTrial waits for the history to have the first revision, so that the second is a deploy.
func (w writer) startTrial() {
	ctx := w.t.Context()
	require.Eventually(w.t, func() bool {
		return strings.HasSuffix(w.queue.Client.LIndex(ctx, w.queue.Key("history:deploys"), 0).Val(), " first")
	}, patience, tick)
	require.NoError(w.t, w.queue.Publish(ctx, mailSettings(w.t, w.queue.Config.Format, trial)))
	// A job counts only once the worker has heard of the trial.
	require.EventuallyWithT(w.t, func(c *assert.CollectT) {
		outcomes, err := w.queue.ReadTrial(ctx, trial)
		require.NoError(c, err)
		if !assert.NotEmpty(c, outcomes.Runs) {
			_, err = w.queue.Enqueue(ctx, specs("acme", "Tried")...)
			require.NoError(c, err)
		}
	}, patience, 10*tick)
}

// fillUp takes the worker's last slot, and then adds jobs that have to wait.
func (w writer) fillUp() {
	require.EventuallyWithT(w.t, func(c *assert.CollectT) {
		assert.Equal(c, []string{"Export"}, classesIn(c, w.queue, format.Waiting, format.Running))
	}, patience, tick)
	w.enqueue(specs("acme", "Stuck")...)
	require.EventuallyWithT(w.t, func(c *assert.CollectT) {
		assert.Equal(c, []string{"Export", "Stuck"}, classesIn(c, w.queue, format.Running))
	}, patience, tick)
	w.enqueue(slices.Concat(specs("acme", "Waiting", "Cancelled", "Waiting"), specs("initech", deleted, "Waiting"))...)
}

func (w writer) checkReadyToCopy(c *assert.CollectT) {
	ctx := w.t.Context()
	assert.Equal(c, []string{"Export", "Stuck"}, classesIn(c, w.queue, format.Running))
	assert.Zero(c, w.queue.Client.LLen(ctx, w.queue.Keys.List("mail").Key).Val(), "every job is in a lane")
	assert.Equal(c, []string{"Call", "Export"}, classesIn(c, w.queue, inspect.Held))
	day, err := sampling.ReadDay(ctx, w.queue)
	require.NoError(c, err)
	assert.NotEmpty(c, day.Deploys)
	ran, _, err := sampling.ReadClasses(ctx, w.queue, time.Hour, time.Now())
	require.NoError(c, err)
	assert.Equal(c, 3, ran.Failures)
	assert.Contains(c, classesIn(c, w.queue, inspect.Finished), "Tried")
}

func (w writer) actByHand() {
	ctx, ada := w.t.Context(), store.Cancellation{By: "ada"}
	inspector := inspect.New(w.queue).Cancelling(ada)
	for class, action := range map[string]inspect.Action{"Cancelled": inspect.Cancel, deleted: inspect.Delete} {
		job := jobOf(w.t, w.queue, format.Waiting, class)
		tally, err := inspector.ApplyAll(ctx, job.BulkOfOne(action), noLog, func(inspect.Tally) {})
		require.NoError(w.t, err)
		require.Equal(w.t, 1, tally.Done)
	}

	// The Inspector would wait for the worker's answer.
	workers, err := w.queue.Workers(ctx)
	require.NoError(w.t, err)
	for jobs, err := range w.queue.InFlightJobs(ctx, workers[0].ID, 2) {
		require.NoError(w.t, err)
		for _, job := range jobs {
			if strings.Contains(job.Payload, "Stuck") {
				_, err := w.queue.AskToCancel(ctx, workers[0].ID, []string{job.Tag}, ada)
				require.NoError(w.t, err)
			}
		}
	}

	if hasBatches(w.queue) {
		owner := jobOf(w.t, w.queue, format.Running, "Export").Membership
		_, _, key := owner.Split()
		_, err := batches.Batch{Space: w.queue.Keyspace, Key: key, Owner: owner}.NewChild(ctx, "left open", []batches.Callback{callback(batches.Success, "Never")})
		require.NoError(w.t, err)
	}
	_, err = w.queue.EnqueueUnique(ctx, "user:42", 24*time.Hour, specs("initech", "Unique")[0])
	require.NoError(w.t, err)
}

var learned = sampling.Learned{JobTime: time.Second, StartTime: 9 * time.Second, Burst: sampling.Burst{Processes: 12, At: 1767225600, Gap: 3600}}

func (w writer) actAsOperator() {
	ctx, q := w.t.Context(), w.queue
	claim := health.Claim{Queue: q.Config, Since: map[string]int64{"mail": 1767225600}, Shared: []string{"mail"}, InCluster: true}
	require.NoError(w.t, errors.Join(
		q.EnqueueTick(ctx, "shop/digest", time.Unix(1767225600, 0), specs("initech", "Digest")[0]),
		sampling.Sign(ctx, q.Keyspace, "operator", []health.Claim{claim}, false),
		sampling.SaveLearned(ctx, q.Conn, map[*store.Queue]sampling.Learned{q: learned}),
		q.SetProcessCounts(ctx, map[string]int{"mail-worker": 3}),
		q.AnnounceBoot(ctx, "mail-trial", capacity.Report{Revision: trial.Revision}),
	))
}

// addBriefFields sets what workers keep for so short a time that no copy would have it.
func (w writer) addBriefFields() {
	ctx, q := w.t.Context(), w.queue
	require.NoError(w.t, q.Client.HSet(ctx, q.Key(store.GatePart), "kept_until", time.Now().Add(time.Second).UnixMilli()).Err())
	require.NoError(w.t, q.Client.HSet(ctx, q.Lanes().Key, "recount", 1).Err())
}
