package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/drover-queue/drover/internal/tools/inspect"
)

// found is a job and its Queue.
type found struct {
	target
	job inspect.FoundJob
}

// find looks in each Queue for a job's id, or the start of a random one.
func (s *selection) find(ctx context.Context, conns *connections, id string) (found, error) {
	var matches []found
	var exact bool
	var lacking []target
	err := s.eachQueue(ctx, conns, func(t target) error {
		job, err := t.FindTyped(ctx, id)
		_, ambiguous := errors.AsType[*inspect.AmbiguousError](err)
		switch {
		case errors.Is(err, inspect.ErrNotFound):
			lacking = append(lacking, t)
			return nil
		case ambiguous:
			return err
		case err != nil:
			return inPlainWords(err)
		case job.Handle() == id:
			matches, exact = []found{{t, job}}, true
			return errStop
		case len(matches) == 0 || matches[0].job.Handle() != job.Handle():
			matches = append(matches, found{t, job})
		}
		return nil
	})
	switch {
	case exact:
	case err != nil:
		return found{}, err
	case len(matches) == 0:
		return found{}, fmt.Errorf("%w %q found in %s%s", errNoJob, id, conns, describeReach(ctx, lacking))
	case len(matches) > 1:
		return found{}, &inspect.AmbiguousError{Text: id, Handles: []string{matches[0].job.Handle(), matches[1].job.Handle()}}
	}
	return matches[0], nil
}

// describeReach says, in a line for each of the first few Queues, how long ago a job would have to have finished to be missing.
func describeReach(ctx context.Context, targets []target) string {
	const shown = 10
	var lines strings.Builder
	for _, t := range targets[:min(len(targets), shown)] {
		if reach, err := t.FinishedReach(ctx); err == nil {
			fmt.Fprintf(&lines, "\n%s: %s", t.queue.Name, reach)
		}
	}
	return lines.String()
}
