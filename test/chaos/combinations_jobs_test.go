package chaos_test

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/drover-queue/drover/test/chaos/ledger"
)

// misbehaviours each add a few jobs to the well-behaved ones.
var misbehaviours = []option[func(*combination) []pushed]{
	{name: "failing once", use: copies(3, pushed{Plan: ledger.Plan{Failures: 1}})},
	{name: "always failing", use: copies(2, pushed{Plan: ledger.Plan{Failures: always}})},
	{name: "failing under a rule", fits: hasRules, use: copies(1, pushed{Plan: ledger.Plan{Failures: always}, class: ledger.PatientClass})},
	{name: "discarded", fits: hasRules, use: copies(2, pushed{Plan: ledger.Plan{Ending: ledger.Vanish}})},
	{name: "permanent", fits: canRefuse, use: copies(2, pushed{Plan: ledger.Plan{Ending: ledger.Refuse}})},
	{name: "hanging", fits: hasTimeout, use: copies(1, pushed{Plan: ledger.Plan{Failures: 1, Manner: hang}})},
	{name: "long", use: copies(3, pushed{Plan: ledger.Plan{Ending: ledger.Stick}})},
	{name: "large", use: copies(1, pushed{Plan: ledger.Plan{Failures: 1, Padding: 1100 << 10}})},
	{name: "scheduled", use: copies(2, pushed{origin: scheduled})},
	{name: "unreadable", use: copies(3, pushed{origin: unreadable})},
	{name: "expired", fits: hasExpiry, use: copies(5, pushed{origin: expired})},
	{name: "expiring as they run", fits: hasExpiry, use: copies(4, pushed{Plan: ledger.Plan{Ending: ledger.Stick}, origin: nearlyExpired})},
	{name: "failed by a stock worker", fits: sweepsToRetry, use: copies(2, pushed{origin: stockFailure})},
	{name: "lost by a stock worker", fits: reservesToRetry, use: copies(2, pushed{origin: stockLoss})},
	{name: "failing oddly", use: func(c *combination) (jobs []pushed) {
		for _, manner := range c.handler.failures {
			jobs = append(jobs, pushed{Plan: ledger.Plan{Failures: 1, Manner: manner}})
		}
		return jobs
	}},
	{name: "crashing", fits: sharesProcess, use: func(c *combination) []pushed {
		return []pushed{{Plan: ledger.Plan{Millis: c.random.IntN(30), Ending: ledger.Poison, Manner: oneOf(c, c.handler.crashes...)}}}
	}},
}

func copies(n int, job pushed) func(*combination) []pushed {
	return func(*combination) []pushed { return slices.Repeat([]pushed{job}, n) }
}

func canRefuse(c *combination) bool { return c.handler.refuses || hasRules(c) }

func hasTimeout(c *combination) bool { return c.timeout() > 0 }

func sharesProcess(c *combination) bool { return len(c.handler.crashes) > 0 }

func sweepsToRetry(c *combination) bool {
	return c.settings.Policy.SweepFailed && *c.settings.Policy.MaxRetries > 0
}

func reservesToRetry(c *combination) bool { return isLaravel(c) && *c.settings.Policy.MaxRetries > 0 }

func (c *combination) pushWave() {
	for _, job := range c.waves[0] {
		_ = c.offer(job, "") // A fault may refuse it. The audit knows which jobs were confirmed.
	}
	c.waves = c.waves[1:]
}

// offer stores a job as its origin says. The list defaults to each in turn.
func (c *combination) offer(job pushed, list string) error {
	job.list, job.retries = list, *c.settings.Policy.MaxRetries
	if job.class == ledger.PatientClass {
		job.retries = patientRetries
	}
	jobs := []pushed{job}
	return c.enter(jobs, func() error { return c.store(jobs[0]) })
}

func (c *combination) store(job pushed) error {
	now, spec := time.Now(), job.spec(time.Time{})
	payload := func(age time.Duration) string { return c.enrol(job.Plan, c.queue.Format.New(spec, now.Add(-age))) }
	push := func(payload string) error { return c.queue.Apply(c.Context(), c.keys.Push(spec.List, payload)) }
	switch job.origin {
	case scheduled:
		return c.queue.Apply(c.Context(), c.keys.Schedule(spec.List, now.Add(pollEvery), payload(0)))
	case expired:
		return push(payload(2 * ages))
	case nearlyExpired:
		return push(payload(ages - 2*pollEvery))
	case unreadable:
		return push(junk + strconv.Itoa(job.ID))
	case stockFailure:
		record := fmt.Sprintf(`{"failed_at":%q,"payload":%s,"exception":"Exception","error":"boom","worker":"stock:1:*","queue":%q}`,
			now.Format(time.RFC3339), payload(0), spec.List)
		err := c.redis().RPush(c.Context(), c.keys.Dead.Key, record).Err()
		if err == nil {
			c.pods[0].book.Record(job.ID, 1, ledger.Failed)
		}
		return err
	case stockLoss:
		err := c.redis().Eval(c.Context(), `
			local job = cjson.decode(ARGV[1])
			job.attempts = job.attempts + 1
			return redis.call('ZADD', KEYS[1], ARGV[2], cjson.encode(job))`, []string{c.keys.ReservedOf(spec.List).Key}, payload(0), now.Unix()).Err()
		if err == nil {
			c.pods[0].book.Record(job.ID, 1, ledger.Failed)
		}
		return err
	default:
		return push(payload(0))
	}
}
