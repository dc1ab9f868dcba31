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
	Job      *inspect.Job
	Timeline inspect.Timeline
}

func (v *visit) findJob(ctx context.Context) (*inspect.Inspector, inspect.Job, error) {
	v.Tab = "jobs"
	inspector, err := v.watched.inspector()
	if err != nil {
		return nil, inspect.Job{}, err
	}
	near, err := inspect.ParseCursor(v.query.Get("at"))
	if err != nil {
		return nil, inspect.Job{}, badRequest(err)
	}
	job, err := inspector.Find(ctx, v.query.Get("id"), near)
	if _, ambiguous := errors.AsType[*inspect.AmbiguousError](err); ambiguous {
		err = badRequest(err)
	} else if errors.Is(err, inspect.ErrNotFound) {
		err = errNoJob
	}
	return inspector, job, err
}

func (v *visit) job() error {
	ctx := v.r.Context()
	if !v.wantsFrames() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, pagePatience)
		defer cancel()
	}
	_, job, err := v.findJob(ctx)
	if err == nil {
		return v.render(http.StatusOK, "job", jobBody{&job, job.Timeline(v.Queue.Now())})
	}
	// Whatever kept Redis from answering shows when the page asks again, with no deadline.
	if _, final := errors.AsType[*problem](err); !final && !v.wantsFrames() {
		return v.render(http.StatusOK, "job", jobBody{})
	}
	return err
}

func (v *visit) payload() error {
	_, job, err := v.findJob(v.r.Context())
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "application/octet-stream")
	v.w.Header().Set("Content-Disposition", `attachment; filename="job.json"`)
	_, _ = io.WriteString(v.w, job.Member) // The browser may have left.
	return nil
}

func (v *visit) apply() error {
	action, err := v.action()
	if err != nil {
		return err
	}
	inspector, job, err := v.findJob(v.r.Context())
	if err != nil {
		return err
	}
	// The choice was made on a page that may be old.
	if job.Handle() != v.query.Get("id") || string(job.State) != v.query.Get("state") {
		return errMoved
	}
	if err := job.Refusal(action); err != nil {
		return badRequest(err)
	}
	defer v.watched.changed()
	if err := inspector.Apply(v.r.Context(), action, job); errors.Is(err, inspect.ErrGone) {
		return errMoved
	} else if err != nil {
		return err
	}
	return v.redirect(v.Queue.URL("/jobs", "state", job.State, "done", action))
}
