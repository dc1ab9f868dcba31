package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/drover-queue/drover/api/v1alpha1"
)

func newPause(o *options) *cobra.Command {
	return pauseCommand(o, true, &cobra.Command{
		Use:   "pause [QUEUE...]",
		Short: "Stop fetching jobs; running ones finish",
		Long: `Stop fetching jobs; running ones finish.

In a cluster this sets spec.paused. With -f it changes the settings in Redis,
until the next start of drover work or drover dev.`,
	})
}

func newResume(o *options) *cobra.Command {
	return pauseCommand(o, false, &cobra.Command{
		Use:   "resume [QUEUE...]",
		Short: "Fetch jobs again, and close an open circuit breaker",
	})
}

func pauseCommand(o *options, paused bool, cmd *cobra.Command) *cobra.Command {
	var all bool
	cmd.Flags().BoolVar(&all, "all", false, "all the Queues")
	o.addAllNamespaces(cmd)
	cmd.ValidArgsFunction = o.completeQueues
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if all && len(names) > 0 {
			return errors.New("either name Queues or say --all")
		}
		ctx := cmd.Context()
		conns, err := o.connect(ctx)
		if err != nil {
			return err
		}
		defer conns.close()
		queues, err := chosenQueues(ctx, conns, names, all)
		if err != nil {
			return err
		}
		var problems []error
		for _, q := range queues {
			if err := conns.setPaused(ctx, q, paused); err != nil {
				problems = append(problems, fmt.Errorf("the Queue %q: %w", q.Name, err))
				continue
			}
			fmt.Fprintf(o.Out, "%s %sd\n", o.queueName(q), cmd.Name())
			if !paused {
				o.closeBreaker(ctx, conns, q)
			}
		}
		return errors.Join(problems...)
	}
	return cmd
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
