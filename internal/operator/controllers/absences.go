package controllers

import (
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/fleet/coordinator"
)

// disconnectedAfter is ample for a worker to show itself, or to come back after an outage of Redis.
const disconnectedAfter = 15 * time.Second

// absences follows the running pods whose workers are missing from Redis.
type absences struct {
	expected []string
	since    map[string]time.Time
}

// observe returns a pod that has been missing for long, if there is one.
func (a *absences) observe(report coordinator.Report, now time.Time) (disconnected string) {
	before := a.since
	a.since = nil
	if report.RedisErr != nil || report.Keyspace != nil && report.Keyspace.Refusal != nil {
		return "" // No worker could show itself.
	}
	for _, pod := range a.expected {
		if slices.ContainsFunc(report.Sample.Present, func(w health.Worker) bool { return w.Name == pod && w.Lapsed == 0 }) {
			continue
		}
		since, known := before[pod]
		if !known {
			since = now
		}
		if a.since == nil {
			a.since = map[string]time.Time{}
		}
		a.since[pod] = since
		if disconnected == "" && now.Sub(since) >= disconnectedAfter {
			disconnected = pod
		}
	}
	return disconnected
}
