package exchange

import (
	"context"
	"errors"
	"slices"

	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/redis/store"
)

func decodeCancels(fields []string) map[string]store.Cancellation {
	if len(fields) == 0 {
		return nil
	}
	cancels := map[string]store.Cancellation{}
	for pair := range slices.Chunk(fields, 2) {
		cancels[pair[0]] = store.ParseCancellation(pair[1])
	}
	return cancels
}

// replaceCancelled deals with the outcomes that were refused since they would have let a cancelled job run again.
func (s *Session) replaceCancelled(answer *answer) {
	answer.Refused = slices.DeleteFunc(answer.Refused, func(refused Outcome) bool {
		c, asked := answer.Cancels[refused.Tag]
		if !asked || refused.Ending != "" {
			return false
		}
		taken := store.Taken{Tag: refused.Tag, List: store.ListOfTag(refused.Tag), Payload: s.inFlight[refused.Tag]}
		if change, readable := s.queue.EndCancelled(s.queue.Config.Name, taken, c, s.Process(), answer.now); readable {
			refused.Change = change
		}
		refused.Ending = outcome.EndedCancelled
		answer.Replaced = append(answer.Replaced, refused)
		return true
	})
}

// claimHooks is a call of its own, so that only a Queue with cancelled jobs makes it. Its failure is not the exchange's.
func (s *Session) claimHooks(ctx context.Context, news store.HookNews, reply *Reply) {
	news.Done, news.Writes = slices.Concat(s.unsentHooks.Done, news.Done), slices.Concat(s.unsentHooks.Writes, news.Writes)
	if news.Want+len(news.Done)+len(news.Back)+len(news.Held) == 0 {
		return
	}
	claimed, err := s.queue.ClaimHooks(ctx, news)
	reply.Hooks, reply.Warning, s.unsentHooks = claimed, errors.Join(reply.Warning, err), store.HookNews{}
	if err != nil {
		s.unsentHooks = news
	}
}
