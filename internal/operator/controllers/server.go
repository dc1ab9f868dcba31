package controllers

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/fleet/autoscaler"
	"github.com/drover-queue/drover/internal/fleet/upkeep"
	"github.com/drover-queue/drover/internal/redis/store"
)

const (
	checkEvery       = 10 * time.Second
	checkFailedEvery = time.Second
)

// server is the operator's work on one Redis: scaling its Queues, their upkeep, and checking its settings.
type server struct {
	key   string
	conn  *store.Conn
	loop  *autoscaler.Loop
	log   *slog.Logger
	tasks *tasks
	stop  context.CancelFunc

	mu      sync.Mutex
	members map[string]*member
	keepers map[keeper]context.CancelFunc
	checks  serverHealth
}

// member is a Queue on a server.
type member struct {
	keeper       keeper
	stopSweeping context.CancelFunc
	// wake asks for the Queue's status to be brought up to date.
	wake func()
}

// keeper is one run of upkeep, shared by the Queues that need the same.
type keeper struct {
	space          config.Keyspace
	stockPromotion bool
}

// serverHealth is what holds for all the Queues of a server.
type serverHealth struct {
	// asked is set after the first check, and answered after the first that succeeds.
	asked, answered bool
	// refusal is set for a kind of server that Drover does not support.
	refusal problem
	store.Server
}

func (s *server) run(ctx context.Context) {
	s.tasks.start(s.keepChecking)
	s.loop.Run(ctx)
	s.tasks.stopAll()
	_ = s.conn.Close() // Nothing is left to use it.
}

// add starts or updates the work for a Queue.
func (s *server) add(target autoscaler.Target, wake func()) {
	queue := target.Queue
	options := upkeep.Options{Log: s.log.With("queue", queue.Name), StockPromotion: queue.StockPromotion, Preferred: true}
	m := &member{keeper: keeper{queue.Keyspace, queue.StockPromotion}, wake: wake}

	s.mu.Lock()
	defer s.mu.Unlock()
	m.stopSweeping = s.tasks.start(func(ctx context.Context) { upkeep.RunQueue(ctx, s.conn.Queue(queue), config.Handler{}, options) })
	if s.keepers[m.keeper] == nil {
		shared := options
		shared.Log = s.log
		shared.Metrics = upkeepMetrics
		s.keepers[m.keeper] = s.tasks.start(func(ctx context.Context) { upkeep.Run(ctx, s.conn.Keyspace(queue.Keyspace), shared) })
	}
	old := s.members[queue.Name]
	s.members[queue.Name] = m
	s.retire(old)
	s.loop.Set(target)
}

func (s *server) remove(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.members[name]
	delete(s.members, name)
	s.retire(old)
	s.loop.Remove(name)
}

// retire stops the work that only a former member needed.
func (s *server) retire(old *member) {
	if old == nil {
		return
	}
	old.stopSweeping()
	for _, m := range s.members {
		if m.keeper == old.keeper {
			return
		}
	}
	s.keepers[old.keeper]()
	delete(s.keepers, old.keeper)
}

func (s *server) health() serverHealth {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.checks
}

func (s *server) keepChecking(ctx context.Context) {
	for {
		found, err := s.conn.Check(ctx)
		health, pause := s.health(), checkFailedEvery
		health.asked = true
		// Any other failure also shows in the samples, which come more often.
		if err == nil {
			health, pause = serverHealth{asked: true, answered: true, Server: found}, checkEvery
		} else if store.Diagnose(err).Reason == store.Unsupported {
			health.refusal = *redisProblem(err)
		}
		s.setHealth(health)
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (s *server) setHealth(health serverHealth) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if health == s.checks {
		return
	}
	s.checks = health
	for _, m := range s.members {
		m.wake()
	}
}
