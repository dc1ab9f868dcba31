package coordinator

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
)

// space is the work that a server's Queues under one prefix share: signing in with their claims, and the survey.
type space struct {
	// claimsChanged has that done without waiting for its turn.
	claimsChanged bool

	// The rest belongs to keepStoring.
	store *store.Keyspace
	id    string
	// signed are the claims last made, by Queue.
	signed        map[string]health.Claim
	started, next time.Time
}

func (s *server) spaceOf(q *queue) *space {
	scope := q.Worker.Queue.Keyspace
	if s.spaces[scope] == nil {
		s.spaces[scope] = &space{store: s.conn.Keyspace(scope), id: format.NewID(), started: time.Now()}
	}
	return s.spaces[scope]
}

// surveyKeyspaces surveys those whose turn it is, and withholds lists by what it finds. It returns an error only for an outage.
func (s *server) surveyKeyspaces(ctx context.Context) (outage error) {
	for space, due := range s.dueSpaces() {
		var found *health.Keyspace
		err := outage
		if err == nil {
			found, err = space.survey(ctx, due.claims)
		}
		if err != nil && store.Diagnose(err).Reason == store.Unreachable {
			outage = err // The rest would each wait for a timeout.
		}
		s.owner.mu.Lock()
		for _, q := range due.queues {
			q.takeSurvey(found)
		}
		s.owner.mu.Unlock()
	}
	return outage
}

// dueSpace is a space's Queues, and a copy of their claims that needs no lock.
type dueSpace struct {
	queues []*queue
	claims []health.Claim
}

func (s *server) dueSpaces() map[*space]dueSpace {
	s.owner.mu.Lock()
	defer s.owner.mu.Unlock()
	due := map[*space]dueSpace{}
	for _, space := range s.spaces {
		if space.claimsChanged || time.Now().After(space.next) {
			due[space], space.claimsChanged = dueSpace{}, false
		}
	}
	for _, q := range s.queues {
		space := s.spaceOf(q)
		if entry, isDue := due[space]; isDue {
			q.claimed = q.Generation
			due[space] = dueSpace{append(entry.queues, q), append(entry.claims, q.claim())}
		}
	}
	// One that has no Queue left signs out, and is done with.
	maps.DeleteFunc(s.spaces, func(_ config.Keyspace, space *space) bool {
		entry, isDue := due[space]
		return isDue && len(entry.queues) == 0
	})
	return due
}

func (q *queue) claim() health.Claim {
	claim, serving := q.Claim, q.Worker.Queue
	claim.Queue = config.Queue{Keyspace: serving.Keyspace, Name: serving.Name, Lists: serving.Lists}
	if next := q.Claim.Queue; next.Keyspace == serving.Keyspace {
		claim.Queue.Lists = serving.ListsWith(next)
	}
	return claim
}

// takeSurvey keeps what was withheld if there is no new survey.
func (q *queue) takeSurvey(found *health.Keyspace) {
	if found != nil {
		q.surveyed = found
	}
	var withheld []string
	if name := q.Worker.Queue.Name; q.surveyed != nil {
		for _, overlap := range q.surveyed.Overlaps[name] {
			if overlap.Withholds(name) {
				withheld = append(withheld, overlap.List)
			}
		}
	}
	q.withhold(withheld)
}

// survey is tried again in the next round if it fails, or if Redis has refused the claims.
func (p *space) survey(ctx context.Context, claims []health.Claim) (*health.Keyspace, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	p.next = time.Time{}
	if err := p.date(ctx, claims); err != nil {
		return nil, err
	}
	// It signs before it reads, so that of two operators that start together, one at least sees the other.
	refused := sampling.Sign(ctx, p.store, p.id, claims, time.Since(p.started) > sampling.OperatorSilence)
	roster, err := sampling.ReadRoster(ctx, p.store, p.id)
	if err != nil {
		return nil, err
	}
	maps.Copy(roster.Claims, p.signed)
	found, err := sampling.Survey(ctx, p.store, roster)
	if err != nil {
		return nil, err
	}
	if refused == nil {
		p.next = time.Now().Add(sampling.SignEvery - syncEvery/2)
	}
	return &found, nil
}

// date gives a list that an existing Queue has gained the time at which it did, so that
// an old Queue cannot take a list from a younger one. The times outlast an operator in Redis.
func (p *space) date(ctx context.Context, claims []health.Claim) error {
	known := p.signed
	if slices.ContainsFunc(claims, func(c health.Claim) bool { return p.signed[c.Queue.Name].Since == nil }) {
		roster, err := sampling.ReadRoster(ctx, p.store, p.id)
		if err != nil {
			return err
		}
		maps.Copy(roster.Claims, p.signed)
		known = roster.Claims
	}
	p.signed = make(map[string]health.Claim, len(claims))
	for i, claim := range claims {
		before, existed := known[claim.Queue.Name]
		claims[i].Since = map[string]int64{}
		for _, list := range claim.Queue.Lists {
			since, had := before.Since[list.Name]
			if existed && !had {
				since = time.Now().Unix()
			}
			claims[i].Since[list.Name] = max(since, claim.Since[list.Name])
		}
		p.signed[claim.Queue.Name] = claims[i]
	}
	return nil
}
