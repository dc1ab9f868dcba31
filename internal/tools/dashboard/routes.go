package dashboard

import (
	"context"
	"net/http"
	"strings"

	"github.com/drover-queue/drover/internal/tools/signin"
)

// ofQueue starts the path of each of a Queue's own pages.
const ofQueue = "/queues/{namespace}/{name}"

// route is one kind of request. A route of a Queue is refused unless the person has what it needs in the
// Queue's namespace. Any other route finds its Queues with listQueues, which leaves out those where they do not.
type route struct {
	pattern string
	needs   Permission
	handle  func(*request) error
}

var routes = []route{
	{"GET /sign-in", noSession, (*request).beginSignIn},
	{"GET " + signin.CallbackPath, noSession, (*request).finishSignIn},
	{"POST /sign-out", noSession, (*request).signOut},
	{"GET /healthz", noSession, (*request).probe},

	{"GET /{$}", SeeCounts, (*request).queues},
	{"GET /", SeeCounts, func(*request) error { return errNoPage }},

	{"GET " + ofQueue, SeeCounts, (*request).overview},
	{"GET " + ofQueue + "/heading", SeeCounts, func(r *request) error { return r.render(http.StatusOK, "heading", nil) }},
	{"POST " + ofQueue + "/pause", Act, func(r *request) error { return r.setPaused(true) }},
	{"POST " + ofQueue + "/resume", Act, func(r *request) error { return r.setPaused(false) }},
	{"POST " + ofQueue + "/close-breaker", Act, (*request).closeBreaker},

	{"GET " + ofQueue + "/failures", ReadJobs, (*request).failures},
	{"GET " + ofQueue + "/jobs", ReadJobs, (*request).jobs},
	{"GET " + ofQueue + "/jobs/{action}", ReadJobs | Act, (*request).bulk},
	{"POST " + ofQueue + "/jobs/{action}", ReadJobs | Act, (*request).bulk},
	{"GET " + ofQueue + "/job", ReadJobs, (*request).job},
	{"GET " + ofQueue + "/job/payload", ReadJobs, (*request).payload},
	{"POST " + ofQueue + "/job/{action}", ReadJobs | Act, (*request).apply},

	{"GET " + ofQueue + "/batches", SeeCounts, (*request).batches},
	{"GET " + ofQueue + "/batch", SeeCounts, (*request).batch},
	{"POST " + ofQueue + "/batch/{action}", ReadJobs | Act, (*request).applyToBatch},
}

func (d *Dashboard) handler(route route) http.Handler {
	if route.needs == 0 {
		panic("the route " + route.pattern + " names no permission")
	}
	return http.HandlerFunc(func(w http.ResponseWriter, incoming *http.Request) {
		r := &request{Dashboard: d, w: w, http: incoming, query: incoming.URL.Query(), needs: route.needs}
		if err := r.answer(route); err != nil {
			r.fail(err)
		}
	})
}

func (r *request) answer(route route) error {
	var signedIn bool
	r.Person, signedIn = r.person(r.http)
	switch {
	case route.needs == noSession && r.gate == nil:
		return errNoPage
	case route.needs != noSession && !signedIn:
		return r.askToSignIn()
	case !strings.Contains(route.pattern, ofQueue):
		return route.handle(r)
	}
	ctx, stop := context.WithCancel(r.http.Context())
	defer stop()
	r.http = r.http.WithContext(ctx)
	if err := r.findQueue(); err != nil {
		return err
	}
	go r.stopIfRevoked(r.http, route.needs, stop)
	if r.http.Method == http.MethodPost {
		r.acting.RLock()
		defer r.acting.RUnlock()
	}
	return route.handle(r)
}
