package dashboard

import (
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

const pageSize = 50

type jobsBody struct {
	Selection selection
	inspect.Page
	// Later means that this is not the first page.
	Later bool
}

func (v *visit) jobs() error {
	v.Tab = "jobs"
	inspector, selection, err := v.search()
	if err != nil {
		return err
	}
	from, err := inspect.ParseCursor(v.query.Get("from"))
	if err != nil {
		return badRequest(err)
	}
	return follow(v, "jobs", func(yield func(jobsBody, error) bool) {
		inspector.Page(v.r.Context(), selection.Filter, from, pageSize)(func(page inspect.Page, err error) bool {
			return yield(jobsBody{selection, page, !from.IsZero()}, err)
		})
	})
}

func (v *visit) search() (*inspect.Inspector, selection, error) {
	inspector, err := v.watched.inspector()
	if err != nil {
		return nil, selection{}, err
	}
	selection, err := v.selection()
	return inspector, selection, err
}

type failuresBody struct {
	Selection selection
	inspect.Summary
}

func (v *visit) failures() error {
	v.Tab = "failures"
	if state := format.State(v.query.Get("state")); state != format.Dead && state != format.Retrying {
		state = format.Dead
		if counts := v.Queue.Counts.Value; counts.Dead == (inspect.Count{}) && counts.Retrying.Jobs > 0 {
			state = format.Retrying
		}
		return v.redirect(v.Queue.URL("/failures", "state", state))
	}
	inspector, selection, err := v.search()
	if err != nil {
		return err
	}
	return follow(v, "failures", func(yield func(failuresBody, error) bool) {
		inspector.Failures(v.r.Context(), selection.Filter)(func(summary inspect.Summary, err error) bool {
			return yield(failuresBody{selection, summary}, err)
		})
	})
}
