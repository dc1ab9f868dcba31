package inspect

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/drover-queue/drover/internal/core/format"
)

// ErrNotFound means that the Queue has no such job. FinishedReach says whether it may have had one.
var ErrNotFound = errors.New("no such job")

// Find returns the job with exactly this handle.
// near, if not zero, is the FoundJob.At of an earlier sighting, and spares a long search.
func (i *Inspector) Find(ctx context.Context, handle string, near Cursor) (FoundJob, error) {
	return i.first(ctx, Filter{States: SearchOrder, Handle: handle}, near, func(job *FoundJob) bool { return job.Handle() == handle })
}

// FindUnchanged returns the job that was seen at a place with this handle and Version, or else ErrGone.
func (i *Inspector) FindUnchanged(ctx context.Context, handle, version string, at Cursor) (FoundJob, error) {
	if at.IsZero() {
		return FoundJob{}, ErrGone
	}
	job, err := i.first(ctx, Filter{States: []format.State{at.state}, Handle: handle}, at, func(job *FoundJob) bool { return job.Version() == version })
	if errors.Is(err, ErrNotFound) {
		err = ErrGone
	}
	return job, err
}

func (i *Inspector) first(ctx context.Context, filter Filter, near Cursor, wanted func(*FoundJob) bool) (FoundJob, error) {
	if filter.Handle == "" {
		return FoundJob{}, ErrNotFound
	}
	if !near.IsZero() {
		for matches, err := range i.Search(ctx, filter, near) {
			if err != nil {
				return FoundJob{}, err
			}
			if len(matches.Jobs) > 0 && wanted(&matches.Jobs[0]) {
				return matches.Jobs[0], nil
			}
			break
		}
	}
	for job, err := range i.Jobs(ctx, filter) {
		if err != nil || wanted(&job) {
			return job, err
		}
	}
	return FoundJob{}, ErrNotFound
}

// AmbiguousError means that a text is no job's handle, and does not single out one of those that start with it.
type AmbiguousError struct {
	Text string
	// Handles are the first few.
	Handles []string
}

func (e *AmbiguousError) Error() string {
	if len(e.Handles) > 1 {
		return fmt.Sprintf("several jobs match, such as %q", e.Handles)
	}
	return fmt.Sprintf("no job has the id %q; if you mean %q, give that in full", e.Text, e.Handles[0])
}

const (
	maxCandidates = 5
	minShortID    = 6
)

// randomID matches the ids of Sidekiq, php-resque old and new, and Drover, and UUIDs. Only
// those may be shortened. Others start one another: once job 41 has gone, 41 must not name 412.
var randomID = regexp.MustCompile(
	`^([[:xdigit:]]{24}|[[:xdigit:]]{32}|[[:xdigit:]]{14}\.\d{8}|` + handlePrefix + `[[:xdigit:]]{16}|[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12})$`)

// FindTyped returns the job that a person means: the one with this handle, or the only one whose random handle starts so.
func (i *Inspector) FindTyped(ctx context.Context, text string) (FoundJob, error) {
	var latest FoundJob
	var handles []string
	text = strings.TrimSpace(text)
	job, err := i.first(ctx, Filter{States: SearchOrder, Handle: text}, Cursor{}, func(job *FoundJob) bool {
		handle := job.Handle()
		if len(handles) < maxCandidates && !slices.Contains(handles, handle) {
			latest, handles = *job, append(handles, handle)
		}
		return handle == text
	})
	switch {
	case !errors.Is(err, ErrNotFound) || len(handles) == 0:
		return job, err
	case len(handles) == 1 && len(text) >= minShortID && randomID.MatchString(handles[0]):
		return latest, nil
	default:
		return FoundJob{}, &AmbiguousError{text, handles}
	}
}
