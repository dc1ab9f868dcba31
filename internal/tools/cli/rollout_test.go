package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/drover-queue/drover/api/v1alpha1"
)

func (s apiServer) followsRollouts(t *testing.T) {
	s.fill(t, "deploys", queueWith("mail", "true"))
	u := s.user(t, "root", "system:masters").with("-n", "deploys")
	mail := &unstructured.Unstructured{}
	mail.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Queue"))
	report := func(ready, revision, phase string) {
		require.NoError(t, s.admin.Get(t.Context(), client.ObjectKey{Namespace: "deploys", Name: "mail"}, mail))
		patch, err := yaml.YAMLToJSON([]byte(`status: {observedGeneration: 1, revision: ` + revision + `,
			conditions: [{type: Ready, observedGeneration: 1, lastTransitionTime: "2030-01-01T00:00:00Z", message: Why., ` + ready + `}],
			rollout: {revision: b, trial: b-1, phase: ` + phase + `, message: ` + phase + `, outcomes: [
				{class: Charge, old: {ran: 90, failed: 1}, new: {ran: 5, failed: 4}, error: NoMethodError}]}}`))
		require.NoError(t, err)
		require.NoError(t, s.admin.Status().Patch(t.Context(), mail, client.RawPatch(types.MergePatchType, patch)))
	}

	assert.Contains(t, u.fails("rollout", "status", "--timeout=1ms"), "Waiting for the operator")
	report(`status: "False", reason: RolloutInProgress`, "a", "Trial")
	assert.Regexp(t, `Charge +90 +1 +5 +4 +NoMethodError`, u.ok("rollout", "status", "--watch=false"))
	report(`status: "False", reason: RolloutHalted`, "a", "Halted")
	assert.Contains(t, u.fails("rollout", "status"), "RolloutHalted: Why.")

	u.ok("rollout", "promote")
	report(`status: "True", reason: Ready`, "b", "Complete")
	assert.Equal(t, "b-1", mail.GetAnnotations()[v1alpha1.PromoteAnnotation])
	assert.Contains(t, u.ok("rollout", "status", "mail"), "Complete")
	assert.Contains(t, u.fails("rollout", "promote"), "no revision on trial")
	report(`status: "False", reason: InvalidSpec`, "b", "Complete")
	assert.Contains(t, u.fails("rollout", "status"), "InvalidSpec")
}
