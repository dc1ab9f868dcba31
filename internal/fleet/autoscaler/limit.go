package autoscaler

// Limit is a cause for a fleet to stay small, spelled to serve as a condition's reason.
type Limit string

// The limits.
const (
	MaxReplicas      Limit = "MaxReplicas"
	ConcurrencyLimit Limit = "ConcurrencyLimit"
	RateLimit        Limit = "RateLimit"
	BreakerOpen      Limit = "BreakerOpen"
	Paused           Limit = "Paused"
	WorkersStuck     Limit = "WorkersStuck"
)

// rateHeadroom is the margin over the slots that a rate limit fills on average. Job times vary, and a start that finds no slot is lost.
const rateHeadroom = 1.25

// restrict takes from a need the pods that could do no work.
func (w workload) restrict(need Decision) Decision {
	limitTo := func(pods int, limit Limit, format string, args ...any) {
		if pods < need.Replicas {
			need.Replicas, need.Limit, need.Reason = pods, limit, amend(need.Reason, format, args...)
		}
	}
	running := min(w.pods(float64(w.running)), max(w.Fleet.Desired, 1))

	limits := w.Settings.Limits
	switch {
	case w.Settings.Paused:
		return Decision{Replicas: running, Limit: Paused, Reason: "The Queue is paused, so only running jobs hold pods."}
	case w.Sample.BreakerOpen:
		// Without a pod to try jobs, the breaker would never close.
		limitTo(max(running, 1), BreakerOpen, "but the circuit breaker is open")
	case limits.Concurrency > 0:
		limitTo(w.pods(float64(limits.Concurrency)), ConcurrencyLimit, "but limits.concurrency is %d", limits.Concurrency)
	}
	if rate := limits.Rate; rate.Jobs > 0 && rate.Per > 0 {
		slots := float64(rate.Jobs) / rate.Per.Seconds() * w.jobTime * rateHeadroom
		limitTo(max(w.pods(slots), running), RateLimit, "but limits.rate is %d per %s", rate.Jobs, rate.Per)
	}
	if stuck := w.Fleet.Count(Stuck); stuck > 0 {
		limitTo(max(w.Fleet.Desired, 1), WorkersStuck, "but none is added while %s failing to start", countIs(stuck, "pod"))
	}
	return need
}
