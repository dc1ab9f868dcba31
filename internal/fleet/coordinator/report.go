package coordinator

import (
	"cmp"
	"context"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/fleet/autoscaler"
	"github.com/drover-queue/drover/internal/redis/sampling"
)

// Report is a decision of the autoscaler, and what else is known of the Queue by then.
type Report struct {
	autoscaler.Report
	// Settings are those that Redis was last known to hold, or nil.
	Settings *config.Settings
	// Generation is that of the Queue whose Claim they allow for.
	Generation int64
	// SettingsErr is the failure to publish the settings. Like RedisErr, it can quote the server.
	SettingsErr error
	Health      Health
	// Keyspace is the latest survey, which is a few seconds old. Reports share it.
	Keyspace *health.Keyspace
}

// Err is why the Queue's Redis cannot be used, if it cannot.
func (r Report) Err() error {
	// The server's own refusal explains the errors that follow from it.
	return cmp.Or(r.Health.Refusal, r.RedisErr, r.SettingsErr)
}

// Facts returns those that come from Redis, as a tool's sampling.Observer would find them. The caller adds any RedisProblem.
func (r Report) Facts(declared health.Declared) health.Facts {
	facts := health.Facts{Declared: declared, Work: r.Sample.Work()}
	if r.Settings != nil {
		facts.Settings = *r.Settings
	}
	if r.Keyspace != nil {
		facts.Keyspace = *r.Keyspace
	}
	return facts
}

// Starting counts the workers that are asked for and have yet to boot.
func (r Report) Starting() int {
	return max(0, r.Decision.Replicas-r.Fleet.Count(autoscaler.Ready)-r.Fleet.Count(autoscaler.Unusable))
}

func (q *queue) report(decided autoscaler.Report) {
	owner := q.server.owner
	owner.mu.Lock()
	if learned := decided.Decision.Stored(); learned != decided.Saved && decided.RedisErr == nil {
		q.unsaved = learned
	}
	report := Report{
		Report: decided, Settings: q.synced.inForce, Generation: q.synced.generation, SettingsErr: q.synced.err,
		Health: q.server.health, Keyspace: q.surveyed,
	}
	if q.recorder == nil {
		q.recorder = &sampling.Recorder{}
	}
	listener, stored, worker := q.Report, q.store, q.Worker
	pointDue := report.Err() == nil && report.Settings != nil && !time.Now().Before(q.nextRecord) && report.Sample.Work().PointDue()
	if pointDue {
		q.nextRecord = time.Now().Add(health.PointEvery)
	}
	owner.mu.Unlock()
	if listener != nil {
		listener(report)
	}
	// The samples and the survey show what is wrong with Redis.
	if report.Err() == nil && report.Keyspace != nil && report.Keyspace.ShortOfMemory() {
		withinTimeout(owner.ctx, func(ctx context.Context) { _ = q.recorder.MakeRoom(ctx, stored) })
	}
	if pointDue {
		withinTimeout(owner.ctx, func(ctx context.Context) { _ = q.recorder.Record(ctx, stored, worker, *report.Settings, report.Sample) })
	}
}

func withinTimeout(ctx context.Context, call func(context.Context)) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	call(ctx)
}
