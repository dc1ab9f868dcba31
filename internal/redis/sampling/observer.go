package sampling

import (
	"context"
	"errors"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/redis/store"
)

// surveyLife is how long the Queues of a keyspace share one survey.
const surveyLife = time.Second

// Observer gathers the facts of Queues' health for a tool. The zero value is ready, and safe for concurrent use.
type Observer struct {
	mu      sync.Mutex
	surveys map[surveyKey]*sharedSurvey
}

type surveyKey struct {
	conn  *store.Conn
	space config.Keyspace
}

type sharedSurvey struct {
	started time.Time
	read    func() (health.Keyspace, error)
}

// Observation is one look at a Queue.
type Observation struct {
	// Facts always hold what was declared. Err is the cause of their RedisProblem, or of SettingsUnreadable.
	health.Facts
	Err error
}

// Observe reads all that health.Judge needs. It changes nothing.
func (o *Observer) Observe(ctx context.Context, q *store.Queue, declared health.Declared) Observation {
	seen := Observation{Facts: health.Facts{Declared: declared}}
	switch settings, err := q.Settings(ctx); {
	case errors.Is(err, config.ErrNotUnderstood):
		seen.SettingsUnreadable, seen.Err = true, err
	case err != nil:
		return Unobserved(declared, store.Diagnose(err))
	case settings != nil:
		seen.Settings = *settings
	}
	served := *q
	served.Config.Withheld = seen.Settings.Withheld
	sample, err := Once(ctx, &served)
	if err != nil {
		return Unobserved(declared, store.Diagnose(err))
	}
	seen.Work = sample.Work()
	seen.Keyspace, err = o.survey(ctx, q, declared.Peers)()
	if err != nil {
		return Unobserved(declared, store.Diagnose(err))
	}
	return seen
}

// Unobserved is the Observation of a Queue whose Redis cannot be read. The error's text must hold no secret.
func Unobserved(declared health.Declared, err error) Observation {
	problem, ok := errors.AsType[*store.Problem](err)
	if !ok {
		problem = &store.Problem{Reason: store.Reason(health.Unobserved), Message: err.Error()}
	}
	return Observation{Facts: health.Facts{Declared: declared, RedisProblem: FindingOf(problem)}, Err: err}
}

// FindingOf puts trouble with Redis as the judgement of health takes it.
func FindingOf(problem *store.Problem) *health.Finding {
	return &health.Finding{State: health.State(problem.Reason), Cause: strings.ToUpper(problem.Message[:1]) + problem.Message[1:] + "."}
}

func (o *Observer) survey(ctx context.Context, q *store.Queue, peers []health.Claim) func() (health.Keyspace, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	key := surveyKey{q.Conn, q.Config.Keyspace}
	if shared := o.surveys[key]; shared != nil && time.Since(shared.started) < surveyLife {
		return shared.read
	}
	if o.surveys == nil {
		o.surveys = map[surveyKey]*sharedSurvey{}
	}
	maps.DeleteFunc(o.surveys, func(_ surveyKey, old *sharedSurvey) bool { return time.Since(old.started) >= surveyLife })
	o.surveys[key] = &sharedSurvey{time.Now(), sync.OnceValues(func() (health.Keyspace, error) {
		return surveyFor(ctx, q.Keyspace, append([]health.Claim{{Queue: q.Config}}, peers...))
	})}
	return o.surveys[key].read
}

// surveyFor goes by the operators that are at work, and for other Queues by what is declared.
func surveyFor(ctx context.Context, k *store.Keyspace, declared []health.Claim) (health.Keyspace, error) {
	roster, err := ReadRoster(ctx, k, "")
	if err != nil {
		return health.Keyspace{}, err
	}
	maps.DeleteFunc(roster.Claims, func(queue string, _ health.Claim) bool { return !roster.Attended[queue] })
	for _, claim := range declared {
		if !roster.Attended[claim.Queue.Name] {
			roster.Claims[claim.Queue.Name] = claim
		}
	}
	return Survey(ctx, k, roster)
}
