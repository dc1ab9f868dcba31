package dashboard

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

// bulkBody is the question before a bulk action, or the action under way.
type bulkBody struct {
	Selection selection
	Action    inspect.Action
	inspect.Tally
	Words inspect.Words
	// Skipped, Repeats and OutOfReach are those of inspect.Bulk.
	Skipped, Repeats, OutOfReach int
	Asking, Complete             bool
	// Again means that an answer came to a question that is no longer open.
	Again bool
	// Token answers the question. It is set once jobs have been counted.
	Token string
}

// Address is that of the question, and of its answer.
func (b bulkBody) Address() string { return b.Selection.Link("/jobs/" + string(b.Action)) }

// Matching counts the jobs that an answer can take in.
func (b bulkBody) Matching() int { return b.Done + b.Repeats }

func (b *bulkBody) leaveOut(bulk *inspect.Bulk) {
	b.Skipped, b.Repeats, b.OutOfReach = bulk.Skipped, bulk.Repeats(), bulk.OutOfReach
}

const tallyEvery = 100 * time.Millisecond

var errTooMany = &problem{
	http.StatusUnprocessableEntity, "Too many jobs match",
	"The dashboard acts on at most " + text.Count(maxCountedJobs, "job") + " at once. Narrow the search, or use the CLI.",
}

// bulk acts on a POST that answers an open question. Otherwise it counts the jobs, and asks.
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
	body := &bulkBody{Selection: selection, Action: action, Words: action.Words(selection.State)}
	if r.http.Method == http.MethodPost {
		if bulk := r.questions.answer(body.Address(), r.query.Get("token"), time.Now()); bulk != nil {
			return r.carryOut(inspector, bulk, body)
		}
		body.Again = true
	}
	return r.ask(inspector, body)
}

func (r *request) ask(inspector *inspect.Inspector, body *bulkBody) error {
	body.Asking = true
	return r.followTally(body, func(ctx context.Context, report func(inspect.Tally)) error {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		bulk, err := inspector.CountFor(ctx, body.Action, body.Selection.Filter, func(tally inspect.Tally) {
			report(tally)
			if tally.Done > maxCountedJobs {
				stop()
			}
		})
		if body.Done > maxCountedJobs {
			return errTooMany
		}
		if err != nil {
			return err
		}
		body.leaveOut(bulk)
		if body.Matching() > 0 {
			body.Token = r.questions.add(body.Address(), bulk, time.Now())
		}
		return nil
	})
}

func (r *request) carryOut(inspector *inspect.Inspector, bulk *inspect.Bulk, body *bulkBody) error {
	defer r.watched.changed()
	if r.query.Has("repeats") {
		bulk.IncludeRepeats()
	}
	body.leaveOut(bulk)
	return r.followTally(body, func(ctx context.Context, report func(inspect.Tally)) (err error) {
		body.Tally, err = r.cancelling(r.watched, inspector).ApplyAll(ctx, bulk, r.log, report)
		r.record(r.Queue.Name, reasonFor(body.Action), body.deed())
		if err != nil {
			return body.stopped(err)
		}
		return nil
	})
}

func (b bulkBody) deed() string {
	deed := b.Words.Done + " " + text.Count(b.Done, string(b.Selection.State)+" job")
	if asked := len(b.Unstopped()); asked > 0 {
		deed += ", and asked to cancel " + humanize.Comma(int64(asked)) + " more"
	}
	if b.Unconfirmed > 0 {
		deed += ", and up to " + humanize.Comma(int64(b.Unconfirmed)) + " more" + unconfirmed
	}
	return deed
}

func (b bulkBody) stopped(err error) *problem {
	cause := sentence(store.Diagnose(err).Message)
	if b.Unconfirmed == 0 {
		return &problem{http.StatusBadGateway, "Stopped after " + text.Count(b.Done, "job"), cause + " The others are where they were."}
	}
	return &problem{http.StatusBadGateway, "Not known how many jobs were " + b.Words.Done, fmt.Sprintf(
		"%s It may still have made the last change, so the number is between %s and %s. The others are where they were. Reload to count what is left.",
		cause, humanize.Comma(int64(b.Done)), humanize.Comma(int64(b.Done+b.Unconfirmed)))}
}

// followTally shows the body as work reports on it, and stops the work when nobody wants more.
func (r *request) followTally(body *bulkBody, work func(context.Context, func(inspect.Tally)) error) error {
	return follow(r, "bulk", func(yield func(bulkBody, error) bool) {
		ctx, stop := context.WithCancel(r.http.Context())
		defer stop()
		shown := time.Now()
		err := work(ctx, func(tally inspect.Tally) {
			body.Tally = tally
			if ctx.Err() != nil || time.Since(shown) < tallyEvery {
				return
			}
			shown = time.Now()
			if !yield(*body, nil) {
				stop()
			}
		})
		if ctx.Err() == nil {
			body.Complete = true
			yield(*body, err)
		}
	})
}

func (r *request) action() (inspect.Action, error) {
	action := inspect.Action(r.http.PathValue("action"))
	if len(action.States()) == 0 {
		return "", errNoPage
	}
	return action, nil
}
