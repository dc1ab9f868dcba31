package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/redis/batches"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

const (
	// checkPatience bounds how long a list of batches looks for their missing jobs.
	checkPatience     = 3 * time.Second
	descriptionColumn = 40
)

type batchesCommand struct {
	selection
	output outputFormat
	limit  int
}

func newBatches(o *options) *cobra.Command {
	c := &batchesCommand{selection: selection{options: o}}
	cmd := &cobra.Command{
		Use:   "batches [BATCH_ID]",
		Short: "List batches, or show one's progress, failures and children",
		Example: `  drover batches
  drover batches 5f2c9a77b2c41d09e3a6f801
  drover batches retry 5f2c9a77b2c41d09e3a6f801`,
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, ids []string) error {
			return c.withQueues(cmd.Context(), func(conns *connections, queues []target) error {
				if len(ids) == 0 {
					return c.list(cmd.Context(), conns, queues)
				}
				return c.show(cmd.Context(), conns, queues, ids[0])
			})
		},
	}
	c.addQueueFlags(cmd)
	c.output.addFlag(cmd)
	cmd.Flags().IntVar(&c.limit, "limit", 20, "how many unfinished batches to list, and how many finished ones")
	for _, action := range inspect.BatchActions {
		cmd.AddCommand(newBatchAction(o, action))
	}
	return cmd
}

// withQueues opens every Queue, since a batch may span them. It goes on past those that fail.
func (s *selection) withQueues(ctx context.Context, use func(*connections, []target) error) error {
	conns, err := s.connect(ctx)
	if err != nil {
		return err
	}
	defer conns.close()
	var queues []target
	err = s.eachQueue(ctx, conns, func(t target) error {
		_, err := t.Now(ctx)
		if err == nil {
			queues = append(queues, t)
		}
		return inPlainWords(err)
	})
	if len(queues) == 0 {
		return err
	}
	return errors.Join(err, use(conns, queues))
}

func findBatch(ctx context.Context, where source, queues []target, id string) (*inspect.FoundBatch, error) {
	inspectors := make([]*inspect.Inspector, len(queues))
	for i, t := range queues {
		inspectors[i] = t.Inspector
	}
	found, err := inspect.FindBatch(ctx, inspectors, id)
	if errors.Is(err, batches.ErrMissing) {
		return nil, fmt.Errorf("no batch %q found in %s; it may have expired", id, where)
	}
	return found, inPlainWords(err)
}

func (c *batchesCommand) list(ctx context.Context, where source, queues []target) error {
	if c.limit < 1 {
		return errors.New("--limit must be at least 1")
	}
	rows, seen, unread := []inspect.BatchRow{}, map[string]bool{}, false
	for _, listing := range []batches.Listing{batches.Unfinished, batches.Finished} {
		for _, t := range queues {
			page, err := t.Batches(ctx, listing, 0, c.limit)
			if err != nil {
				return inPlainWords(err)
			}
			unread = unread || page.Next > 0
			for _, row := range page.Rows {
				if !seen[row.ID] {
					seen[row.ID], rows = true, append(rows, row)
				}
			}
		}
	}
	checking, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	inspect.CheckRows(checking, rows, func(ctx context.Context, id string) (*inspect.FoundBatch, error) {
		return findBatch(ctx, where, queues, id)
	})
	switch {
	case c.output.structured():
		return c.output.write(c.Out, rows)
	case len(rows) == 0 && !unread:
		c.warnf("No batches found in %s.", where)
	case unread:
		defer c.warnf("There are more; --limit shows them.")
	}
	return c.printRows(rows)
}

func (c *batchesCommand) printRows(rows []inspect.BatchRow) error {
	out := &table{out: c.Out, header: []string{"BATCH", "STATE", "JOBS", "FAILING", "DEAD", "CHILDREN", "AGE", "DESCRIPTION", "NOTE"}}
	share := func(t batches.Tally) string { return fmt.Sprintf("%d/%d", t.Succeeded, t.Total) }
	for _, row := range rows {
		out.add(row.ID, string(row.State), share(row.Jobs), strconv.Itoa(row.Jobs.Failing), strconv.Itoa(row.Jobs.Dead), share(row.Children),
			text.RoughDuration(time.Since(row.CreatedAt.Time())), text.Clip(row.Description, descriptionColumn), row.Note)
	}
	return out.flush()
}
