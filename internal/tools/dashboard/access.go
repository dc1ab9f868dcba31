package dashboard

import (
	"context"
	"net/http"
	"os/user"
	"time"

	"github.com/drover-queue/drover/internal/tools/signin"
)

// Permission is a set of things that a person may do with the Queues of one namespace.
type Permission uint8

const (
	// SeeCounts covers states, counts, charts, workers and the names of classes. Nothing is allowed without it.
	SeeCounts Permission = 1 << iota
	// ReadJobs covers all that may hold a job's arguments or tell of them: payloads, errors, keys and searches.
	ReadJobs
	// Act covers every change.
	Act
	// noSession marks the routes by which people sign in and out. They read no Queue, and exist only where people sign in.
	noSession

	everything = SeeCounts | ReadJobs | Act
)

func (p Permission) has(needed Permission) bool {
	needed |= SeeCounts
	return p&needed == needed
}

// Access decides who may do what.
type Access interface {
	// Allowed says what the person may do in each of these namespaces.
	Allowed(ctx context.Context, person signin.Person, namespaces []string) (map[string]Permission, error)
	// Record notes what a person has done to the Queue with this Name.
	Record(ctx context.Context, person signin.Person, queue, reason, deed string)
}

// localAccess is that of a dashboard on loopback, whose user may do all that its Source can.
type localAccess struct{}

func (localAccess) Allowed(_ context.Context, _ signin.Person, namespaces []string) (map[string]Permission, error) {
	allowed := map[string]Permission{}
	for _, namespace := range namespaces {
		allowed[namespace] = everything
	}
	return allowed, nil
}

func (localAccess) Record(context.Context, signin.Person, string, string, string) {}

// person says who has made a request, if anybody who has a session.
func (d *Dashboard) person(r *http.Request) (signin.Person, bool) {
	if d.gate != nil {
		return d.gate.Person(r)
	}
	if account, err := user.Current(); err == nil {
		return signin.Person{Name: account.Username}, true
	}
	return signin.Person{Name: "the dashboard"}, true
}

// recheckEvery is how often a long answer asks again whether it may go on.
const recheckEvery = 10 * time.Second

// stopIfRevoked ends a long search or action on a Queue once its session or its role has gone. It returns with the request.
func (d *Dashboard) stopIfRevoked(r *http.Request, needs Permission, stop context.CancelFunc) {
	defer stop()
	namespace := r.PathValue("namespace")
	for {
		select {
		case <-r.Context().Done():
			return
		case <-time.After(recheckEvery):
		}
		person, signedIn := d.person(r)
		if !signedIn {
			return
		}
		if allowed, err := d.access.Allowed(r.Context(), person, []string{namespace}); err != nil || !allowed[namespace].has(needs) {
			return
		}
	}
}

// unconfirmed ends the deed of an action that may not have taken effect.
const unconfirmed = " (not confirmed)"

// record notes an action on a Queue, even if the browser has left. The reason is one word, such as "Paused", and
// the deed follows the person's name, as in "paused the Queue". Anyone who can list events reads it, so it may
// name counts, states, classes and ids, but no argument, error or text that was searched for.
func (r *request) record(queue, reason, deed string) {
	r.access.Record(context.WithoutCancel(r.http.Context()), r.Person, queue, reason, deed)
}

// MayRead reports whether the person may read the text of the Queue's jobs.
func (q *queueView) MayRead() bool { return q.allowed.has(ReadJobs) }

// MayAct reports whether the person may change the Queue and its jobs.
func (q *queueView) MayAct() bool { return q.allowed.has(Act) }
