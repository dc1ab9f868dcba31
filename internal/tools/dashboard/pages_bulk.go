package dashboard

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

// bulkBody is a bulk action under way, or its dry run.
type bulkBody struct {
	Selection selection
	Action    inspect.Action
	inspect.Tally
	DryRun, Complete bool
	// AsOf is when the user was asked, in epoch microseconds.
	AsOf int64
}

const tallyEvery = 100 * time.Millisecond

// bulk counts the jobs on a GET, and acts on a POST.
func (r *request) bulk() error {
	r.Tab = "jobs"
	inspector, selection, err := r.search()
	if err != nil {
		return err
	}
	action, err := r.action()
	if err != nil {
		return err
	}
	if selection.State == "" {
		return badRequest(errors.New("choose the state of the jobs first"))
	}
	if err := action.Refusal(selection.State); err != nil {
		return badRequest(err)
	}
	body := bulkBody{Selection: selection, Action: action, DryRun: r.http.Method != http.MethodPost}
	if body.AsOf, err = r.asOf(inspector); err != nil {
		return err
	}
	if !body.DryRun {
		defer r.watched.changed()
	}
	return follow(r, "bulk", func(yield func(bulkBody, error) bool) {
		ctx, stop := context.WithCancel(r.http.Context())
		defer stop()
		reported := time.Now()
		body.Tally, err = inspector.ApplyAll(ctx, inspect.Bulk{
			Action: action, Filter: selection.Filter, DryRun: body.DryRun, AsOf: time.UnixMicro(body.AsOf),
			Report: func(tally inspect.Tally) {
				if body.Tally = tally; ctx.Err() == nil && time.Since(reported) >= tallyEvery {
					if reported = time.Now(); !yield(body, nil) {
						stop()
					}
				}
			},
		})
		if err != nil && !body.DryRun {
			err = &problem{http.StatusBadGateway, "Stopped after " + text.Count(body.Done, "job"), sentence(store.Diagnose(err).Message) + " The others are where they were."}
		}
		if body.Complete = true; ctx.Err() == nil {
			yield(body, err)
		}
	})
}

func (r *request) asOf(inspector *inspect.Inspector) (int64, error) {
	if asked, err := strconv.ParseInt(r.query.Get("as-of"), 10, 64); err == nil {
		return asked, nil
	}
	now, err := inspector.Now(r.http.Context())
	return now.UnixMicro(), err
}

func (r *request) action() (inspect.Action, error) {
	action := inspect.Action(r.http.PathValue("action"))
	if action != inspect.Retry && action != inspect.Delete {
		return "", errNoPage
	}
	return action, nil
}
