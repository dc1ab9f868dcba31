package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/batches"
	"github.com/drover-queue/drover/internal/redis/store"
)

var callbackFlags = map[batches.Event]string{
	batches.Success: "all have succeeded",
	batches.Settled: "all have succeeded or died",
	batches.Death:   "the first has died",
}

func (c *enqueueCommand) addCallbackFlags(cmd *cobra.Command) {
	for event, when := range callbackFlags {
		cmd.Flags().Func("on-"+string(event), "make the jobs a batch, and enqueue a job of this `class` once "+when, func(class string) error {
			if class == "" {
				return errors.New("it needs a class")
			}
			c.callbacks = append(c.callbacks, batches.Callback{Event: event, Spec: format.Spec{Class: class, Args: "[]", Bare: true}})
			return nil
		})
	}
}

// pushBatch prints the batch's id in place of the jobs'.
func (c *enqueueCommand) pushBatch(ctx context.Context, space *store.Keyspace, specs []format.Spec) error {
	for i := range c.callbacks {
		c.callbacks[i].List = c.spec.List
	}
	batch, err := batches.New(ctx, space, "", c.callbacks)
	if err != nil {
		return err
	}
	ids, err := batch.Add(ctx, specs...)
	if err == nil {
		err = batch.Close(ctx)
	}
	if err != nil {
		return fmt.Errorf("the batch %s has at least %d of its %d jobs, and may not be closed: %w", batch.ID(), len(ids), len(specs), err)
	}
	_, err = fmt.Fprintln(c.Out, batch.ID())
	return err
}
