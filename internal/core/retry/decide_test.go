package retry_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/retry"
)

const second = time.Second

func constant(d time.Duration) *config.Backoff { return &config.Backoff{Constant: &d} }

func TestWhoDecides(t *testing.T) {
	now := time.Unix(1_700_000_000, 0)
	policy := config.Policy{
		Retries: config.Retries{MaxRetries: new(5), Backoff: constant(5 * second)},
		Rules: []config.Rule{
			{Errors: []string{"NotFound"}, Action: config.Discard},
			{Errors: []string{"Fatal*"}, Action: config.Dead},
			{Classes: []string{`Billing\*`}, Retries: config.Retries{MaxRetries: new(2), Backoff: constant(2 * second)}},
			{Classes: []string{"Window"}, Retries: config.Retries{RetryFor: time.Minute}},
		},
	}
	type job = retry.Job
	type failure = retry.Failure
	for name, c := range map[string]struct {
		job     job
		failure failure
		action  config.Action
		delay   time.Duration
	}{
		"the policy":                          {job{Failures: 4}, failure{}, config.Retry, 5 * second},
		"the policy's limit":                  {job{Failures: 5}, failure{}, config.Dead, 0},
		"retry false beats a rule":            {job{NoRetry: true, Class: `Billing\A`}, failure{}, config.Discard, 0},
		"retry 0 beats a rule":                {job{MaxRetries: new(0)}, failure{Class: "NotFound"}, config.Dead, 0},
		"a rule matches an ancestor":          {job{}, failure{Class: "Gone", Ancestors: []string{"NotFound"}}, config.Discard, 0},
		"the first rule wins":                 {job{Class: `Billing\A`}, failure{Class: "FatalError"}, config.Dead, 0},
		"a rule's limit beats the job's":      {job{Class: `Billing\A`, MaxRetries: new(9), Failures: 2}, failure{}, config.Dead, 0},
		"a rule's backoff beats the job's":    {job{Class: `Billing\A`}, failure{Delay: new(9 * second)}, config.Retry, 2 * second},
		"a rule beats the job's kill":         {job{Class: `Billing\A`}, failure{Action: config.Dead}, config.Retry, 2 * second},
		"no rule revives a permanent error":   {job{Class: `Billing\A`}, failure{Permanent: true}, config.Dead, 0},
		"the job's limit beats the policy":    {job{MaxRetries: new(9), Failures: 8}, failure{}, config.Retry, 5 * second},
		"the class's limit beats the policy":  {job{Failures: 1}, failure{MaxRetries: new(1)}, config.Dead, 0},
		"the job's delay beats the policy":    {job{}, failure{Delay: new(9 * second)}, config.Retry, 9 * second},
		"the job's discard":                   {job{}, failure{Action: config.Discard}, config.Discard, 0},
		"dead false skips the dead set":       {job{SkipDead: true, Failures: 5}, failure{}, config.Discard, 0},
		"an unrun job is always kept":         {job{NoRetry: true, SkipDead: true}, failure{Class: "NotFound", Unrun: true}, config.Dead, 0},
		"a retry inside the window":           {job{Class: "Window", FirstFailure: now.Add(-55 * second)}, failure{}, config.Retry, 5 * second},
		"no retry lands past the window":      {job{Class: "Window", FirstFailure: now.Add(-56 * second)}, failure{}, config.Dead, 0},
		"retry_for is tested as Sidekiq does": {job{RetryFor: time.Minute, FirstFailure: now.Add(-59 * second)}, failure{}, config.Retry, 5 * second},
		"retry_for ends":                      {job{RetryFor: time.Minute, FirstFailure: now.Add(-61 * second)}, failure{}, config.Dead, 0},
	} {
		t.Run(name, func(t *testing.T) {
			d := retry.Decide(retry.Case{Policy: policy, StockRetries: 25, Job: c.job, Failure: c.failure, Now: now, Random: 0.9})
			assert.Equal(t, c.action, d.Action, d.Reason)
			assert.Equal(t, c.delay, d.Delay())
		})
	}
}

