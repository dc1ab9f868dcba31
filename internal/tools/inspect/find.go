package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
)

// ErrNotFound means that the Queue has no such job. A job that succeeds leaves nothing behind.
var ErrNotFound = errors.New("no such job")

// AmbiguousError means that several jobs' handles start with the text given.
type AmbiguousError struct {
	// Handles are the first few.
	Handles []string
}

func (e *AmbiguousError) Error() string {
	return fmt.Sprintf("several jobs match, such as %q", e.Handles)
}

const (
	maxCandidates = 5
	// searchAgainWithin is how quick a fruitless search must be to be repeated, in case the job moved behind it.
	searchAgainWithin = time.Second
)

// findOrder tries the likely and small places first, then follows a job on its way to a worker.
var findOrder = []format.State{format.Running, format.Dead, format.Retrying, format.Scheduled, format.Waiting, format.Running}

// Find returns the job with this handle, or the only one whose handle starts so.
// near, if not zero, is the FoundJob.At of an earlier sighting, and spares a long search.
func (i *Inspector) Find(ctx context.Context, handle string, near Cursor) (FoundJob, error) {
	handle = strings.TrimSpace(handle)
	if handle == "" {
		return FoundJob{}, ErrNotFound
	}
	if !near.IsZero() {
		for batch, err := range i.Search(ctx, Filter{States: []format.State{near.state}, Handle: handle}, near) {
			if err != nil {
				return FoundJob{}, err
			}
			if len(batch.Jobs) > 0 && batch.Jobs[0].Handle() == handle {
				return batch.Jobs[0], nil
			}
			break
		}
	}
	start := time.Now()
	job, err := i.find(ctx, handle)
	if errors.Is(err, ErrNotFound) && time.Since(start) < searchAgainWithin {
		return i.find(ctx, handle)
	}
	return job, err
}

func (i *Inspector) find(ctx context.Context, prefix string) (FoundJob, error) {
	var latest FoundJob
	var handles []string
	for job, err := range i.Jobs(ctx, Filter{States: findOrder, Handle: prefix}) {
		if err != nil {
			return FoundJob{}, err
		}
		handle := job.Handle()
		if handle == prefix {
			return job, nil
		}
		// The search goes on even so: short ids, such as numbers, can start one another.
		if len(handles) < maxCandidates && !slices.Contains(handles, handle) {
			latest, handles = job, append(handles, handle)
		}
	}
	switch len(handles) {
	case 0:
		return FoundJob{}, ErrNotFound
	case 1:
		return latest, nil
	default:
		return FoundJob{}, &AmbiguousError{handles}
	}
}
