package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/tools/inspect"
	"github.com/drover-queue/drover/internal/worker/engine"
)

// onStates counts every Queue's jobs before it touches any, whether or not it has to ask.
func (c *actionCommand) onStates(ctx context.Context, conns *connections) error {
	var queues []*v1alpha1.Queue
	bulks, matching := map[*v1alpha1.Queue]*inspect.Bulk{}, 0
	countErr := c.eachQueue(ctx, conns, func(t target) error {
		bulk, err := c.count(ctx, t)
		if err == nil {
			queues, bulks[t.queue], matching = append(queues, t.queue), bulk, matching+bulk.Jobs()
		}
		return err
	})
	if c.asks() {
		if countErr != nil {
			return countErr
		}
		if matching == 0 {
			c.warnf("No jobs found in %s.", conns)
			return nil
		}
		if err := c.confirm(matching); err != nil {
			return err
		}
	}
	// An interrupted run still says how far it came.
	ctx, stop := engine.UntilStopped(ctx)
	defer stop()
	return errors.Join(countErr, eachOf(ctx, conns, queues, func(t target) error { return c.carryOut(ctx, conns, t, bulks[t.queue]) }))
}

func (c *actionCommand) count(ctx context.Context, t target) (*inspect.Bulk, error) {
	progress := c.newProgress("counting " + t.queue.Name)
	bulk, err := t.CountFor(ctx, c.action, c.filter, func(tally inspect.Tally) { progress.show(tally.Progress) })
	progress.clear()
	if err != nil {
		return nil, inPlainWords(err)
	}
	if c.again {
		bulk.IncludeRepeats()
	}
	c.warnIfNative(t)
	if bulk.OutOfReach > 0 {
		c.warnf("%s: %s left out: %v", c.queueName(t.queue), text.Count(bulk.OutOfReach, "job"), inspect.ErrOutOfReach)
	}
	if c.asks() && bulk.Jobs() > 0 {
		c.warnf("%s: %s", c.queueName(t.queue), text.Count(bulk.Jobs(), "job"))
	}
	return bulk, nil
}

func (c *actionCommand) carryOut(ctx context.Context, conns *connections, t target, bulk *inspect.Bulk) error {
	tally, err := c.apply(ctx, conns, t, bulk)
	if c.noteCancelled(t, "", bulk, tally) {
		return err
	}
	c.printStops(tally.Stops)
	done := c.done
	if len(c.filter.States) == 1 {
		done = c.action.Words(c.filter.States[0]).Done
	}
	summary := text.Count(tally.Done, "job") + " " + c.outcome(done)
	if tally.Unconfirmed > 0 {
		summary = fmt.Sprintf("not known how many jobs were %s, between %d and %d", done, tally.Done, tally.Done+tally.Unconfirmed)
	}
	if bulk.Repeats() > 0 {
		summary += fmt.Sprintf(", %d skipped as already retried in Resque's web UI (--again includes them)", bulk.Repeats())
	}
	if tally.Gone > 0 {
		summary += fmt.Sprintf(", %d had moved on", tally.Gone)
	}
	if bulk.Skipped > 0 {
		summary += fmt.Sprintf(", %d skipped for an unreadable payload or list", bulk.Skipped)
	}
	fmt.Fprintf(c.Out, "%s: %s\n", c.queueName(t.queue), summary)
	return err
}
