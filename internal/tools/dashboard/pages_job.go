package dashboard

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/drover-queue/drover/internal/tools/inspect"
)

var (
	errNoJob = &problem{http.StatusNotFound, "This job is no longer here", "It has succeeded or been deleted, or the id is not one of this Queue's."}
	errMoved = &problem{http.StatusConflict, "The job has moved on", "Nothing was changed. Look at the job again to see where it is now."}
)

// jobBody has no Job while the search for it goes on.
type jobBody struct {
	Job      *inspect.FoundJob
	Timeline inspect.Timeline
}

func (r *request) findJob(ctx context.Context) (*inspect.Inspector, inspect.FoundJob, error) {
	r.Tab = "jobs"
	inspector, err := r.watched.inspector()
	if err != nil {
		return nil, inspect.FoundJob{}, err
	}
	near, err := inspect.ParseCursor(r.query.Get("at"))
	if err != nil {
		return nil, inspect.FoundJob{}, badRequest(err)
	}
	job, err := inspector.Find(ctx, r.query.Get("id"), near)
	if _, ambiguous := errors.AsType[*inspect.AmbiguousError](err); ambiguous {
		err = badRequest(err)
	} else if errors.Is(err, inspect.ErrNotFound) {
		err = errNoJob
	}
	return inspector, job, err
}

func (r *request) job() error {
	ctx := r.http.Context()
	if !r.wantsFrames() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, pagePatience)
		defer cancel()
	}
	_, job, err := r.findJob(ctx)
	if err == nil {
		return r.render(http.StatusOK, "job", jobBody{&job, job.Timeline(r.Queue.Now())})
	}
	// Whatever kept Redis from answering shows when the page asks again, with no deadline.
	if _, final := errors.AsType[*problem](err); !final && !r.wantsFrames() {
		return r.render(http.StatusOK, "job", jobBody{})
	}
	return err
}

func (r *request) payload() error {
	_, job, err := r.findJob(r.http.Context())
	if err != nil {
		return err
	}
	r.w.Header().Set("Content-Type", "application/octet-stream")
	r.w.Header().Set("Content-Disposition", `attachment; filename="job.json"`)
	_, _ = io.WriteString(r.w, job.Member) // The browser may have left.
	return nil
}

func (r *request) apply() error {
	action, err := r.action()
	if err != nil {
		return err
	}
	inspector, job, err := r.findJob(r.http.Context())
	if err != nil {
		return err
	}
	// The choice was made on a page that may be old.
	if job.Handle() != r.query.Get("id") || string(job.State) != r.query.Get("state") {
		return errMoved
	}
	if err := job.Refusal(action); err != nil {
		return badRequest(err)
	}
	defer r.watched.changed()
	if err := inspector.Apply(r.http.Context(), action, job, r.log); errors.Is(err, inspect.ErrGone) {
		return errMoved
	} else if err != nil {
		return err
	}
	return r.redirect(r.Queue.URL("/jobs", "state", job.State, "done", action))
}
