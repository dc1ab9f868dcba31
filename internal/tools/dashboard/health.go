package dashboard

import (
	"fmt"
	"time"

	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

// health answers "is it healthy?". Tone is a CSS class.
type health struct{ Tone, Label, Detail string }

var healthOf = map[inspect.Status]health{
	inspect.NotReady:           {Tone: "bad", Label: "Not ready"},
	inspect.Unknown:            {Tone: "bad", Label: "No Redis"},
	inspect.UnreadableSettings: {Tone: "bad", Label: "Unreadable settings"},
	inspect.Paused:             {Tone: "warn", Label: "Paused"},
	inspect.NoUsableSlots:      {Tone: "bad", Label: "No usable slots"},
	inspect.CircuitOpen:        {Tone: "bad", Label: "Breaker open"},
	inspect.NoWorkers:          {Tone: "warn", Label: "No workers"},
}

// Health names the most pressing thing about the Queue.
func (q *queueView) Health() health {
	if q.Vitals.Err == nil && !q.Vitals.Known() {
		return health{"quiet", "Connecting", ""}
	}
	facts := inspect.HealthFacts{Activity: q.Vitals.Value.Activity}
	facts.Paused = q.IsPaused()
	if q.Vitals.Err != nil {
		facts.ReadErr = store.Diagnose(q.Vitals.Err)
	}
	if q.Fleet != nil {
		facts.FleetProblem, facts.WorkerExpected = q.Fleet.Problem, facts.OldestAge <= q.Scaling.TargetWait
	}
	status, reason := facts.Judge()
	if status == inspect.Ready {
		return q.pace()
	}
	judged := healthOf[status]
	judged.Detail = sentence(reason)
	return judged
}

// RedisProblem says why there are no figures.
func (q *queueView) RedisProblem() string { return sentence(store.Diagnose(q.Vitals.Err).Message) }

// A Queue is failing when this share of at least this many attempts failed in the last minute.
const failingShare, failingAttempts = 0.25, 5

// pace says how the work of a Ready Queue is going. It needs the last minute, which the CLI does not have.
func (q *queueView) pace() health {
	vitals, target := q.Vitals.Value, q.Scaling.TargetWait
	finished, failed, _ := q.trend.last(int(time.Minute / sampleEvery)).attempts()
	switch {
	case vitals.Backlog > 0 && len(vitals.Workers) == 0:
		return health{"quiet", "Starting", ""}
	case finished >= failingAttempts && failed >= failingShare*finished:
		return health{"bad", "Failing", fmt.Sprintf("%.0f%% of attempts failed in the last minute.", 100*failed/finished)}
	case target > 0 && vitals.OldestAge > target:
		return health{"warn", "Behind", fmt.Sprintf(
			"The oldest job has waited %s, and the target is %s.", text.RoughDuration(vitals.OldestAge), text.RoughDuration(target))}
	case vitals.Backlog+vitals.Running() == 0 && finished == 0:
		return health{"quiet", "Idle", ""}
	default:
		return health{"good", "Healthy", ""}
	}
}
