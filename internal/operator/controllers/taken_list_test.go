package controllers_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/drover-queue/drover/api/v1alpha1"
)

// newSiteBesideAnotherTeam has the Queue "mail", on a Redis where another namespace serves the list "theirs".
func newSiteBesideAnotherTeam(t *testing.T, spec string) *site {
	s := newSite(t)
	other := newNamespace(t)
	other.secret("drover-redis", "url", s.redis.URL())
	other.startOperator()
	other.createQueue("theirs")
	claimed := other.awaitReady("theirs").CreationTimestamp
	s.startOperator()
	s.createQueue("mail", spec)
	s.awaitReady("mail")
	// Claims are dated in whole seconds.
	require.Eventually(t, func() bool { return time.Since(claimed.Time) > time.Second }, patience, 10*time.Millisecond)
	return s
}

func TestATakenListIsWithheldBeforeAnyPodNamesIt(t *testing.T) {
	for trial, deployment := range map[string]string{"0s": "mail-worker", "1h": "mail-worker-trial"} {
		t.Run(trial, func(t *testing.T) {
			s := newSiteBesideAnotherTeam(t, `rollout: {trial: `+trial+`}`)
			require.NoError(t, s.redis.Signal(syscall.SIGSTOP))
			s.edit("Queue", "mail", `{queues: [{name: theirs}, {name: mail}], worker: {image: "app:2"}}`)
			assert.Contains(t, s.awaitPhase(v1alpha1.RolloutStarting).Status.Rollout.Message, "no other Queue's jobs")
			assert.Equal(t, "app:1", s.image())
			s.awaitNoTrial()

			require.NoError(t, s.redis.Signal(syscall.SIGCONT))
			await(s, deployment, func(c *assert.CollectT, d *appsv1.Deployment) {
				assert.Equal(c, "app:2", d.Spec.Template.Spec.Containers[0].Image)
			})
			settings, err := s.mailInRedis().Settings(t.Context())
			require.NoError(t, err)
			assert.Equal(t, []string{"theirs"}, settings.Withheld)
		})
	}
}

func TestANativeRevisionWithATakenListGetsNoPodOnTrial(t *testing.T) {
	s := newSiteBesideAnotherTeam(t, `{rollout: {trial: 1h}, worker: {image: "app:1", handler: {native: {command: [sidekiq]}}}}`)
	s.edit("Queue", "mail", `{queues: [{name: theirs}, {name: mail}], worker: {image: "app:2"}}`)
	s.awaitCondition("mail", "Ready=False/ListTaken")
	s.awaitNoTrial()

	s.edit("Queue", "mail", `{queues: [{name: theirs, shared: true}, {name: mail}]}`)
	s.awaitTrial("app:2")
}
