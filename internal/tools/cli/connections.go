package cli

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/kube/resolve"
	"github.com/drover-queue/drover/internal/redis/pool"
	"github.com/drover-queue/drover/internal/redis/store"
)

const (
	// secretLife is how soon a command that keeps running notices a changed Secret.
	secretLife = 30 * time.Second
	// parallelQueues bounds how many Queues are read at once.
	parallelQueues = 16
)

// connections opens a source's Queues. Those with the same Redis settings share
// one Conn and one reading of their Secrets. It is safe for concurrent use.
type connections struct {
	source
	mu      sync.Mutex
	servers map[string]*server
	pool    *pool.Pool
}

type server struct {
	sync.Mutex
	conn *store.Conn
	read time.Time
}

func newConnections(where source) *connections {
	return &connections{source: where, servers: map[string]*server{}, pool: pool.New()}
}

func (c *connections) open(ctx context.Context, q *v1alpha1.Queue) (*store.Queue, error) {
	settings, _ := json.Marshal(q.Spec.Redis) // Plain data cannot fail to encode.
	key := q.Namespace + string(settings)
	s := c.serverOf(key)
	s.Lock()
	defer s.Unlock()
	if time.Since(s.read) > secretLife {
		redis, dialer, err := c.redis(ctx, q)
		if err != nil {
			return nil, err
		}
		conn, err := c.pool.Connect(key, pool.Endpoint{Redis: redis, Scope: q.Namespace, Options: store.Options{Dialer: dialer}})
		if err != nil {
			return nil, err
		}
		s.conn, s.read = conn, time.Now()
	}
	return s.conn.Queue(resolve.Queue(q)), nil
}

func (c *connections) serverOf(key string) *server {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.servers[key] == nil {
		c.servers[key] = &server{}
	}
	return c.servers[key]
}

func (c *connections) close() { c.pool.Close() }
