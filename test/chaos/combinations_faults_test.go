package chaos_test

import (
	"syscall"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/test/chaos/ledger"
)

// A fault calls meanwhile once, and is over when it returns.
type fault func(c *combination, meanwhile func())

var faults = []option[fault]{
	{name: "outage", use: outage},
	// An outage is what a breaker is for, so it gets a second chance of one.
	{name: "outage", fits: func(c *combination) bool { return c.settings.Policy.Breaker != config.Breaker{} }, use: outage},
	{name: "endpoint restart", fits: func(c *combination) bool { return c.handler.endpoint }, use: restartEndpoint},
	{name: "pause", use: pause},
	{name: "kill", use: onPod(func(c *combination, p *pod) {
		c.noteKill(p)
		p.afflicted.Store(true)
		p.signal(syscall.SIGKILL)
	})},
	{name: "SIGTERM", use: onPod((*combination).drain)},
	{name: "reset", use: onPod(func(c *combination, p *pod) { c.reset(p.worker) })},
	{name: "lost replies", use: spoilCalls(loseReply)},
	{name: "late requests", use: spoilCalls(delayRequest)},
	{name: "Redis restart", use: instant((*combination).restartRedis)},
	{name: "script flush", use: instant((*combination).flushScripts)},
	{name: "maxmemory", use: (*combination).whileFull},
	{name: "wrong type", use: func(c *combination, meanwhile func()) { c.whileWrongType(oneOf(c, c.stockKeys()...), meanwhile) }},
	{name: "cancel", use: cancelJobs},
	{name: "trial", use: tryRevision},
	{name: "more processes", fits: forks, use: growProcesses},
	{name: "parent killed", fits: forks, use: instant(killParents)},
	{name: "new settings", use: instant(changeSettings)},
	{name: "new rules", use: instant(redrawKeys)},
}

func instant(strike func(*combination)) fault {
	return func(c *combination, meanwhile func()) {
		strike(c)
		meanwhile()
	}
}

func onPod(strike func(*combination, *pod)) fault {
	return instant(func(c *combination) {
		strike(c, c.anyPod())
		c.replenish(c.workers)
	})
}

func (c *combination) drain(p *pod) {
	if c.cfg.DrainTimeout < ages {
		c.excuseProcess(p, everyProcess)
	}
	c.terminate(p.worker)
}

// tryRevision has one more pod work on trial, which holds itself back and leaves retries to the others.
func tryRevision(c *combination, meanwhile func()) {
	c.settings.Rollout = config.Rollout{Revision: "new", Trial: "new-1", Length: ages}
	c.publish()
	c.command = func(w *worker, cfg *config.Worker) []string {
		return append([]string{"env", config.EnvRevision + "=new", config.EnvTrial + "=new-1"}, c.startPod(w, cfg)...)
	}
	c.spawn()
	c.command = c.startPod
	onTrial := c.pods[len(c.pods)-1]
	meanwhile()
	if !onTrial.afflicted.Load() {
		c.drain(onTrial)
	}
	c.settings.Rollout = config.Rollout{}
	c.publish()
}

func spoilCalls(m mishap) fault {
	return func(c *combination, meanwhile func()) {
		link := c.anyPod().link
		link.spoil(m)
		defer link.spoil("")
		meanwhile()
	}
}

// outage takes away what every job but a follow-up depends on.
func outage(c *combination, meanwhile func()) {
	c.director.outage.Store(true)
	defer c.director.outage.Store(false)
	meanwhile()
}

func restartEndpoint(c *combination, meanwhile func()) {
	p := c.anyPod()
	c.noteKill(p)
	c.excuseProcess(p, p.endpoint.Process.Pid)
	p.stopEndpoint()
	meanwhile()
}

// pause also checks that no job which is pushed during it starts.
func pause(c *combination, meanwhile func()) {
	c.settings.Paused = true
	c.publish()
	first := len(c.load.jobs)
	meanwhile()
	for _, entry := range c.entries() {
		assert.False(c, entry.Event == ledger.Started && int(entry.Job)%followUpIDs >= first, "job %d ran while the Queue was paused", entry.Job)
	}
	c.settings.Paused = false
	c.publish()
}

// changeSettings draws the limits and the breaker again.
func changeSettings(c *combination) {
	c.expectLimits(config.Limits{})
	c.settings.Limits, c.settings.Policy.Breaker = config.Limits{Rules: c.settings.Limits.Rules}, config.Breaker{}
	for _, turnOn := range []func(*combination){limitConcurrency, limitRate, setBreaker} {
		if oneOf(c, true, false) {
			turnOn(c)
		}
	}
	c.publish()
}

func (c *combination) noteKill(p *pod) {
	c.record.Lock()
	defer c.record.Unlock()
	c.record.killed[p.number] = true
}
