package controllers

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/fleet/autoscaler"
	"github.com/drover-queue/drover/internal/fleet/coordinator"
)

// queueView is the part of a report that a status shows. It holds no text that came from Redis.
type queueView struct {
	viewState
	viewFigures
	// unusable names the pods that have published that they have no usable slot.
	unusable []string
	// longJobs names the workers with a job that has run long. Only names of pods are taken from it.
	longJobs []string
	// at is when the figures were read.
	at time.Time
}

// viewState is the part of a view whose changes cannot wait. Some of it is there only to ask for a reconcile.
type viewState struct {
	// known is set once it is known whether the Queue's Redis can be used.
	known                         bool
	redis, resize                 problem
	sampled, decided, breakerOpen bool
	// paused and level are those of the settings in force, once published is set.
	published, paused         bool
	level                     int
	replicas, starting, stuck int
	// generation is the Queue's whose lists those settings allow for, and withholds means that they keep it from one.
	generation int64
	withholds  bool
	// withoutLanes means that the settings in force are known to need none.
	withoutLanes bool
	// refusal is why a pod has lately not been resized.
	refusal string
	// disconnected names a pod whose worker has long been missing from Redis.
	disconnected string
	// evictionPolicy is as in store.Server, once checked is set.
	checked        bool
	evictionPolicy string
}

type viewFigures struct {
	backlog, held, running int
	processes              int
	oldestWait, reason     string
}

func viewOf(report coordinator.Report) queueView {
	resize, _ := splitProblem(report.FleetErr)
	work := report.Sample.Work()
	view := queueView{
		viewState: viewState{
			known:          report.Health.Asked || report.Err() != nil,
			redis:          *cmp.Or(redisProblem(report.Err()), &problem{}),
			resize:         *cmp.Or(resize, &problem{}),
			sampled:        report.RedisErr == nil,
			decided:        report.Decision.Reason != "",
			breakerOpen:    work.BreakerOpen,
			replicas:       report.Decision.Replicas,
			starting:       report.Starting(),
			stuck:          report.Fleet.Count(autoscaler.Stuck),
			refusal:        report.Decision.Refusal,
			checked:        report.Health.Answered,
			evictionPolicy: report.Health.EvictionPolicy,
		},
		viewFigures: viewFigures{
			backlog: work.Backlog, held: work.Held, running: work.Running(), processes: work.Processes(),
			oldestWait: describeWait(work), reason: report.Decision.Reason,
		},
		longJobs: withLongJobs(work),
		at:       time.Now(),
	}
	if settings := report.Settings; settings != nil {
		view.published, view.paused, view.level = true, settings.Paused, settings.Level()
		view.withoutLanes = !settings.UsesLanes()
		view.generation, view.withholds = report.Generation, len(settings.Withheld) > 0
	}
	for _, worker := range report.Fleet.Workers {
		if worker.Phase == autoscaler.Unusable {
			view.unusable = append(view.unusable, worker.Name)
		}
	}
	return view
}

// describeWait is the coarser the longer the wait, so that a standing backlog is rarely written again.
func describeWait(work health.Work) string {
	switch wait, exact := work.Wait(); {
	case wait <= 0:
		return ""
	case exact:
		return duration.HumanDuration(wait)
	default:
		return ">" + duration.HumanDuration(wait)
	}
}

// judge returns a Queue's health. report is nil if there is no Redis to ask.
func judge(declared health.Declared, report *coordinator.Report) health.Verdict {
	if report == nil {
		return health.Judge(health.Facts{Declared: declared, RedisProblem: declared.Fleet.Problem})
	}
	fleet := *declared.Fleet
	fleet.Starting, declared.Fleet = report.Starting(), &fleet
	facts := report.Facts(declared)
	if report.RedisErr != nil {
		facts.RedisProblem = redisProblem(report.Err()).finding()
	}
	return health.Judge(facts)
}

func (v queueView) isUnusable(pod corev1.Pod) bool { return slices.Contains(v.unusable, pod.Name) }
