package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/kube/resolve"
)

const pausePollEvery = 200 * time.Millisecond

// awaitInForce waits for the operator to say that it has published spec.paused, which takes no access to
// Redis. It returns, by name, why it has not for some of the Queues. names are as the user gave them.
func awaitInForce(ctx context.Context, where source, names []string, changed []*v1alpha1.Queue, paused bool, timeout time.Duration) map[string]error {
	lagging := map[string]error{}
	for _, q := range changed {
		if inCluster(q) {
			lagging[resolve.Name(q)] = nil
		}
	}
	for deadline := time.Now().Add(timeout); len(lagging) > 0; time.Sleep(pausePollEvery) {
		queues, err := where.queues(ctx, names)
		for name := range lagging {
			i := slices.IndexFunc(queues, func(q *v1alpha1.Queue) bool { return err == nil && resolve.Name(q) == name })
			switch {
			case err != nil:
				lagging[name] = err
			case i < 0:
				lagging[name] = errors.New("the Queue has been deleted")
			default:
				lagging[name] = whyNotInForce(queues[i], paused)
			}
		}
		maps.DeleteFunc(lagging, func(_ string, why error) bool { return why == nil })
		if len(lagging) == 0 || time.Now().After(deadline) || ctx.Err() != nil {
			break
		}
	}
	return lagging
}

func whyNotInForce(q *v1alpha1.Queue, paused bool) error {
	told := meta.FindStatusCondition(q.Status.Conditions, v1alpha1.ConditionPaused)
	ready := meta.FindStatusCondition(q.Status.Conditions, v1alpha1.ConditionReady)
	switch {
	case q.Spec.Paused != paused:
		return errors.New("something has changed spec.paused back")
	case told != nil && told.ObservedGeneration == q.Generation && told.Reason != v1alpha1.ReasonNotInForce:
		return nil
	case ready == nil || ready.ObservedGeneration != q.Generation:
		return errors.New("no operator has taken up the change; it takes effect when one does")
	case ready.Status != metav1.ConditionTrue:
		return fmt.Errorf("the operator cannot tell the workers: %s", ready.Message)
	default:
		return errors.New("the operator has yet to tell the workers")
	}
}
