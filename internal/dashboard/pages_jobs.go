package dashboard

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/drover-queue/drover/internal/format"
	"github.com/drover-queue/drover/internal/inspect"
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

// bulkBody is a bulk action under way, or its dry run.
type bulkBody struct {
	Selection selection
	Action    inspect.Action
	inspect.Tally
	DryRun, Complete bool
}

const tallyEvery = 100 * time.Millisecond

// bulk counts the jobs on a GET, and acts on a POST.
func (v *visit) bulk() error {
	v.Tab = "jobs"
	inspector, selection, err := v.search()
	if err != nil {
		return err
	}
	action, err := v.action()
	if err != nil {
		return err
	}
	if selection.State == "" {
		return badRequest(errors.New("choose the state of the jobs first"))
	}
	if err := action.Refusal(selection.State); err != nil {
		return badRequest(err)
	}
	body := bulkBody{Selection: selection, Action: action, DryRun: v.r.Method != http.MethodPost}
	if !body.DryRun {
		defer v.watched.changed()
	}
	return follow(v, "bulk", func(yield func(bulkBody, error) bool) {
		ctx, stop := context.WithCancel(v.r.Context())
		defer stop()
		reported := time.Now()
		body.Tally, err = inspector.ApplyAll(ctx, inspect.Bulk{
			Action: action, Filter: selection.Filter, DryRun: body.DryRun,
			Report: func(tally inspect.Tally) {
				if body.Tally = tally; ctx.Err() == nil && time.Since(reported) >= tallyEvery {
					if reported = time.Now(); !yield(body, nil) {
						stop()
					}
				}
			},
		})
		if body.Complete = true; ctx.Err() == nil {
			yield(body, err)
		}
	})
}

func (v *visit) action() (inspect.Action, error) {
	action := inspect.Action(v.r.PathValue("action"))
	if action != inspect.Retry && action != inspect.Delete {
		return "", errNoPage
	}
	return action, nil
}
