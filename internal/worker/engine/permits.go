package engine

import (
	"maps"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/redis/exchange"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// maxFailedID keeps the records of failed jobs small, whatever a payload calls its id.
const maxFailedID = 100

// use is what a job made of its permit.
type use uint8

const (
	// unstarted jobs spend nothing.
	unstarted use = iota
	// The others have spent their token and their list's weight.
	succeeded
	failed
	// inconclusive runs say nothing about what the other jobs depend on.
	inconclusive
)

// permits follows each job's leave to start, from the reply that reserves it to its release.
type permits struct {
	// news is what the next exchange reports. Its Count is always up to date.
	news exchange.Permits
	// reported is the count that Redis has.
	reported int
	// trials has the tags of the breaker's trials.
	trials []string
	// unrun has the tags of the jobs that are not to run, until Redis has their outcomes. Recovery would take them for started.
	unrun map[string]struct{}

	// mostAhead is from the latest reply.
	mostAhead int
	// interval is the rate limit's, which has applied since rateSince.
	interval  time.Duration
	rateSince time.Time
}

func (p *permits) setRate(rate config.Rate, now time.Time) {
	if rate.Interval() != p.interval {
		p.interval, p.rateSince = rate.Interval(), now
	}
}

func (p *permits) receive(reply *exchange.Reply) {
	reserved := len(reply.Jobs)
	if reply.Granted {
		reserved++
	}
	p.news.Count += reserved
	p.reported += reserved
	p.mostAhead = reply.MostAhead
	if reply.Trial != "" {
		p.trials = append(p.trials, reply.Trial)
	}
}

// setUnrun releases the permit of a job that the executor is not to run.
func (p *permits) setUnrun(job *handler.Job) {
	p.release(job, unstarted, job.Taken)
	if p.unrun == nil {
		p.unrun = map[string]struct{}{}
	}
	p.unrun[job.Tag] = struct{}{}
}

func (p *permits) isUnrun(job *handler.Job) bool {
	_, unrun := p.unrun[job.Tag]
	return unrun
}

// forgetUnrun follows an exchange that carried these outcomes, of which some were refused.
func (p *permits) forgetUnrun(sent, refused []exchange.Outcome) {
	for _, outcome := range sent {
		if !slices.ContainsFunc(refused, func(r exchange.Outcome) bool { return r.Tag == outcome.Tag }) {
			delete(p.unrun, outcome.Tag)
		}
	}
}

// release is the one way in which a permit goes, however its job ends.
func (p *permits) release(job *handler.Job, made use, now time.Time) {
	p.news.Count--
	trial := exchange.Void
	switch made {
	case unstarted:
		p.refund(job, now)
	case succeeded:
		p.news.Succeeded++
		trial = exchange.Passed
	case failed:
		p.news.Failed = append(p.news.Failed, text.Cut(job.LastingID(), maxFailedID))
		trial = exchange.Failed
	case inconclusive:
	}
	if i := slices.Index(p.trials, job.Tag); i >= 0 {
		p.trials = slices.Delete(p.trials, i, i+1)
		if p.news.Trial == "" || p.news.Trial == exchange.Void || trial == exchange.Passed {
			p.news.Trial, p.news.TrialList = trial, job.List
		}
	}
}

func (p *permits) refund(job *handler.Job, now time.Time) {
	if p.news.Unused == nil {
		p.news.Unused = map[string]int{}
	}
	p.news.Unused[job.List]++
	// A token that has been kept too long is worthless, like any that the fleet did not use.
	if p.interval > 0 && job.Taken.After(p.rateSince) && now.Sub(job.Taken) < p.interval+exchange.RateSlack {
		p.news.Tokens++
	}
}

// changed reports whether a permit has been released since the last report.
func (p *permits) changed() bool { return p.news.Count != p.reported }

func (p *permits) report() (news exchange.Permits, unrun []string) {
	news, p.news, p.reported = p.news, exchange.Permits{Count: p.news.Count}, p.news.Count
	return news, slices.Collect(maps.Keys(p.unrun))
}
