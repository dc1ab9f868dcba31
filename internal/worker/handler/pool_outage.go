package handler

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/jitter"
	"github.com/drover-queue/drover/internal/core/outcome"
)

const (
	// Pauses grow slowly, since each one delays the first job after a boot or a restart.
	firstPause, longestPause, pauseGrowth = 50 * time.Millisecond, 2 * time.Second, 1.25
)

// outage is why one slot is waiting.
type outage struct {
	slot *slot
	*Unavailable
}

// outages is what keeps a Pool from using its slots.
type outages struct {
	current []outage
	// pause outlasts an outage, so that a Recover which proves wrong is tried less and less often.
	pause    time.Duration
	pausedAt time.Time
}

// ofAllSlots returns the outage that stops every slot, if there is one.
func (o *outages) ofAllSlots() *Unavailable {
	for _, outage := range o.current {
		if outage.AllSlots {
			return outage.Unavailable
		}
	}
	return nil
}

func (o *outages) slots(total int) capacity.Slots {
	if len(o.current) == 0 {
		return capacity.Slots{Usable: total}
	}
	usable, why := 0, o.ofAllSlots()
	if why == nil {
		usable, why = total-len(o.current), o.current[0].Unavailable
	}
	return capacity.Slots{Usable: usable, Cause: why.Cause, Detail: plain(why.Detail)}
}

func (o *outages) nextPause(now time.Time) time.Duration {
	if now.Sub(o.pausedAt) > 2*longestPause {
		o.pause = 0
	}
	o.pause = min(max(firstPause, time.Duration(float64(o.pause)*pauseGrowth)), longestPause)
	o.pausedAt = now
	return jitter.Pause(o.pause)
}

func asUnavailable(err error) *Unavailable {
	unavailable, _ := errors.AsType[*Unavailable](err)
	return unavailable
}

// giveBack finishes a job that is not to blame, and returns once the slot can take another.
func (p *Pool) giveBack(ctx context.Context, s *slot, job *Job, why *Unavailable) time.Time {
	kind := outcome.Returned
	if why.Crashed {
		kind = outcome.Crashed
	}
	p.mu.Lock()
	// An interruption says nothing about the handler, and one slot is enough to wait for all.
	waits := ctx.Err() == nil && p.outages.ofAllSlots() == nil
	if waits {
		p.setOutage(s, why)
	}
	// The job goes back ahead of those that were taken after it.
	s.empty()
	finish(job, kind)
	p.returnIfNoSlot()
	p.mu.Unlock()

	if waits && p.pause(p.life) == nil {
		err := p.untilAvailable(p.life, s, func() error { return p.recoverSlot(p.life, s) })
		if err != nil && p.life.Err() == nil {
			p.host.Abort(err)
		}
	}
	return time.Now()
}

func (p *Pool) recoverSlot(ctx context.Context, s *slot) error {
	if p.residents != nil {
		if err := p.residents.relieve(s.index); err != nil {
			return err
		}
	}
	if preparer, ok := p.runner.(Preparer); ok {
		return preparer.Recover(ctx, s.index)
	}
	return nil
}

// untilAvailable calls try until it returns no *Unavailable, and publishes what it says meanwhile.
func (p *Pool) untilAvailable(ctx context.Context, s *slot, try func() error) error {
	defer p.noteOutage(s, nil)
	for {
		err := try()
		unavailable := asUnavailable(err)
		switch {
		case unavailable == nil:
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		}
		p.noteOutage(s, unavailable)
		if err := p.pause(ctx); err != nil {
			return err
		}
	}
}

func (p *Pool) pause(ctx context.Context) error {
	p.mu.Lock()
	pause := p.outages.nextPause(time.Now())
	p.mu.Unlock()
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// noteOutage is setOutage for a caller without p.mu.
func (p *Pool) noteOutage(s *slot, why *Unavailable) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.setOutage(s, why)
	p.returnIfNoSlot()
}

// setOutage records why a slot waits, or with nil that it no longer does. It
// needs p.mu, which also has the Host hear of the changes in order.
func (p *Pool) setOutage(s *slot, why *Unavailable) {
	o := &p.outages
	before := o.slots(len(p.slots))
	o.current = slices.DeleteFunc(o.current, func(outage outage) bool { return outage.slot == s })
	if why != nil {
		o.current = append(o.current, outage{s, why})
	}
	if after := o.slots(len(p.slots)); after != before && p.life.Err() == nil {
		p.host.SetSlots(after)
	}
}

// returnIfNoSlot needs p.mu.
func (p *Pool) returnIfNoSlot() {
	if len(p.outages.current) == len(p.slots) || p.outages.ofAllSlots() != nil {
		p.returnWaiting()
	}
}
