package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/kube/resolve"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
)

const serveRemedy = "Add each to a Queue's `queues`, or keep a stock worker for it. If another file has that Queue, add it with -f."

func (q *queue) claims() health.Claims {
	claims := make([]health.Claim, len(q.neighbours))
	for i, other := range q.neighbours {
		claims[i] = resolve.Claim(other.object)
	}
	return health.NewClaims(claims)
}

// checkWaitingJobs looks for jobs that no Queue would take.
func (q *queue) checkWaitingJobs(ctx context.Context, space *store.Keyspace) error {
	unclaimed, err := sampling.Unclaimed(ctx, space, q.claims())
	if err != nil || len(unclaimed) == 0 {
		return err
	}
	unserved, err := sampling.Unserved(ctx, space, q.claims())
	if len(unserved) > 0 {
		q.report(Breaks, "Jobs wait in lists that no Queue or running worker serves: "+describe(unserved)+".", serveRemedy)
	}
	stock := slices.DeleteFunc(unclaimed, func(list health.List) bool {
		return slices.ContainsFunc(unserved, func(other health.List) bool { return other.Name == list.Name })
	})
	if len(stock) > 0 {
		q.report(Differs, "Jobs wait in lists that no Queue serves, and will stay there once today's workers stop: "+describe(stock)+".", serveRemedy)
	}
	return err
}

func describe(lists []health.List) string {
	const most = 20
	var words []string
	for _, list := range lists[:min(most, len(lists))] {
		words = append(words, fmt.Sprintf("%q (%s)", text.Clip(list.Name, 100), text.Count(list.Jobs, "job")))
	}
	if len(lists) > most {
		words = append(words, fmt.Sprintf("and %d more", len(lists)-most))
	}
	return strings.Join(words, ", ")
}

// checkLists looks for lists that would be served twice, or be given jobs and not served.
func (q *queue) checkLists() {
	for _, overlap := range q.claims().Overlaps()[q.worker.Queue.Name] {
		q.report(Differs, fmt.Sprintf("The Queues %s and %s both serve the list %s, so neither's pause, limits or retry policy holds for all of its jobs.",
			overlap.First.Queue, overlap.Later.Queue, overlap.List), "Give the list to one Queue or, if sharing is meant, set `shared: true` on it in both.")
	}
	if followUp := q.policy.OnExhausted; followUp != nil && followUp.List != "" && !q.served(followUp.List) {
		q.report(Differs, fmt.Sprintf("onExhausted enqueues to the list %s, which no Queue serves.", followUp.List), serveRemedy)
	}
	if unserved := slices.DeleteFunc(slices.Clone(q.app.Lists), q.served); len(unserved) > 0 {
		q.report(Differs, "The app names lists that no Queue serves: "+strings.Join(unserved, ", ")+".", serveRemedy)
	}
}
