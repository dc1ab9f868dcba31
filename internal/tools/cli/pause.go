package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/kube/resolve"
)

func newPause(o *options) *cobra.Command {
	return pauseCommand(o, true, &cobra.Command{
		Use:   "pause [QUEUE...]",
		Short: "Stop fetching jobs; running ones finish",
		Long: `Stop fetching jobs; running ones finish.

In a cluster this sets spec.paused, and returns once the operator has put it in force.
With -f it changes the settings in Redis, until the next start of drover work or drover dev.`,
	})
}

func newResume(o *options) *cobra.Command {
	return pauseCommand(o, false, &cobra.Command{
		Use:   "resume [QUEUE...]",
		Short: "Fetch jobs again, and close an open circuit breaker",
	})
}

// pauseTimeout leaves time for a standby operator to take over.
const pauseTimeout = 20 * time.Second

type pauser struct {
	*options
	paused, all bool
	returnsJobs bool
	names       []string
	timeout     time.Duration
}

func pauseCommand(o *options, paused bool, cmd *cobra.Command) *cobra.Command {
	c := &pauser{options: o, paused: paused}
	cmd.Flags().BoolVar(&c.all, "all", false, "all the Queues")
	cmd.Flags().DurationVar(&c.timeout, "timeout", pauseTimeout, "how long to wait for the operator to put the change in force")
	if paused {
		cmd.Flags().BoolVar(&c.returnsJobs, "return-jobs", false, "also put the jobs that were sorted for fairness or rules back in their lists")
	}
	o.addQueueFlag(cmd, &c.names, "a Queue, as if given as an argument; may be repeated")
	o.addAllNamespaces(cmd)
	cmd.ValidArgsFunction = o.completeQueues
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.run(cmd.Context(), cmd.Name()+"d", append(args, c.names...))
	}
	return cmd
}

// run prints the word done for each Queue in which the change is in force.
func (c *pauser) run(ctx context.Context, done string, names []string) error {
	if c.all && len(names) > 0 {
		return errors.New("either name Queues or say --all")
	}
	conns, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer conns.close()
	queues, err := chosenQueues(ctx, conns, names, c.all)
	if err != nil {
		return err
	}
	if c.returnsJobs {
		return c.returnJobs(ctx, conns, queues)
	}
	var problems []error
	var changed []*v1alpha1.Queue
	for _, q := range queues {
		if err := conns.setPaused(ctx, q, c.paused); err != nil {
			problems = append(problems, fmt.Errorf("the Queue %q: %w", q.Name, err))
		} else {
			changed = append(changed, q)
		}
	}
	lagging := awaitInForce(ctx, conns, names, changed, c.paused, c.timeout)
	for _, q := range changed {
		if why := lagging[resolve.Name(q)]; why != nil {
			problems = append(problems, fmt.Errorf("the Queue %q is not %s yet, although its spec was changed: %w", q.Name, done, why))
			continue
		}
		fmt.Fprintf(c.Out, "%s %s\n", c.queueName(q), done)
		if !c.paused {
			c.closeBreaker(ctx, conns, q)
		}
	}
	return errors.Join(problems...)
}

// closeBreaker only warns if it fails, since resuming a Queue in a cluster takes no access to its Redis.
func (o *options) closeBreaker(ctx context.Context, conns *connections, q *v1alpha1.Queue) {
	queue, err := conns.open(ctx, q)
	var wasOpen bool
	if err == nil {
		wasOpen, err = queue.CloseBreaker(ctx)
		err = inPlainWords(err)
	}
	if err != nil {
		o.warnf("warning: if the circuit breaker of the Queue %q is open, it stays so: %v", q.Name, err)
	} else if wasOpen {
		fmt.Fprintf(o.Out, "%s circuit breaker closed\n", o.queueName(q))
	}
}

func chosenQueues(ctx context.Context, where source, names []string, all bool) ([]*v1alpha1.Queue, error) {
	if all || len(names) > 0 {
		return someQueues(ctx, where, names)
	}
	q, err := oneQueue(ctx, where, nil, "as an argument, or say --all")
	return []*v1alpha1.Queue{q}, err
}
