package dashboard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

// noJob says how far back the Queue's finished jobs reach, if Redis tells.
func noJob(ctx context.Context, inspector *inspect.Inspector) error {
	reach, err := inspector.FinishedReach(ctx)
	if err != nil {
		return err
	}
	return &problem{http.StatusNotFound, "This job is no longer here", "It has finished or been deleted, or the id is not one of this Queue's. " + reach}
}

// jobBody has no Job while the search for it goes on.
type jobBody struct {
	Job      *inspect.FoundJob
	Timeline inspect.Timeline
}

// jobAddress reads where the job was last seen.
func (r *request) jobAddress() (*inspect.Inspector, inspect.Cursor, error) {
	r.Tab = "jobs"
	at, err := inspect.ParseCursor(r.query.Get("at"))
	if err != nil {
		return nil, at, badRequest(err)
	}
	inspector, err := r.watched.inspector()
	return inspector, at, err
}

func (r *request) findJob(ctx context.Context) (inspect.FoundJob, error) {
	inspector, near, err := r.jobAddress()
	if err != nil {
		return inspect.FoundJob{}, err
	}
	job, err := inspector.Find(ctx, r.query.Get("id"), near)
	if errors.Is(err, inspect.ErrNotFound) {
		err = noJob(ctx, inspector)
	}
	return job, err
}

func (r *request) job() error {
	ctx := r.http.Context()
	if !r.wantsFrames() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, pagePatience)
		defer cancel()
	}
	job, err := r.findJob(ctx)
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
	job, err := r.findJob(r.http.Context())
	if err != nil {
		return err
	}
	if job.Finished != nil {
		return &problem{http.StatusNotFound, "This job has finished", "Its payload is not kept."}
	}
	r.w.Header().Set("Content-Type", "application/octet-stream")
	r.w.Header().Set("Content-Disposition", `attachment; filename="job.json"`)
	_, _ = io.WriteString(r.w, job.Member) // The browser may have left.
	return nil
}

// ActionURL names the version of the job that its page shows, and the list and row from which it was opened.
func (r *request) ActionURL(action string) string {
	job := r.Body.(jobBody).Job
	return r.Queue.URL("/job/"+action, "id", job.Handle(), "version", job.Version(), "at", job.At, "list", r.query.Get("list"), "row", r.query.Get("row"))
}

// apply acts only on the version of the job that the page showed.
func (r *request) apply() error {
	action, err := r.action()
	if err != nil {
		return err
	}
	inspector, at, err := r.jobAddress()
	if err != nil {
		return err
	}
	if action == inspect.Cancel {
		return r.cancel(inspector, at)
	}
	id := r.query.Get("id")
	job, err := inspector.FindUnchanged(r.http.Context(), id, r.query.Get("version"), at)
	if err == nil {
		if err := job.Refusal(action); err != nil {
			return badRequest(err)
		}
		err = r.cancelling(r.watched, inspector).Apply(r.http.Context(), action, job, r.log)
		r.watched.changed()
	}

	name := nameOf(&job, id)
	switch {
	case err == nil:
		done := action.Words(job.State).Done
		r.record(r.Queue.Name, reasonFor(action), done+" "+name)
		return r.backToList(at, "good", fmt.Sprintf("%s %s.", capital(done), name))
	case errors.Is(err, inspect.ErrGone):
		return r.backToList(at, "warn", "Nothing was changed: "+name+" has run, moved or been deleted since that page was loaded.")
	case errors.Is(err, inspect.ErrUnconfirmed):
		done := action.Words(job.State).Done
		r.record(r.Queue.Name, reasonFor(action), done+" "+name+unconfirmed)
		return notKnown(name, done, err)
	default:
		return err
	}
}

func notKnown(name, done string, err error) *problem {
	return &problem{
		http.StatusBadGateway, "Not known whether " + name + " was " + done,
		sentence(store.Diagnose(err).Message) + " Going back and trying again is safe: it changes nothing if the job has moved.",
	}
}

// nameOf is for a notice. The job is zero if it was not found.
func nameOf(job *inspect.FoundJob, id string) string {
	name := "job " + text.Clip(id, shownName)
	if job.Class != "" {
		name = text.Clip(job.Class, shownName) + " " + name
	}
	return name
}

// reasonFor is the reason under which an action on jobs is recorded.
func reasonFor(action inspect.Action) string { return capital(string(action)) + "Jobs" }

// shownName bounds a class or an id in a notice.
const shownName = 100

// backToList returns to the search from which the job was opened, or else to the jobs of its state.
func (r *request) backToList(at inspect.Cursor, tone, news string) error {
	list := url.Values{"state": {string(at.State())}}
	if r.query.Has("row") {
		list, _ = url.ParseQuery(r.query.Get("list")) // What can be read of it will do.
	}
	return r.tell(r.Queue.link("/jobs", list), notice{Tone: tone, Text: news, Focus: "row-" + r.query.Get("row")})
}
