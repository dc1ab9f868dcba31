package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/drover-queue/drover/internal/tools/inspect"
)

// shownBatch is the structured output for one batch.
type shownBatch struct {
	*inspect.FoundBatch
	ChildBatches []inspect.BatchRow `json:"child_batches"`
	Failures     []batchFailure     `json:"failures"`
}

type batchFailure struct {
	ID    string `json:"id"`
	State string `json:"state"`
	Class string `json:"class"`
	Error string `json:"error"`
}

func (c *batchesCommand) show(ctx context.Context, where source, queues []target, id string) error {
	found, err := findBatch(ctx, where, queues, id)
	if err != nil {
		return err
	}
	shown := shownBatch{FoundBatch: found, Failures: []batchFailure{}}
	children, childrenErr := found.ChildRows(ctx)
	failures, failuresErr := found.Failures(ctx)
	if err := errors.Join(childrenErr, failuresErr, found.Check(ctx)); err != nil {
		return inPlainWords(err)
	}
	shown.ChildBatches = children
	for _, f := range failures {
		shown.Failures = append(shown.Failures, batchFailure{f.Handle, string(f.State), f.Class, failureText(f.ErrorClass, f.Message)})
	}
	if c.output.structured() {
		return c.output.write(c.Out, shown)
	}
	return c.print(shown)
}

func (c *batchesCommand) print(b shownBatch) error {
	facts := &table{out: c.Out}
	fact := func(name, value string) {
		if value != "" {
			facts.add(name+":", value)
		}
	}
	fact("Batch", b.ID)
	fact("Description", b.Description)
	fact("Parent", b.ParentID)
	fact("State", string(b.State))
	if b.Jobs.Total > 0 || b.Children.Total == 0 {
		fact("Jobs", inspect.DescribeTally(b.Jobs))
	}
	if b.Children.Total > 0 {
		fact("Children", inspect.DescribeTally(b.Children))
	}
	if b.Callbacks.Total > 0 {
		fact("Their callbacks", inspect.DescribeTally(b.Callbacks))
	}
	for _, event := range b.Events() {
		fact(event.Name, event.Value)
	}
	fact("Note", b.Note)
	err := facts.flush()
	if b.Stuck {
		fmt.Fprintf(c.Out, "\nTo end it by hand: drover batches finish %[1]s, or drover batches cancel %[1]s\n", printable(b.ID))
	}
	if len(b.ChildBatches) > 0 {
		fmt.Fprintln(c.Out)
		err = errors.Join(err, c.printRows(b.ChildBatches))
	}
	failures := &table{out: c.Out, header: []string{"JOB", "STATE", "CLASS", "ERROR"}}
	for _, f := range b.Failures {
		failures.add(f.ID, f.State, f.Class, f.Error)
	}
	if len(b.Failures) > 0 {
		fmt.Fprintln(c.Out)
	}
	return errors.Join(err, failures.flush())
}
