package chaos_test

import (
	"cmp"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/test/chaos/ledger"
)

// checkProgress runs once the faults are over. It goes by counts and order, so that a busy machine cannot fail it.
func (c *combination) checkProgress() {
	c.tendUntil("the stock worker's failures are swept", func() bool {
		return !slices.ContainsFunc(c.dead(), func(entry format.Entry) bool { return entry.Sweepable })
	})
	c.awaitEmpty(c.tend)
	c.tendUntil("the stopped workers have left", func() bool {
		return !slices.ContainsFunc(c.pods, func(p *pod) bool { return p.afflicted.Load() && !p.replaced })
	})

	c.expectLimits(config.Limits{Concurrency: c.settings.Limits.Concurrency})
	c.tendUntil("every slot runs a job at once", c.fillsEverySlot)
	c.awaitIdleLanes()
	if c.settings.Limits.Rate.Jobs > 0 {
		c.checkTokenIsNotWasted()
	}
	if c.settings.UsesLanes() {
		c.checkEachKeyGetsOneStart()
	}
	if c.settings.Policy.DeadJobs.MaxAge > 0 {
		c.checkOldDeadJobGoes()
	}
}

func (c *combination) tendUntil(what string, condition func() bool) {
	c.Helper()
	c.until(what, func() bool {
		c.tend()
		return condition()
	})
}

// fillsEverySlot pushes more jobs than may run at once, which wait for each other.
func (c *combination) fillsEverySlot() bool {
	// An open breaker rightly starts one job only, so fresh ones close it first.
	c.pushFresh(len(lists), pushed{}, "")
	c.awaitEmpty(c.tend)

	slots := c.workers * c.cfg.Concurrency * config.Worker{Handler: c.handler.config}.Processes().Min
	slots = min(slots, cmp.Or(c.settings.Limits.Concurrency, slots))
	jobs := slots + 2
	slots = min(slots, c.rulesAllow(jobs))
	c.director.hold(ledger.Gather)
	c.pushFresh(jobs, pushed{Plan: ledger.Plan{Ending: ledger.Gather}}, "")
	// Jobs cannot wait past their timeout. The caller then tries again.
	full, deadline := false, time.Now().Add(cmp.Or(c.timeout()/2, patience))
	for !full && time.Now().Before(deadline) {
		full = int(c.director.gathered.Load()) >= slots
		c.pass(pollEvery) // After the last look, this is the chance for one too many to start.
	}
	c.director.release(ledger.Gather)
	c.awaitEmpty(c.tend)
	return full
}

// checkTokenIsNotWasted allows one start in ages, and puts jobs that cannot start ahead of two that can.
func (c *combination) checkTokenIsNotWasted() {
	c.settings.Limits.Rate = config.Rate{Jobs: 1, Per: ages}
	c.publish()
	before, list := c.count(ledger.Started), oneOf(c, lists...)
	c.pushFresh(1, pushed{origin: unreadable}, list)
	if hasExpiry(c) {
		c.pushFresh(1, pushed{origin: expired}, list)
	}
	c.pushFresh(2, pushed{}, list)
	c.tendUntil("the one start that the rate allows", func() bool { return c.count(ledger.Started) > before })
	c.pass(pollEvery)
	assert.Equal(c, before+1, c.count(ledger.Started), "the rate limit was passed")

	c.settings.Limits.Rate = config.Rate{}
	c.publish()
	c.awaitEmpty(c.tend)
}

// checkOldDeadJobGoes adds one that is past maxAge. The audit finds any other that goes with it.
func (c *combination) checkOldDeadJobGoes() {
	before := len(c.dead())
	require.NoError(c, c.queue.Apply(c.Context(), []format.Write{c.keys.Dead.Add(time.Now().Add(-2*ages), "long dead")}))
	c.tendUntil("the old dead job is deleted", func() bool { return len(c.dead()) <= before })
}

func (c *combination) pushFresh(n int, job pushed, list string) {
	for range n {
		require.NoError(c, c.offer(job, list))
	}
}

// skipBreaker ends the wait of a breaker that is open for ages, if a job has run or a fault has struck
// since it last did. A trial that is spent on anything else thus leaves the Queue stuck.
func (c *combination) skipBreaker() {
	causes := c.causes.Load()
	if c.settings.Policy.Breaker.OpenFor != ages || causes == c.excused {
		return
	}
	// While a job holds a permit, the breaker has yet to hear of it.
	skipped, err := c.redis().Eval(c.Context(), `
		for _, permits in ipairs(redis.call('HVALS', KEYS[2])) do
			if permits ~= '0' then return 0 end
		end
		local now = redis.call('TIME')[1] * 1000
		if (tonumber(redis.call('HGET', KEYS[1], 'open_until')) or 0) < now + 60000 then
			return 0
		end
		redis.call('HSET', KEYS[1], 'open_until', now)
		return 1`, []string{c.queue.Key(store.GatePart), c.queue.Key(store.RunningPart)}).Bool()
	require.NoError(c, err)
	if skipped {
		c.excused = causes
	}
}
