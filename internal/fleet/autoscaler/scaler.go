package autoscaler

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"sync"
	"time"

	"github.com/drover-queue/drover/internal/redis/sampling"
)

const (
	// fleetTimeout bounds the calls to a Fleet for one decision.
	fleetTimeout = 30 * time.Second
	// observeLag is how long a Fleet may go on reporting its old size.
	observeLag = 5 * time.Second
	// resizeRetry is the pause after a failed resize.
	resizeRetry = time.Second
)

// timedReading is a reading and when it was taken.
type timedReading struct {
	sampling.Reading
	at time.Time
}

// scaler decides for one Queue.
type scaler struct {
	name string
	log  *slog.Logger
	// The Loop's lock guards these. next has yet to be acted on, and cancel is set while the scaler has a goroutine.
	next   *timedReading
	cancel context.CancelFunc

	mu        sync.Mutex
	target    Target
	startTime time.Duration
	restUntil time.Time

	// The rest belongs to the scaler's goroutine.
	memory  Memory
	resizer resizer
	// asked is the last resize, until the Fleet shows it or it has failed long enough ago to try again.
	asked struct {
		replicas int
		err      error
		until    time.Time
	}
}

func (s *scaler) retarget(target Target) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !reflect.DeepEqual(s.target.Spec, target.Spec) {
		s.restUntil = time.Time{}
	}
	s.target = target
}

func (s *scaler) probe(now time.Time) sampling.Probe {
	s.mu.Lock()
	defer s.mu.Unlock()
	return sampling.Probe{
		Queue:         s.target.Queue,
		OnlyIfWaiting: now.Before(s.restUntil),
		Horizon:       Lead(s.startTime),
	}
}

// handle acts on a reading, and reports what came of it.
func (s *scaler) handle(ctx context.Context, seen timedReading) {
	if ctx.Err() != nil {
		return
	}
	s.mu.Lock()
	target := s.target
	s.mu.Unlock()
	if report := s.act(ctx, target, seen); target.Report != nil && ctx.Err() == nil {
		target.Report(report)
	}
}

func (s *scaler) act(ctx context.Context, target Target, seen timedReading) Report {
	ctx, cancel := context.WithTimeout(ctx, fleetTimeout)
	defer cancel()
	report := Report{RedisErr: seen.Err, Saved: seen.Learned}
	if seen.Sample != nil {
		report.Sample = *seen.Sample
	}
	fleet, err := s.observe(ctx, target.Fleet)
	if err != nil {
		report.FleetErr = err
		s.rest(seen.at.Add(resizeRetry))
		return report
	}

	in := Input{Spec: target.Spec, Now: seen.at, Sample: seen.Sample, Fleet: s.resizer.correct(fleet, time.Now())}
	if in.Native {
		in.Sample = in.Sample.WithReservedInFlight(in.Slots)
	}
	if in.Sample != nil && target.Ticks != nil {
		in.Sample = in.Sample.WithTicks(target.Ticks(), in.Now)
	}
	report.Fleet = in.reportedFleet()
	s.memory.Learned = s.memory.Learned.Or(seen.Learned)
	report.Decision, s.memory = Decide(in, s.memory)
	s.rest(seen.at.Add(Rest(in, report.Decision)))

	if to := report.Decision; to.Replicas != in.Fleet.Desired {
		report.FleetErr = s.resize(ctx, target.Fleet, Resize{From: in.Fleet.Desired, To: to.Replicas, Reason: to.Reason, Costs: RemovalCosts(in, to)})
	}
	if err := s.resizer.apply(ctx, target, in, report.Decision.Sizes); err != nil {
		s.log.Debug("cannot tell the workers their numbers of processes", "error", err)
	}
	return report
}

// rest tells the next probes what they need from a decision.
func (s *scaler) rest(restUntil time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.startTime, s.restUntil = s.memory.Learned.StartTime, restUntil
}

func (s *scaler) observe(ctx context.Context, fleet Fleet) (FleetState, error) {
	state, err := fleet.Observe(ctx)
	if err != nil {
		return FleetState{}, fmt.Errorf("observing the fleet: %w", err)
	}
	switch {
	case s.asked.err != nil:
	case state.Desired == s.asked.replicas:
		s.asked.until = time.Time{}
	case time.Now().Before(s.asked.until):
		state.Desired = s.asked.replicas
	}
	return state, nil
}

func (s *scaler) resize(ctx context.Context, fleet Fleet, to Resize) error {
	if s.asked.err != nil && time.Now().Before(s.asked.until) {
		return s.asked.err
	}
	s.asked.replicas, s.asked.err = to.To, nil
	if err := fleet.Resize(ctx, to); err != nil {
		s.asked.err, s.asked.until = fmt.Errorf("resizing the fleet to %d: %w", to.To, err), time.Now().Add(resizeRetry)
		return s.asked.err
	}
	s.asked.until = time.Now().Add(observeLag)
	s.log.Debug("resized", "from", to.From, "to", to.To, "reason", to.Reason)
	return nil
}
