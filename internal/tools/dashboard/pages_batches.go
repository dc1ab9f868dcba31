package dashboard

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/batches"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

const (
	batchesPerPage = 50
	// batchPatience bounds how long a batch's page looks for failures and missing jobs.
	batchPatience = 5 * time.Second
	// batchesPatience does so for a list of them.
	batchesPatience = time.Second
)

var (
	errNoBatch     = &problem{http.StatusNotFound, "There is no such batch", "It may have expired, or have no jobs in this namespace."}
	errSharedBatch = &problem{
		http.StatusForbidden, "This batch cannot be changed here", "It has a list that no Queue of this namespace serves. Use `drover batches -A`.",
	}
)

// HasBatches reports whether the Queue's jobs can be in a batch.
func (q *queueView) HasBatches() bool {
	if q.Store == nil || q.Native {
		return false
	}
	_, batching := q.Store.Format.(format.Batching)
	return batching
}

// reachesAbroad reports whether the batch may have jobs in a namespace that is not the person's.
func (r *request) reachesAbroad(found *inspect.FoundBatch) bool {
	return r.watched.confined && len(found.Unserved) > 0
}

type batchesBody struct {
	inspect.BatchList
	Listing batches.Listing
	// Later means that this is not the first page.
	Later bool
}

func (r *request) batches() error {
	r.Tab = "batches"
	inspector, err := r.watched.inspector()
	if err != nil {
		return err
	}
	body := batchesBody{Listing: batches.Unfinished}
	if r.query.Get("state") == string(batches.Finished) {
		body.Listing = batches.Finished
	}
	skip, _ := strconv.ParseUint(r.query.Get("skip"), 10, 31) // Anything else is the first page.
	body.Later = skip > 0
	if body.BatchList, err = inspector.Batches(r.http.Context(), body.Listing, int(skip), batchesPerPage); err != nil {
		return err
	}
	if r.Queue.MayRead() {
		if err := r.checkBatches(body.Rows); err != nil {
			return err
		}
	}
	return r.render(http.StatusOK, "batches", body)
}

func (r *request) checkBatches(rows []inspect.BatchRow) error {
	inspectors, err := r.batchInspectors()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.http.Context(), batchesPatience)
	defer cancel()
	inspect.CheckRows(ctx, rows, func(ctx context.Context, id string) (*inspect.FoundBatch, error) {
		found, err := inspect.FindBatch(ctx, inspectors, id)
		if err == nil && r.reachesAbroad(found) {
			return nil, errSharedBatch
		}
		return found, err
	})
	return nil
}

// batchInspectors has the Queues in which a batch's jobs are looked for. Where people sign in, those are only this namespace's.
func (r *request) batchInspectors() ([]*inspect.Inspector, error) {
	queues, err := r.listQueues()
	if err != nil {
		return nil, err
	}
	own, err := r.watched.inspector()
	if err != nil {
		return nil, err
	}
	inspectors := []*inspect.Inspector{r.cancelling(r.watched, own)}
	for _, w := range queues {
		if w.Name == r.watched.Name || w.confined && namespaceOf(w.Name) != namespaceOf(r.watched.Name) {
			continue
		}
		// A Queue that cannot be opened leaves its lists unserved.
		if inspector, err := w.inspector(); err == nil {
			inspectors = append(inspectors, r.cancelling(w, inspector.After(inspectors)))
		}
	}
	return inspectors, nil
}

func (r *request) findBatch() (*inspect.FoundBatch, error) {
	inspectors, err := r.batchInspectors()
	if err != nil {
		return nil, err
	}
	found, err := inspect.FindBatch(r.http.Context(), inspectors, r.query.Get("id"))
	if errors.Is(err, batches.ErrMissing) || err == nil && r.watched.confined && len(found.Queues) == 0 {
		return nil, errNoBatch
	}
	return found, err
}

type batchBody struct {
	*inspect.FoundBatch
	Rows     []inspect.BatchRow
	Failures []inspect.BatchFailure
	Actions  []inspect.BatchAction
	// Unsearched means that time ran out in looking for failures and missing jobs.
	Unsearched bool
	// Partial means that only its progress is shown, since it may have jobs in another namespace.
	Partial bool
}

// MoreFailures reports whether Failures may have been cut short.
func (b batchBody) MoreFailures() bool { return len(b.Failures) == inspect.MaxBatchFailures }

// offers leaves out an action that would change nothing.
func (b batchBody) offers(action inspect.BatchAction) bool {
	needed := true
	switch action.Name {
	case "retry":
		needed = len(b.Failures) > 0 || b.CancelledBy != ""
	case "finish":
		needed = b.Stuck || b.State == batches.Open
	}
	return action.Refusal(b.FoundBatch) == nil && (needed || b.Unsearched)
}

func (r *request) batch() error {
	r.Tab = "batches"
	found, err := r.findBatch()
	if err != nil {
		return err
	}
	body := batchBody{FoundBatch: found}
	if body.Partial = r.reachesAbroad(found); body.Partial {
		return r.render(http.StatusOK, "batch", body)
	}
	if body.Rows, err = found.ChildRows(r.http.Context()); err != nil {
		return err
	}
	if r.Queue.MayRead() {
		ctx, cancel := context.WithTimeout(r.http.Context(), batchPatience)
		defer cancel()
		if body.Failures, err = found.Failures(ctx); err == nil {
			err = found.Check(ctx)
		}
		if body.Unsearched = ctx.Err() != nil; err != nil && !body.Unsearched {
			return err
		}
	}
	if r.Queue.MayRead() && r.Queue.MayAct() {
		body.Actions = slices.DeleteFunc(slices.Clone(inspect.BatchActions), func(a inspect.BatchAction) bool { return !body.offers(a) })
	}
	return r.render(http.StatusOK, "batch", body)
}

func (r *request) applyToBatch() error {
	i := slices.IndexFunc(inspect.BatchActions, func(a inspect.BatchAction) bool { return a.Name == r.http.PathValue("action") })
	if i < 0 {
		return errNoPage
	}
	found, err := r.findBatch()
	if err != nil {
		return err
	}
	if r.reachesAbroad(found) {
		return errSharedBatch
	}
	defer r.watched.changed()
	// A cancellation that stopped halfway would leave the batch's jobs running.
	deed, err := inspect.BatchActions[i].Apply(context.WithoutCancel(r.http.Context()), found, r.Person.Name, r.log)
	news := notice{Tone: "good", Text: sentence(deed)}
	if err != nil {
		news = notice{Tone: "bad", Text: sentence(err.Error())}
	}
	if deed != "" {
		r.record(r.Queue.Name, "BatchChanged", deed)
	}
	return r.tell(r.Queue.URL("/batch", "id", found.ID), news)
}
