package outages_test

import (
	"maps"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

type outage struct {
	state health.State
	alert string
	// blocksDeploys means that Ready is false meanwhile.
	blocksDeploys bool
	// spec changes the Queue's. prepare comes before the Queue exists, and during follows the alert.
	spec                         string
	prepare, cause, during, mend func(*site)
}

func breakJobs(s *site) {
	s.write("broken", "")
	s.push("mail", 20)
}

func mendJobs(s *site) {
	s.remove("broken")
	s.keepPushing()
}

func restartPods(s *site) { s.kubelet.restart(s.redis.URL()) }

// outages is by namespace.
var outages = map[string]outage{
	"failing": {state: health.Failing, alert: "DroverQueueFailing", cause: breakJobs, mend: mendJobs},
	"failing-native": {
		state: health.Failing, alert: "DroverQueueFailing", cause: breakJobs, mend: mendJobs,
		spec: `worker: {image: "app:1", handler: {native: {command: [sidekiq, -r, ./job.rb]}}}`,
		prepare: func(s *site) {
			s.write("job.rb", `class Job; include Sidekiq::Worker; def perform = File.exist?("broken") && raise("broken"); end`)
		},
	},
	"stalled": {
		state: health.Stalled, alert: "DroverQueueStalled",
		prepare: func(s *site) {
			s.do("ACL", "SETUSER", "pods", "on", ">sesame", "~*", "+@all")
			s.kubelet.restart("redis://pods:sesame@" + s.redis.Addr)
		},
		cause: func(s *site) {
			s.do("ACL", "SETUSER", "pods", "-lrange", "-blmove")
			s.push("mail", 3)
		},
		mend: func(s *site) { s.do("ACL", "SETUSER", "pods", "+@all") },
	},
	"no-poller": {
		state: health.Stalled, alert: "DroverQueueStalled", spec: `redis: {promotion: None}`,
		cause: func(s *site) { s.do("ZADD", "schedule", 1, `{"class":"Job","args":[],"queue":"mail","jid":"late"}`) },
		mend:  func(s *site) { s.edit("mail", `redis: {promotion: All}`) },
	},
	"untimed-backlog": {
		state: health.Behind, alert: "DroverWaitOverTarget", spec: `format: Resque`,
		cause: func(s *site) {
			s.write("slow", "")
			s.do(slices.Concat([]any{"RPUSH", "resque:queue:mail"}, slices.Repeat([]any{`{"class":"Job","args":[]}`}, 10))...)
		},
		during: func(s *site) { assert.Regexp(s, `^>\d`, s.mail(s).Status.OldestWait) },
		mend:   func(s *site) { s.remove("slow") },
	},
	"quiet-worker": {
		state: health.NoUsableSlots, alert: "DroverQueueUnhealthy",
		cause: func(s *site) { s.kubelet.signal(syscall.SIGTSTP) }, mend: restartPods,
	},
	"pods-on-another-redis": {
		state: health.WorkersDisconnected, alert: "DroverQueueUnhealthy", blocksDeploys: true,
		cause:  func(s *site) { s.kubelet.restart(testredis.Start(s.T).URL()) },
		during: func(s *site) { assert.Zero(s, s.mail(s).Status.ReadyReplicas) },
		mend:   restartPods,
	},
	"pods-on-no-redis": {
		state: health.WorkersDisconnected, alert: "DroverQueueUnhealthy", blocksDeploys: true,
		cause:  func(s *site) { s.kubelet.restart("redis://:wrong@" + s.redis.Addr + "/99") },
		during: func(s *site) { assert.Zero(s, s.mail(s).Status.ReadyReplicas) },
		mend:   restartPods,
	},
	"missing-image": {
		state: "ImagePullFailed", alert: "DroverQueueUnhealthy", blocksDeploys: true,
		cause: func(s *site) { s.edit("mail", `worker: {image: "`+missingImage+`"}`) },
		mend:  func(s *site) { s.edit("mail", `worker: {image: "app:2"}`) },
	},
	"redis-full": {
		state: health.RedisFull, alert: "DroverRedisRefusesJobs",
		cause: func(s *site) { s.do("CONFIG", "SET", "maxmemory", "512kb") },
		mend: func(s *site) {
			s.do("CONFIG", "SET", "maxmemory", "0")
			// This spares the 90 s for which the Queue goes on warning that it dropped its finished jobs.
			s.do("HDEL", "drover:v1:sidekiq:queue:"+s.namespace+"/mail:counters", "finished_dropped")
		},
	},
	"redis-refuses-writes": {
		state: health.RedisRefusesWrites, alert: "DroverRedisRefusesJobs",
		cause: func(s *site) { s.do("CONFIG", "SET", "min-replicas-to-write", "1") },
		mend:  func(s *site) { s.do("CONFIG", "SET", "min-replicas-to-write", "0") },
	},
	"wrong-type": {
		state: health.WrongKeyType, alert: "DroverQueueUnhealthy",
		cause: func(s *site) { s.do("SET", "dead", "text") }, mend: func(s *site) { s.do("DEL", "dead") },
	},
	"unserved-list": {
		state: health.UnservedLists, alert: "DroverUnservedLists",
		cause: func(s *site) { s.push("renamed", 3) },
		mend:  func(s *site) { s.create(s.namespace, "renamed", "") },
	},
	"shared-list": {
		state: health.SharedList, alert: "DroverSharedList",
		cause: func(s *site) { s.create(s.namespace, "post", `queues: [{name: mail}], scaling: {minReplicas: 0}`) },
		mend:  func(s *site) { s.edit("post", `queues: [{name: mail, shared: true}]`) },
	},
	"taken-list": {
		state: health.ListTaken, alert: "DroverQueueUnhealthy", blocksDeploys: true,
		prepare: func(s *site) {
			s.addNamespace(otherTeam)
			s.create(otherTeam, "theirs", `queues: [{name: theirs}]`)
		},
		cause: func(s *site) {
			s.push("theirs", 5)
			s.edit("mail", `queues: [{name: theirs}, {name: mail}]`)
		},
		during: func(s *site) {
			s.push("mail", 1)
			s.eventually(func(c *assert.CollectT) { assert.Zero(c, s.redis.Client.LLen(s.Context(), "queue:mail").Val()) })
			assert.EqualValues(s, 5, s.redis.Client.LLen(s.Context(), "queue:theirs").Val())
		},
		mend: func(s *site) { s.edit("mail", `queues: [{name: theirs, shared: true}, {name: mail}]`) },
	},
}

// otherTeam is a namespace with no kubelet.
const otherTeam = "another-team"

func (o outage) run(s *site) {
	for _, step := range []func(*site){o.prepare, func(s *site) { s.create(s.namespace, "mail", o.spec) }} {
		if step != nil {
			step(s)
		}
	}
	s.everySurfaceSays(health.Ready)
	o.cause(s)
	s.everySurfaceSays(o.state)
	s.eventually(func(c *assert.CollectT) {
		conditions := s.mail(c).Status.Conditions
		assert.Equal(c, !o.blocksDeploys, meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionReady), conditions)
		assert.Contains(c, s.firing(c), o.alert)
	})
	if o.during != nil {
		o.during(s)
	}
	o.mend(s)
	s.everySurfaceSays(health.Ready)
	s.eventually(func(c *assert.CollectT) { assert.NotContains(c, s.firing(c), o.alert) })
}

