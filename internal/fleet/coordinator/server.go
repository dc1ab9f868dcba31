package coordinator

import (
	"context"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/fleet/autoscaler"
	"github.com/drover-queue/drover/internal/fleet/upkeep"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
)

const (
	checkEvery       = 10 * time.Second
	checkFailedEvery = time.Second
)

// Health is what the checks of a Redis have found.
type Health struct {
	// Asked is set after the first check, and Answered after the first that succeeds.
	Asked, Answered bool
	// Refusal is set for a kind of server that Drover does not support.
	Refusal error
	store.Server
}

// server is the work that the Queues of one Conn share.
type server struct {
	owner *Coordinator
	conn  *store.Conn
	loop  *autoscaler.Loop
	stop  context.CancelFunc
	// changed has the settings published without waiting for the next round.
	changed chan struct{}

	queues map[string]*queue
	upkeep map[upkeepScope]context.CancelFunc
	spaces map[config.Keyspace]*space
	health Health
}

// upkeepScope is what Queues must have in common to share the upkeep of a keyspace.
type upkeepScope struct {
	keyspace       config.Keyspace
	stockPromotion bool
}

func (c *Coordinator) startServer(conn *store.Conn) *server {
	s := &server{
		owner: c, conn: conn, loop: autoscaler.NewLoop(sampling.NewSampler(conn), c.opts.Log),
		changed: make(chan struct{}, 1), queues: map[string]*queue{}, upkeep: map[upkeepScope]context.CancelFunc{},
		spaces: map[config.Keyspace]*space{},
	}
	s.stop = c.start(s.loop.Run, s.keepChecking, s.keepStoring)
	return s
}

// shareUpkeep runs the upkeep of each keyspace that a Queue uses, and of no other.
func (s *server) shareUpkeep() {
	used := map[upkeepScope]bool{}
	for _, q := range s.queues {
		used[upkeepScope{q.Worker.Queue.Keyspace, q.Worker.Queue.StockPromotion}] = true
	}
	for scope, stop := range s.upkeep {
		if !used[scope] {
			stop()
			delete(s.upkeep, scope)
		}
	}
	for scope := range used {
		if s.upkeep[scope] == nil {
			s.upkeep[scope] = s.owner.start(func(ctx context.Context) {
				upkeep.Run(ctx, s.conn.Keyspace(scope.keyspace), s.upkeepOptions(scope.stockPromotion))
			})
		}
	}
}

func (s *server) upkeepOptions(stockPromotion bool) upkeep.Options {
	return upkeep.Options{Log: s.owner.opts.Log, Metrics: s.owner.opts.Metrics, StockPromotion: stockPromotion, Preferred: true}
}

// check goes through any one Queue, since an ACL may allow no keys but a Queue's.
func (s *server) check(ctx context.Context) (store.Server, error) {
	check := s.conn.Check
	s.owner.mu.Lock()
	for _, q := range s.queues {
		check = q.store.Check
	}
	s.owner.mu.Unlock()
	return check(ctx)
}

func (s *server) keepChecking(ctx context.Context) {
	var health Health
	for {
		found, err := s.check(ctx)
		health.Asked = true
		pause := checkFailedEvery
		// Any other failure also shows in the samples, which come more often.
		if err == nil {
			health, pause = Health{Asked: true, Answered: true, Server: found}, checkEvery
		} else if store.Diagnose(err).Reason == store.Unsupported {
			health.Refusal = err
		}
		s.owner.mu.Lock()
		s.health = health
		s.owner.mu.Unlock()
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}