func TestSchedules(t *testing.T) {
	for name, c := range map[string]struct {
		retries config.Retries
		want    []time.Duration
	}{
		"linear": {config.Retries{MaxRetries: new(3), Backoff: &config.Backoff{Linear: new(second)}}, []time.Duration{second, 2 * second, 3 * second}},
		"exponential with a maximum": {
			config.Retries{MaxRetries: new(4), Backoff: &config.Backoff{Exponential: &config.Exponential{Initial: second, Factor: 3}, Max: 10 * second}},
			[]time.Duration{second, 3 * second, 9 * second, 10 * second},
		},
		"the last step repeats": {
			config.Retries{MaxRetries: new(3), Backoff: &config.Backoff{Steps: []time.Duration{second, time.Minute}}},
			[]time.Duration{second, time.Minute, time.Minute},
		},
		"Sidekiq's curve":                {config.Retries{MaxRetries: new(4)}, []time.Duration{15 * second, 16 * second, 31 * second, 96 * second}},
		"a window lifts the stock limit": {config.Retries{RetryFor: 3 * second, Backoff: constant(second)}, []time.Duration{second, second, second}},
		"the stock limit":                {config.Retries{Backoff: constant(second)}, []time.Duration{second}},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, retry.Schedule(config.Policy{Retries: c.retries}, config.Rule{}, 1).Delays)
		})
	}
	assert.InDelta(t, 20.4, retry.Schedule(config.Policy{}, config.Rule{}, 25).Span.Hours()/24, 0.05, "Sidekiq's 25 retries, in days")
	assert.True(t, retry.Schedule(config.Policy{Retries: config.Retries{RetryFor: time.Hour, Backoff: constant(0)}}, config.Rule{}, 0).Truncated)
}

func TestOnlyTheDefaultCurveHasJitterUnasked(t *testing.T) {
	decide := func(backoff *config.Backoff) retry.Decision {
		return retry.Decide(retry.Case{Policy: config.Policy{Retries: config.Retries{Backoff: backoff}}, StockRetries: 9, Job: retry.Job{Failures: 2}, Random: 0.5})
	}
	assert.Equal(t, 15*second, decide(nil).Jitter)
	assert.Zero(t, decide(&config.Backoff{JitterPercent: new(0)}).Jitter)
	assert.Zero(t, decide(constant(10*second)).Jitter)
	assert.Equal(t, second, decide(&config.Backoff{Constant: new(10 * second), JitterPercent: new(20)}).Jitter)
	assert.Equal(t, -second, decide(&config.Backoff{Constant: new(time.Hour), Max: 10 * second, JitterPercent: new(20)}).Jitter, "jobs at the maximum still spread out")
}

func TestNoBackoffOverflowsOrPassesItsMaximum(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := time.Duration(rapid.Int64Min(0).Draw(t, "delay"))
		backoff := rapid.SampledFrom([]config.Backoff{
			{}, {Constant: &d}, {Linear: &d}, {Steps: []time.Duration{d}},
			{Exponential: &config.Exponential{Initial: d, Factor: rapid.Float64Range(1, 100).Draw(t, "factor")}},
		}).Draw(t, "curve")
		backoff.Max = time.Duration(rapid.Int64Min(0).Draw(t, "max"))
		backoff.JitterPercent = rapid.Ptr(rapid.IntRange(0, 100), true).Draw(t, "jitter")
		delay := retry.Decide(retry.Case{
			Policy: config.Policy{Retries: config.Retries{Backoff: &backoff}}, StockRetries: 1 << 30,
			Job:    retry.Job{Failures: rapid.SampledFrom([]int{0, 1, 24, 10_000, 1 << 29}).Draw(t, "failures")},
			Random: rapid.Float64Range(0, 0.999).Draw(t, "random"),
		}).Delay()
		require.GreaterOrEqual(t, delay, time.Duration(0))
		require.LessOrEqual(t, delay, retry.MaxDelay)
		if backoff.Max > 0 {
			require.LessOrEqual(t, delay-time.Microsecond, backoff.Max)
		}
	})
}

func TestExpiryComesFromTheFirstRuleForTheClass(t *testing.T) {
	policy := &config.Policy{Retries: config.Retries{ExpireAfter: time.Hour}, Rules: []config.Rule{
		{Errors: []string{"*"}, Retries: config.Retries{ExpireAfter: second}},
		{Classes: []string{"Push*"}, Retries: config.Retries{ExpireAfter: time.Minute}},
	}}
	assert.Equal(t, time.Minute, retry.ExpireAfter(policy, "PushNote"))
	assert.Equal(t, time.Hour, retry.ExpireAfter(policy, "Mail"))
}

func FuzzMatchesAgreesWithARegexp(f *testing.F) {
	for _, seed := range [][2]string{{"Billing::*", "Billing::A"}, {"*a*a", "a"}, {"a*a", "a"}, {"*", ""}, {`A\*`, `A\B`}, {"a*b*c", "acbc"}, {"a", "ab"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, pattern, name string) {
		pattern, name = strings.ToValidUTF8(pattern, ""), strings.ToValidUTF8(name, "")
		reference := regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
		assert.Equal(t, reference.MatchString(name), retry.Matches(pattern, name))
	})
}
