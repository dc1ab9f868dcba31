package controllers_test

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/operator/manager"
)

func (s *site) awaitJob(name, want string) *v1alpha1.RecurringJob {
	s.t.Helper()
	return await(s, name, func(c *assert.CollectT, job *v1alpha1.RecurringJob) {
		requireCondition(c, job.Status.Conditions, job.Generation, want)
	})
}

func TestRecurringJob(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.create("RecurringJob", "digest", `{queueRef: {name: mail}, schedule: "@every 1s", class: Digest, args: [1, null, {to: a}]}`)
	s.awaitJob("digest", "Ready=False/QueueNotFound")

	s.createQueue("mail", `scaling: {minReplicas: 0, maxReplicas: 1}`)
	s.awaitReplicas("mail", 1)
	payload := s.redis.Client.LIndex(t.Context(), "queue:mail", 0).Val()
	assert.Equal(t, "Digest", gjson.Get(payload, "class").Str)
	assert.JSONEq(t, `[1, null, {"to": "a"}]`, gjson.Get(payload, "args").Raw)
	await(s, "digest", func(c *assert.CollectT, job *v1alpha1.RecurringJob) {
		require.NotNil(c, job.Status.LastScheduleTime)
		require.NotNil(c, job.Status.NextScheduleTime)
		assert.Equal(c, time.Second, job.Status.NextScheduleTime.Sub(job.Status.LastScheduleTime.Time))
	})

	s.edit("RecurringJob", "digest", `{suspend: true}`)
	assert.Nil(t, s.awaitJob("digest", "Ready=True/Suspended").Status.NextScheduleTime)
	s.edit("RecurringJob", "digest", `{queue: other}`)
	s.awaitJob("digest", "Ready=False/InvalidSpec")
	s.edit("RecurringJob", "digest", `{timeZone: Asia/Tokio}`)
	assert.Contains(t, s.awaitJob("digest", "Ready=False/InvalidSchedule").Status.Conditions[0].Message, `spec.timeZone: "Asia/Tokio"`)
}

func TestEachTickIsEnqueuedOnceAcrossFailovers(t *testing.T) {
	const jobs, ticksEach, kills = 10, 10, 3
	s := newSite(t)
	var lists string
	for i := range jobs {
		lists += fmt.Sprintf("{name: list%d},", i)
	}
	s.createQueue("mail", "queues: ["+lists+"]")
	elect := func(o *manager.Options) { o.LeaderElect, o.LeaseDuration = true, 3*time.Second }
	leader := s.startOperator(elect)
	s.awaitReady("mail")

	created := map[string]time.Time{}
	for i := range jobs {
		name := fmt.Sprint("list", i)
		s.create("RecurringJob", name, `{queueRef: {name: mail}, schedule: "@every 1s", class: Tick, queue: `+name+`}`)
		created[name] = await(s, name, func(*assert.CollectT, *v1alpha1.RecurringJob) {}).CreationTimestamp.Time
	}
	// Every job must be level with the clock: a lost tick never catches up, and a repeated one runs ahead.
	caughtUp := func(atLeast int64) {
		s.eventually(func(c *assert.CollectT) {
			select {
			case <-leader.exited: // A starved machine can cost it so short a lease.
				leader = s.startOperator(elect)
			default:
			}
			for name, since := range created {
				enqueued := s.redis.Client.LLen(t.Context(), "queue:"+name).Val()
				due := time.Now().Unix() - since.Unix()
				assert.LessOrEqual(t, enqueued, due, "a tick was repeated")
				assert.Equal(c, max(due, atLeast), enqueued)
			}
		})
	}
	for i := range kills {
		standby := s.startOperator(elect)
		caughtUp(1)
		// The kills fall just before a tick, in it, and while its status is being written.
		offset := time.Duration(i-1) * 5 * time.Millisecond
		<-time.After(time.Until(time.Now().Truncate(time.Second).Add(time.Second + offset)))
		leader.stop(syscall.SIGKILL)
		leader = standby
		await(s, operatorName, func(c *assert.CollectT, lease *coordinationv1.Lease) {
			assert.Greater(c, int(*lease.Spec.LeaseTransitions), i)
		})
	}
	caughtUp(ticksEach)
	assert.NotContains(t, s.events(), "QueueNotReady", "a failover is no cause for alarm")
}

func TestRetryPolicySpellsOutItsSchedule(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	for name, tc := range map[string][3]string{
		"linear":  {`{maxRetries: 3, backoff: {linear: {step: 30s}}}`, "30s, 1m, 1m30s", "3m"},
		"capped":  {`{maxRetries: 4, backoff: {exponential: {initial: 20m, factor: 1.5}, max: 1h}}`, "20m, 30m, 45m, 1h", "2h35m"},
		"window":  {`{retryFor: 20s, backoff: {steps: [1s]}}`, "1s, 1s, 1s, 1s, 1s, 1s, 1s, 1s, 1s, 1s, 1s, 1s, ..., 1s", "20s"},
		"nothing": {`{maxRetries: 0}`, "", "0s"},
	} {
		s.create("RetryPolicy", name, tc[0])
		status := await(s, name, func(c *assert.CollectT, p *v1alpha1.RetryPolicy) {
			requireCondition(c, p.Status.Conditions, p.Generation, "Ready=True/Ready")
		}).Status
		assert.Equal(t, tc[1:], []string{status.Schedule, status.Span})
	}
}
