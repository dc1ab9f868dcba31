package importer

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/text"
)

// kedaMaxReplicas is KEDA's default.
const kedaMaxReplicas = 100

// scaler is a ScaledObject or a HorizontalPodAutoscaler.
type scaler struct {
	object
	scalerFields
}

// scalerFields are those that matter, of both kinds.
type scalerFields struct {
	Spec struct {
		MinReplicas      *int32    `json:"minReplicas"`
		MaxReplicas      int32     `json:"maxReplicas"`
		MinReplicaCount  int32     `json:"minReplicaCount"`
		MaxReplicaCount  int32     `json:"maxReplicaCount"`
		IdleReplicaCount *int32    `json:"idleReplicaCount"`
		Triggers         []trigger `json:"triggers"`
	} `json:"spec"`
}

type trigger struct {
	Type              string         `json:"type"`
	Metadata          map[string]any `json:"metadata"`
	AuthenticationRef struct {
		Name string `json:"name"`
	} `json:"authenticationRef"`
}

// findScaler prefers a ScaledObject to the HorizontalPodAutoscaler that KEDA makes of it.
func (w *worker) findScaler() (*scaler, error) {
	for _, kind := range []string{"ScaledObject", "HorizontalPodAutoscaler"} {
		for _, o := range w.all(kind, w.namespace) {
			target, _, _ := unstructured.NestedStringMap(o.Object, "spec", "scaleTargetRef") // A malformed one names nothing.
			if target["name"] == w.deployment.Name && cmp.Or(target["kind"], "Deployment") == "Deployment" {
				s := &scaler{object: o}
				_, err := o.decode(&s.scalerFields)
				return s, err
			}
		}
	}
	return nil, nil
}

func (w *worker) setScaling(q *queue) (err error) {
	w.scaler, err = w.findScaler()
	if err != nil {
		return err
	}
	least := ptr.Deref(w.deployment.Spec.Replicas, 1)
	most := least
	switch s := w.scaler; {
	case s == nil && least == 0 && q.Spec.Worker.Handler.Native == nil:
		q.Spec.Paused = true
		w.note("It has no replicas, so the Queue is paused. To run its jobs, remove spec.paused and set spec.scaling.")
	case s == nil && least == 0:
		w.note("It has no replicas, and the Queue starts a pod when jobs wait. Leave the Queue out if they are not to run.")
	case s == nil:
		w.note("No autoscaler of it is among the files, so the Queue has a fixed %s. To let it scale, widen spec.scaling as far as your database allows.", text.Count(int(least), "pod"))
	case s.GetKind() == "ScaledObject":
		least, most = ptr.Deref(s.Spec.IdleReplicaCount, s.Spec.MinReplicaCount), cmp.Or(s.Spec.MaxReplicaCount, kedaMaxReplicas)
		w.checkTriggers(q)
	default:
		least, most = ptr.Deref(s.Spec.MinReplicas, 1), s.Spec.MaxReplicas
	}
	if w.scaler != nil {
		w.note("Of the %s %s, only the fewest and most pods are kept. Drover scales by how long jobs wait: set scaling.targetWait, which is 5s by default.", w.scaler.GetKind(), w.scaler.GetName())
	}
	q.Spec.Scaling = v1alpha1.ScalingSpec{MinReplicas: &least, MaxReplicas: max(most, 1)}
	return nil
}

func (w *worker) checkTriggers(q *queue) {
	// Only Laravel's Horizon names no list in its command.
	takesWatched := len(q.Spec.Queues) == 0 && q.Spec.Format == string(config.Laravel)
	for _, t := range w.scaler.Spec.Triggers {
		prefix, list, isList := t.list(config.Format(q.Spec.Format))
		if isList {
			q.Spec.Redis.Prefix = cmp.Or(q.Spec.Redis.Prefix, prefix)
		}
		if takesWatched {
			w.addLists(q, list)
		}
		switch {
		case t.Type == "cron":
			w.note("Its cron trigger is left out. If pods must be up ahead of the jobs, raise scaling.minReplicas.")
		case isList && !q.serves(list):
			w.note("Its ScaledObject watches the list %s, which the worker is not known to take from. If it does, add that to spec.queues.", list)
		}
	}
	for key := range w.scaler.GetAnnotations() {
		if strings.HasPrefix(key, "autoscaling.keda.sh/paused") {
			w.note("Its ScaledObject is paused, and the Queue is not. Set spec.paused, or fix spec.scaling, if that is still wanted.")
		}
	}
}

// list returns the list that the trigger watches, and its prefix unless that is the format's default.
func (t trigger) list(format config.Format) (prefix, list string, found bool) {
	if format == config.Laravel {
		return strings.Cut(strings.TrimSuffix(t.setting("listName"), ":notify"), "queues:")
	}
	prefix, list, found = strings.Cut(t.setting("listName"), "queue:")
	if prefix == "resque:" {
		prefix = ""
	}
	return strings.TrimSuffix(prefix, ":"), list, found
}

func (t trigger) setting(name string) string {
	if value := t.Metadata[name]; value != nil {
		return fmt.Sprint(value)
	}
	return ""
}

// checkScaleToZero keeps a pod for a scheduler that runs in the worker's process, as Sidekiq's do.
func (q *queue) checkScaleToZero() {
	switch {
	case *q.Spec.Scaling.MinReplicas > 0 || q.Spec.Format != "" || q.Spec.Paused:
	case q.hasSchedules:
		q.Spec.Scaling.MinReplicas = new(int32(1))
		q.from.note("The Queue %s keeps one pod, since the app's own scheduler stops without one. Set scaling.minReplicas to 0 once the RecurringJobs have replaced it.", q.Name)
	default:
		q.from.note("The Queue %s scales to zero, which stops any scheduler in the worker's process. If the app has one, import its file too, or set scaling.minReplicas to 1.", q.Name)
	}
}
