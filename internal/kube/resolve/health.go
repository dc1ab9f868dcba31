package resolve

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/kube/dns"
	"github.com/drover-queue/drover/internal/redis/store"
)

// Claim returns q's claim on its lists, as of its creation.
func Claim(q *v1alpha1.Queue) health.Claim {
	queue := Queue(q)
	claim := health.Claim{
		Queue: config.Queue{Keyspace: queue.Keyspace, Name: queue.Name, Lists: queue.Lists}, Since: map[string]int64{}, InCluster: q.UID != "",
	}
	for _, list := range queue.Lists {
		claim.Since[list.Name] = max(q.CreationTimestamp.Unix(), 0)
	}
	for _, list := range q.Spec.Queues {
		if list.Shared {
			claim.Shared = append(claim.Shared, list.Name)
		}
	}
	return claim
}

// Declared returns what each Queue's spec and status say of its health, in order.
// The Peers of one are those among the Queues that name its Redis and prefix alike.
func Declared(queues []*v1alpha1.Queue) []health.Declared {
	peers, spaces := map[string][]health.Claim{}, make([]string, len(queues))
	for i, q := range queues {
		spaces[i] = keyspaceOf(q)
		peers[spaces[i]] = append(peers[spaces[i]], Claim(q))
	}
	declared := make([]health.Declared, len(queues))
	for i, q := range queues {
		declared[i] = health.Declared{Name: Name(q), TargetWait: Scaling(q).TargetWait, Fleet: reportedFleet(q), Peers: peers[spaces[i]]}
	}
	return declared
}

// keyspaceOf is the same for Queues whose specs are sure to lead to the same keys.
func keyspaceOf(q *v1alpha1.Queue) string {
	spec := q.Spec.Redis
	// A short host name, like a Secret, means something else in each namespace.
	namespace := q.Namespace
	if host := store.Host(spec.URL); strings.Contains(host, ".") && !dns.IsRelative(host) {
		namespace = ""
	}
	return config.Digest([]any{namespace, spec.URL, spec.URLSecretRef, spec.Sentinel, format.For(Queue(q).Keyspace).Keys().Own})
}

// reportedFleet is what the operator says of q's pods. A manifest from a file has none.
func reportedFleet(q *v1alpha1.Queue) *health.Fleet {
	if q.UID == "" {
		return nil
	}
	status := q.Status
	fleet := &health.Fleet{Replicas: int(status.Replicas), Ready: int(status.ReadyReplicas), Starting: int(status.StartingReplicas), Reason: status.ReplicasReason}
	// An operator of release 0.1.0 writes no Serving condition, and does not sign in. Nor can one that is kept from Redis.
	fleet.Signs = meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionServing) != nil &&
		meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionRedisReachable)
	switch ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); {
	case ready == nil:
		fleet.Problem = &health.Finding{State: health.Pending, Cause: "No operator has seen this Queue yet."}
	case ready.Status != metav1.ConditionTrue, ready.Reason == string(health.OperatorDown):
		fleet.Problem = &health.Finding{State: health.State(ready.Reason), Cause: ready.Message}
	}
	return fleet
}
