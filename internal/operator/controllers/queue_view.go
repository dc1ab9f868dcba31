package controllers

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/fleet/autoscaler"
	"github.com/drover-queue/drover/internal/fleet/coordinator"
)

// queueView is the part of a report that a status shows. It holds no text that came from Redis.
type queueView struct {
	viewState
	viewFigures
	// unusable names the pods that have published that they have no usable slot.
	unusable []string
}

// viewState is the part of a view whose changes cannot wait.
type viewState struct {
	// known is set once it is known whether the Queue's Redis can be used.
	known                         bool
	redis, resize, workers        problem
	sampled, decided, breakerOpen bool
	replicas, stuck               int
	limit                         autoscaler.Limit
	// evictionPolicy is as in store.Server, once checked is set.
	checked        bool
	evictionPolicy string
}

type viewFigures struct {
	backlog, running   int
	oldestWait, reason string
}

// workerProblems are the causes that a status names.
var workerProblems = map[capacity.Cause]problem{
	capacity.HandlerAway: {reasonHandlerAway, "Workers cannot reach or start their handler, so they take no jobs. Their logs say why."},
	capacity.Unsupported: {reasonWorkersTooOld, "Workers are too old for one of the Queue's settings, so they take no jobs. " +
		"Rebuild a Go handler with this release of Drover, or update spec.worker.runtimeImage."},
}

func viewOf(report coordinator.Report) queueView {
	// The server's own refusal explains the errors that follow from it.
	redisErr := cmp.Or(report.Health.Refusal, report.RedisErr, report.SettingsErr)
	resize, _ := splitProblem(report.FleetErr)
	view := queueView{
		viewState: viewState{
			known:          report.Health.Asked || redisErr != nil,
			redis:          *cmp.Or(redisProblem(redisErr), &problem{}),
			resize:         *cmp.Or(resize, &problem{}),
			workers:        workerProblems[report.Decision.StoppedBy],
			sampled:        report.RedisErr == nil,
			decided:        report.Decision.Reason != "",
			breakerOpen:    report.Sample.BreakerOpen,
			replicas:       report.Decision.Replicas,
			stuck:          report.Fleet.Count(autoscaler.Stuck),
			limit:          report.Decision.Limit,
			checked:        report.Health.Answered,
			evictionPolicy: report.Health.EvictionPolicy,
		},
		viewFigures: viewFigures{backlog: report.Sample.Backlog, running: report.Sample.Running(), reason: report.Decision.Reason},
	}
	if age := report.Sample.OldestAge; age > 0 {
		// The older, the coarser, so that a standing backlog is rarely written again.
		view.oldestWait = duration.HumanDuration(age)
	}
	for _, worker := range report.Fleet.Workers {
		if worker.Phase == autoscaler.Unusable {
			view.unusable = append(view.unusable, worker.Name)
		}
	}
	return view
}

func (v queueView) isUnusable(pod corev1.Pod) bool { return slices.Contains(v.unusable, pod.Name) }
