package cli

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-queue/drover/api/v1alpha1"
)

type fleetReport struct{ Problem string }

// reportedFleet is what the operator says of q's pods.
func reportedFleet(q *v1alpha1.Queue) *fleetReport {
	ready := meta.FindStatusCondition(q.Status.Conditions, v1alpha1.ConditionReady)
	if ready == nil {
		return nil
	}
	fleet := &fleetReport{}
	if ready.Status != metav1.ConditionTrue {
		fleet.Problem = cmp.Or(ready.Message, ready.Reason)
	}
	return fleet
}