func TestEverySurfaceTellsOfEachOutage(t *testing.T) {
	shared := install(t, append(slices.Collect(maps.Keys(outages)), otherTeam, "healthy")...)
	shared.startOperator(t)
	dashboard := freeAddress(t)
	mustStart(t, self("dashboard", "-A", "--listen", dashboard, "--kubeconfig", kubeconfig), envCLI+"=1")
	run := func(namespace string, test func(*site)) {
		t.Run(namespace, func(t *testing.T) {
			t.Parallel()
			test(newSite(t, shared, namespace, dashboard))
		})
	}
	for namespace, outage := range outages {
		run(namespace, outage.run)
	}
	run("operator-down", operatorGoesDown)
	run("healthy", healthyChangesRaiseNoAlarm)
}

func operatorGoesDown(s *site) {
	s.installation = install(s.T, s.namespace)
	s.options.LeaderElect = true
	s.startOperator(s.T)
	outage{
		state: health.OperatorDown, alert: "DroverOperatorAbsent",
		cause: func(s *site) { s.operator.stop(syscall.SIGTERM) },
		during: func(s *site) {
			out, complaints, code := s.drover("pause", "mail", "--timeout", "1s")
			assert.Equal(s, []any{"", 1}, []any{out, code})
			assert.Contains(s, complaints, "no operator has taken up the change")
			s.edit("mail", "paused: null")
		},
		mend: func(s *site) { s.startOperator(s.T) },
	}.run(s)

	// One that is killed leaves the status as it was, but the tools see that it has stopped signing in.
	s.operator.stop(syscall.SIGKILL)
	s.eventually(func(c *assert.CollectT) { assert.Equal(c, health.OperatorIsDown, s.status(c)[0]) })
}

func healthyChangesRaiseNoAlarm(s *site) {
	s.create(s.namespace, "mail", `scaling: {minReplicas: 0, maxReplicas: 3, targetWait: 1s}`)
	until := func(done func(*v1alpha1.Queue) bool) {
		s.eventually(func(c *assert.CollectT) {
			q := s.mail(c)
			serving := meta.FindStatusCondition(q.Status.Conditions, v1alpha1.ConditionServing)
			require.NotNil(c, serving)
			for _, found := range append(s.status(c), health.Finding{State: health.State(serving.Reason), Cause: serving.Message}) {
				assert.NotEqual(s, health.Alarm, found.State.Severity(), found)
			}
			require.True(c, q.Status.ObservedGeneration == q.Generation && done(q), q.Status)
		})
	}
	idle := func(q *v1alpha1.Queue) bool {
		return q.Status.Backlog+q.Status.Running == 0 && meta.FindStatusCondition(q.Status.Conditions, v1alpha1.ConditionReady).Reason == string(health.Ready)
	}
	until(idle)
	s.write("slow", "")
	s.push("mail", 50)
	until(func(q *v1alpha1.Queue) bool { return q.Status.ReadyReplicas == 3 })
	s.edit("mail", `worker: {image: "app:2"}`)
	s.remove("slow")
	until(idle)

	for _, step := range []struct {
		command string
		state   health.State
	}{{"pause", health.Paused}, {"resume", health.Ready}} {
		_, complaints, code := s.drover(step.command, "--queue", "mail", "--timeout", patience.String())
		require.Zero(s, code, complaints)
		assert.Equal(s, step.state == health.Paused, s.status(s)[0].State == health.Paused, "it is in force when the command returns")
		assert.True(s, meta.IsStatusConditionTrue(s.everySurfaceSays(step.state).Status.Conditions, v1alpha1.ConditionReady))
	}
}
