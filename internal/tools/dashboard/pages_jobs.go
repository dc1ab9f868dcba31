package dashboard

import (
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

const pageSize = 50

type jobsBody struct {
	Selection selection
	inspect.Page
	// From is zero on the first page.
	From inspect.Cursor
}

func (r *request) jobs() error {
	r.Tab = "jobs"
	inspector, selection, err := r.search()
	if err != nil {
		return err
	}
	from, err := inspect.ParseCursor(r.query.Get("from"))
	if err != nil {
		return badRequest(err)
	}
	return follow(r, "jobs", func(yield func(jobsBody, error) bool) {
		inspector.Page(r.http.Context(), selection.Filter, from, pageSize)(func(page inspect.Page, err error) bool {
			return yield(jobsBody{selection, page, from}, err)
		})
	})
}

func (r *request) search() (*inspect.Inspector, selection, error) {
	inspector, err := r.watched.inspector()
	if err != nil {
		return nil, selection{}, err
	}
	selection, err := r.selection()
	return inspector, selection, err
}

type failuresBody struct {
	Selection selection
	inspect.Summary
}

func (r *request) failures() error {
	r.Tab = "failures"
	if state := format.State(r.query.Get("state")); state != format.Dead && state != format.Retrying {
		state = format.Dead
		if counts := r.Queue.Counts.Value; counts.Dead == (inspect.Count{}) && counts.Retrying.Jobs > 0 {
			state = format.Retrying
		}
		return r.redirect(r.Queue.URL("/failures", "state", state))
	}
	inspector, selection, err := r.search()
	if err != nil {
		return err
	}
	return follow(r, "failures", func(yield func(failuresBody, error) bool) {
		inspector.Failures(r.http.Context(), selection.Filter)(func(summary inspect.Summary, err error) bool {
			return yield(failuresBody{selection, summary}, err)
		})
	})
}
