package chaos_test

import (
	"slices"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/test/chaos/ledger"
)

func drawFairness(c *combination) config.Fairness {
	return oneOf(c, byTenant, config.Fairness{Key: accountKey}, config.Fairness{Key: "class"})
}

func drawRules(c *combination) (rules []config.LimitRule) {
	for range oneOf(c, 1, 2, 3) {
		rule := config.LimitRule{
			Classes: oneOf(c, nil, []string{"Plan*"}, []string{ledger.PatientClass, ledger.FollowUpClass}, []string{"P*"}),
			Key:     oneOf(c, "", tenantKey, tenantKey, accountKey), Concurrency: oneOf(c, 0, 1, 1, 2, 3),
		}
		if rule.Concurrency == 0 || oneOf(c, true, false, false) {
			rule.Rate = config.Rate{Jobs: oneOf(c, 15, 50), Per: time.Second}
		}
		rules = append(rules, rule)
	}
	return rules
}

// redrawKeys may turn fairness and the rules on, off, or into others.
func redrawKeys(c *combination) {
	c.changeKeys(oneOf(c, config.Fairness{}, drawFairness(c)), oneOf(c, nil, drawRules(c), drawRules(c)))
}

// rulesAllow returns how many of the next so many jobs may run at once. Since
// the keys nest, that does not depend on which of them start first.
func (c *combination) rulesAllow(jobs int) (allowed int) {
	rules := slices.DeleteFunc(slices.Clone(c.settings.Limits.Rules), func(rule config.LimitRule) bool {
		return rule.Concurrency == 0 || !retry.MatchesAny(rule.Classes, ledger.PlannedClass)
	})
	running := map[[2]int]int{}
	for id := len(c.load.jobs); id < len(c.load.jobs)+jobs; id++ {
		fits := true
		for i, rule := range rules {
			fits = fits && running[[2]int{i, keyOf(rule.Key, id)}] < rule.Concurrency
		}
		if fits {
			allowed++
			for i, rule := range rules {
				running[[2]int{i, keyOf(rule.Key, id)}]++
			}
		}
	}
	return allowed
}

// checkEachKeyGetsOneStart allows each tenant one in ages. The jobs that this holds must all run once the rule has gone.
func (c *combination) checkEachKeyGetsOneStart() {
	c.changeKeys(c.settings.Fairness, []config.LimitRule{{Key: tenantKey, Classes: []string{ledger.PlannedClass}, Rate: config.Rate{Jobs: 1, Per: ages}}})
	first, list := len(c.load.jobs), oneOf(c, lists...)
	if hasExpiry(c) {
		c.pushFresh(tenants, pushed{origin: expired}, list)
	}
	c.pushFresh(2*tenants, pushed{}, list)
	// The rule does not match the follow-ups of the expired jobs.
	planned := func() int {
		return len(slices.DeleteFunc(c.entries(), func(entry ledger.Entry) bool {
			return entry.Event != ledger.Started || int(entry.Job) < first || entry.Job >= followUpIDs
		}))
	}
	c.tendUntil("each key's one start", func() bool { return planned() >= tenants })
	c.pass(pollEvery)
	assert.Equal(c, tenants, planned(), "a rule's rate was passed")

	c.changeKeys(config.Fairness{}, nil)
	c.awaitEmpty(c.tend)
}
