package controllers_test

import (
	"context"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/exchange"
	"github.com/drover-queue/drover/internal/redis/store"
)

// holder is a worker with one job. Its lease never lapses, so only what the operator is told of its pod can free the job.
type holder struct {
	queue *store.Queue
	id    string
}

func (s *site) holdJob(queue *store.Queue, pod string) holder {
	list := queue.Config.Lists[0].Name
	// The job goes to the head of its list, before any that has been recovered.
	require.NoError(s.t, s.redis.Client.RPush(s.t.Context(), "queue:"+list, sidekiqJob(list)).Err())
	session := exchange.NewSession(queue, format.Process{Name: pod, PID: 7, Concurrency: 1})
	s.eventually(func(c *assert.CollectT) {
		reply, err := session.Exchange(s.t.Context(), &exchange.Request{Want: 1})
		require.NoError(c, err)
		assert.Len(c, reply.Jobs, 1)
	})
	go func(ctx context.Context) {
		for ; ctx.Err() == nil; time.Sleep(time.Second) {
			_, _ = session.Renew(ctx) // It is refused once the worker has been recovered.
		}
	}(s.t.Context())
	return holder{queue, session.Process().ID}
}

func (h holder) holds(t testing.TB) bool {
	return h.queue.Client.HLen(t.Context(), h.queue.InFlight(h.id).Key).Val() == 1
}

// ended is the state of its container, as the kubelet would report it.
func (h holder) ended(reason string) string {
	return fmt.Sprintf(`{terminated: {exitCode: 137, reason: %s, message: %q}}`, reason, store.TerminationMessage(h.id))
}

func (s *site) awaitRecovery(h holder) {
	s.t.Helper()
	s.eventually(func(c *assert.CollectT) {
		assert.Zero(c, h.queue.Client.Exists(s.t.Context(), h.queue.RecordKey(h.id)).Val())
	})
}

func inState(state string) string { return `containerStatuses: [{name: worker, state: ` + state + `}]` }

func restartedAfter(state string) string {
	return `containerStatuses: [{name: worker, restartCount: 1, state: {running: {}}, lastState: ` + state + `}]`
}

func TestTheJobsOfAContainerThatHasEndedAreRecovered(t *testing.T) {
	s := newSite(t)
	first := s.startOperator()
	s.createQueue("mail")
	deployment, queue := s.awaitReady("mail"), s.stored("mail")

	killed := s.holdJob(queue, "mail-1")
	s.setStatus(s.addPod(deployment, "mail-1", readyPod), inState(killed.ended("OOMKilled")))
	s.awaitRecovery(killed)
	job := format.Job{Payload: s.redis.Client.LIndex(t.Context(), "queue:mail", 0).Val()}
	require.NoError(t, queue.Format.Parse(&job, ""))
	assert.Equal(t, 1, job.Marks().Crashes)

	draining, pod := s.holdJob(queue, "mail-2"), s.addPod(deployment, "mail-2", readyPod)
	s.setStatus(pod, inState(draining.ended("Error")))
	require.NoError(t, admin.Delete(t.Context(), pod))
	s.awaitRecovery(draining)

	first.stop(syscall.SIGKILL)
	earlier, successor := s.holdJob(queue, "mail-3"), s.holdJob(queue, "mail-3")
	s.addPod(deployment, "mail-3", restartedAfter(earlier.ended("OOMKilled")))
	s.startOperator()
	s.awaitRecovery(earlier)
	assert.True(t, successor.holds(t))
	assert.EqualValues(t, 3, s.redis.Client.LLen(t.Context(), "queue:mail").Val())
}

func TestNoJobIsRecoveredWhileItMayStillRun(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.createQueue("mail")
	deployment, queue := s.awaitReady("mail"), s.stored("mail")

	alive := map[string]holder{}
	for name, status := range map[string]func(holder) string{
		"not-ready":  func(holder) string { return `{phase: Running, conditions: [{type: Ready, status: "False"}]}` },
		"node-lost":  func(holder) string { return `{phase: Failed, reason: NodeLost, ` + inState(`{running: {}}`) + `}` },
		"not-found":  func(h holder) string { return inState(h.ended("ContainerStatusUnknown")) },
		"lost-track": func(h holder) string { return inState(h.ended("Unknown")) },
		"unnamed":    func(holder) string { return inState(`{terminated: {exitCode: 137, reason: OOMKilled}}`) },
		// The status may be from before this worker started, or of a pod of the same name in another cluster.
		"other-process": func(holder) string {
			return inState(holder{id: format.NewWorkerID("other-process", 7)}.ended("OOMKilled"))
		},
	} {
		alive[name] = s.holdJob(queue, name)
		s.addPod(deployment, name, status(alive[name]))
	}

	alive["forced"] = s.holdJob(queue, "forced")
	require.NoError(t, admin.Delete(t.Context(), s.addPod(deployment, "forced", readyPod), client.GracePeriodSeconds(0)))

	alive["quoted"] = s.holdJob(queue, "quoted")
	s.addPod(deployment, "quoting", inState(alive["quoted"].ended("Error")))

	elsewhere := queue.Config
	elsewhere.Name = "elsewhere/mail"
	require.NoError(t, queue.Conn.Queue(elsewhere).Publish(t.Context(), config.Settings{}))
	alive["namesake"] = s.holdJob(queue.Conn.Queue(elsewhere), "namesake")
	s.addPod(deployment, "namesake", inState(alive["namesake"].ended("OOMKilled")))

	sharing := deployment.DeepCopy()
	sharing.Spec.Template.Spec.ShareProcessNamespace = new(true)
	alive["sharing"] = s.holdJob(queue, "sharing")
	s.addPod(sharing, "sharing", inState(alive["sharing"].ended("OOMKilled")))

	// The operator sees pods in order, so it has seen all of those once it has acted on this one.
	last := s.holdJob(queue, "last")
	s.addPod(deployment, "last", inState(last.ended("OOMKilled")))
	s.awaitRecovery(last)
	for name, worker := range alive {
		assert.True(t, worker.holds(t), name)
	}
}
