package dashboard

import (
	"errors"
	"fmt"

	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

// cancelling returns an Inspector that cancels in the name of the person who asks.
func (r *request) cancelling(w watched, inspector *inspect.Inspector) *inspect.Inspector {
	return inspector.Cancelling(store.Cancellation{By: r.Person.Name, NoHooks: w.NoHooks})
}

// cancel acts on the job wherever it has got to, since it may well have started since the page was loaded.
func (r *request) cancel(inspector *inspect.Inspector, at inspect.Cursor) error {
	id := r.query.Get("id")
	job, err := inspector.Find(r.http.Context(), id, at)
	name := nameOf(&job, id)
	switch {
	case errors.Is(err, inspect.ErrNotFound):
		return r.backToList(at, "warn", "Nothing was changed: "+name+" has succeeded or been deleted since that page was loaded.")
	case err != nil:
		return err
	case job.Refusal(inspect.Cancel) != nil:
		return r.backToList(at, "warn", fmt.Sprintf("Nothing was changed for %s: %s.", name, job.Refusal(inspect.Cancel)))
	}

	tally, err := r.cancelling(r.watched, inspector).ApplyAll(r.http.Context(), job.BulkOfOne(inspect.Cancel), r.log, func(inspect.Tally) {})
	r.watched.changed()
	record := func(deed string) { r.record(r.Queue.Name, reasonFor(inspect.Cancel), deed) }
	switch {
	case tally.Done > 0:
		record("cancelled " + name)
		return r.backToList(at, "good", "Cancelled "+name+". It is among the dead jobs.")
	case len(tally.Stops) > 0:
		record("asked to cancel " + name)
		return r.backToList(at, "warn", "The "+name+" "+tally.Stops[0].Fate.Describe()+".")
	case err == nil:
		return r.backToList(at, "warn", "Nothing was changed: "+name+" has just ended.")
	case tally.Unconfirmed > 0:
		record("cancelled " + name + unconfirmed)
		return notKnown(name, "cancelled", err)
	default:
		return err
	}
}

// Unstopped lists the running jobs that have not simply been cancelled.
func (b bulkBody) Unstopped() (stops []inspect.Stop) {
	for _, stop := range b.Stops {
		if stop.Fate != inspect.Stopped {
			stops = append(stops, stop)
		}
	}
	return stops
}
