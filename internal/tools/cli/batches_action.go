package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/drover-queue/drover/internal/tools/inspect"
)

type batchActionCommand struct {
	// It has no --queue: a Queue that was left out would have its jobs taken for missing.
	selection
	action    inspect.BatchAction
	confirmed bool
}

func newBatchAction(o *options, action inspect.BatchAction) *cobra.Command {
	c := &batchActionCommand{selection: selection{options: o}, action: action}
	cmd := &cobra.Command{
		Use: action.Name + " BATCH_ID", Short: action.Effect,
		Args: cobra.ExactArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, ids []string) error {
			return c.withQueues(cmd.Context(), func(conns *connections, queues []target) error {
				return c.run(cmd.Context(), conns, queues, ids[0])
			})
		},
	}
	c.addAllNamespaces(cmd)
	cmd.Flags().BoolVarP(&c.confirmed, "yes", "y", false, "do not ask")
	return cmd
}

func (c *batchActionCommand) run(ctx context.Context, conns *connections, queues []target, id string) error {
	person := whoIsAsking(ctx, conns.source)
	for i, t := range queues {
		queues[i] = t.as(person)
	}
	found, err := findBatch(ctx, conns, queues, id)
	if err != nil {
		return err
	}
	if err := c.action.Refusal(found); err != nil {
		return err
	}
	for _, key := range found.Unserved {
		c.warnf("No Queue in %s serves its list %s.", conns, key)
	}
	if !c.confirmed {
		c.warnf("%s is %s: %s. %s", found.ID, found.State, inspect.DescribeTally(found.Jobs), c.action.Effect)
		if err := c.ask("Really "+c.action.Name+" the batch?", "nothing was changed"); err != nil {
			return err
		}
	}
	deed, err := c.action.Apply(ctx, found, person, c.logger())
	if deed != "" {
		fmt.Fprintln(c.Out, printable(deed))
	}
	return err
}
