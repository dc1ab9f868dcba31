package chaos_test

import (
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/test/chaos/ledger"
)

const (
	// ages is longer than any case. What has to wait that long is stuck, however busy the machine.
	ages = time.Hour
	// patientRetries is what a rule allows ledger.PatientClass.
	patientRetries = 3
)

// features are what a Queue can turn on.
var features = []option[func(*combination)]{
	{name: "concurrency limit", use: limitConcurrency},
	{name: "rate limit", use: limitRate},
	{name: "breaker", use: setBreaker},
	{name: "expiry", use: func(c *combination) { c.settings.Policy.ExpireAfter = ages }},
	{name: "timeout", use: func(c *combination) { c.cfg.JobTimeout = 2 * time.Second }},
	{name: "short drain", use: func(c *combination) { c.cfg.DrainTimeout = pollEvery }},
	{name: "prefix", fits: not(isSidekiq), use: func(c *combination) { c.cfg.Queue.Prefix = "shop" }},
	{name: "weights", use: func(c *combination) { c.cfg.Queue.Lists[oneOf(c, 0, 1)].Weight = oneOf(c, 2, 9) }},
	{name: "*", fits: not(isLaravel), use: usePattern},
	{name: "sweep", fits: isResque, use: func(c *combination) { c.settings.Policy.SweepFailed = true }},
	{name: "deadJobs", fits: not(isResque), use: func(c *combination) {
		c.settings.Policy.DeadJobs = config.DeadJobs{MaxJobs: oneOf(c, 0, 1000), MaxAge: ages}
	}},
	{name: "follow-ups", use: func(c *combination) {
		c.settings.Policy.OnExhausted = &config.Enqueue{Class: ledger.FollowUpClass, List: oneOf(c, "", lists[0], lists[1])}
	}},
	{name: "rules", use: func(c *combination) {
		c.settings.Policy.Rules = []config.Rule{
			{Errors: []string{"*GoneError", "Drover::Exit9", "Drover::HTTP410"}, Action: config.Discard},
			{Errors: []string{"Refusal"}, Action: config.Dead},
			{Classes: []string{ledger.PatientClass}, Retries: config.Retries{MaxRetries: new(patientRetries)}},
		}
	}},
	{name: "batch", fits: hasBatches, use: useBatch},
	{name: "processes", fits: isRuby, use: forkProcesses},
	{name: "maxMemory", fits: isRuby, use: func(c *combination) { c.ownRuby().MaxMemory = oneOf[int64](c, 10<<20, 1<<30) }},
	{name: "finished jobs", use: func(c *combination) {
		c.settings.KeepFinished = oneOf(c, config.KeepArguments, config.KeepArguments, config.KeepSummary, config.KeepNone)
	}},
	{name: "timeout by rule", fits: hasTimeout, use: func(c *combination) {
		c.ruleTimeout, c.cfg.JobTimeout = c.cfg.JobTimeout, oneOf(c, 0, time.Millisecond, ages)
		c.settings.Policy.Rules = slices.Insert(c.settings.Policy.Rules, 0, config.Rule{Classes: []string{"*"}, Timeout: c.ruleTimeout})
	}},
	// These come after all that changes the lists.
	{name: "fairness", use: func(c *combination) { c.sortBy(drawFairness(c), nil) }},
	{name: "limit rules", use: func(c *combination) { c.sortBy(c.settings.Fairness, drawRules(c)) }},
}

func usePattern(c *combination) {
	list := &c.cfg.Queue.Lists[oneOf(c, 0, 1)]
	list.Name = oneOf(c, config.AllLists, list.Name[:1]+"*")
	c.settings.ListPatterns = c.cfg.Queue.HasPartialPattern()
}

func limitConcurrency(c *combination) { c.settings.Limits.Concurrency = oneOf(c, 1, 2, 4) }

func limitRate(c *combination) {
	c.settings.Limits.Rate = config.Rate{Jobs: oneOf(c, 25, 50, 200), Per: time.Second}
}

// setBreaker may keep it open for ages, which skipBreaker then cuts short.
func setBreaker(c *combination) {
	c.settings.Policy.Breaker = config.Breaker{
		FailurePercent: oneOf(c, 20, 50), MinJobs: oneOf(c, 2, 3), Window: oneOf(c, time.Second, ages), OpenFor: oneOf(c, pollEvery, ages, ages),
	}
}

func isSidekiq(c *combination) bool { return c.cfg.Queue.Format == config.Sidekiq }

func isResque(c *combination) bool { return c.cfg.Queue.Format == config.Resque }

func isLaravel(c *combination) bool { return c.cfg.Queue.Format == config.Laravel }

func not(fits func(*combination) bool) func(*combination) bool {
	return func(c *combination) bool { return !fits(c) }
}

func hasRules(c *combination) bool { return len(c.settings.Policy.Rules) > 1 }

func hasExpiry(c *combination) bool { return c.settings.Policy.ExpireAfter > 0 }
