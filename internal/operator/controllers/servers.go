package controllers

import (
	"context"
	"log/slog"
	"net/url"
	"strings"
	"sync"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/fleet/autoscaler"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
)

// poolSize bounds the connections to one endpoint, however many Queues use it.
const poolSize = 8

// endpoint is a Redis and the credentials for it.
type endpoint struct {
	redis config.Redis
	// namespace is set only if the address can mean different things in different namespaces.
	namespace string
}

func newEndpoint(redis config.Redis, namespace string) endpoint {
	// A sentinel may name the master by a short host, whatever its own address is.
	if u, err := url.Parse(strings.TrimSpace(redis.URL)); redis.Sentinel == nil && err == nil && !isShortHost(u.Hostname()) {
		namespace = ""
	}
	return endpoint{redis: redis, namespace: namespace}
}

// key is equal for endpoints that can share a client.
func (e endpoint) key() string {
	var sentinelPassword string
	if e.redis.Sentinel != nil {
		sentinelPassword = e.redis.Sentinel.Password
	}
	// The secrets are left out of config.Redis's own JSON.
	return digest(e.namespace, e.redis, e.redis.URL, e.redis.Password, e.redis.CA, sentinelPassword)
}

// servers keeps one server for each endpoint that is in use.
type servers struct {
	tasks   *tasks
	allowed allowList
	log     *slog.Logger

	mu    sync.Mutex
	byKey map[string]*server
	users map[*server]int
}

func newServers(tasks *tasks, allowed allowList, log *slog.Logger) *servers {
	return &servers{tasks: tasks, allowed: allowed, log: log, byKey: map[string]*server{}, users: map[*server]int{}}
}

// acquire does no I/O. It fails only for settings that cannot work.
func (all *servers) acquire(e endpoint) (*server, error) {
	key := e.key()
	all.mu.Lock()
	defer all.mu.Unlock()
	s := all.byKey[key]
	if s == nil {
		conn, err := store.Dial(e.redis, store.Options{PoolSize: poolSize, Dialer: dialer{namespace: e.namespace, allowed: all.allowed}.dial})
		if err != nil {
			return nil, err
		}
		s = &server{
			key: key, conn: conn, log: all.log,
			loop:    autoscaler.NewLoop(sampling.NewSampler(conn), all.log),
			tasks:   newTasks(),
			members: map[string]*member{},
			keepers: map[keeper]context.CancelFunc{},
		}
		s.stop = all.tasks.start(s.run)
		all.byKey[key] = s
	}
	all.users[s]++
	return s, nil
}

// release closes the server once nobody uses it.
func (all *servers) release(s *server) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.users[s]--; all.users[s] == 0 {
		delete(all.users, s)
		delete(all.byKey, s.key)
		s.stop()
	}
}
