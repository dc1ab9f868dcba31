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
	// failureLife is how soon it asks again for one that it could not read.
	failureLife = 5 * time.Second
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
	err  error
	// next is when the Secrets are to be read again.
	next time.Time
}

func newConnections(where source) *connections {
	return &connections{source: where, servers: map[string]*server{}, pool: pool.New()}
}

func serverKey(q *v1alpha1.Queue) string {
	settings, _ := json.Marshal(q.Spec.Redis) // Plain data cannot fail to encode.
	return q.Namespace + string(settings)
}

func (c *connections) open(ctx context.Context, q *v1alpha1.Queue) (*store.Queue, error) {
	s := c.serverOf(serverKey(q))
	s.Lock()
	defer s.Unlock()
	if time.Now().After(s.next) {
		s.conn, s.err = c.connect(ctx, q)
		if s.err == nil {
			s.next = time.Now().Add(secretLife)
		} else if ctx.Err() == nil {
			s.next = time.Now().Add(failureLife)
		}
	}
	if s.err != nil {
		return nil, s.err
	}
	return s.conn.Queue(resolve.Queue(q)), nil
}

func (c *connections) connect(ctx context.Context, q *v1alpha1.Queue) (*store.Conn, error) {
	redis, dialer, err := c.redis(ctx, q)
	if err != nil {
		return nil, err
	}
	return c.pool.Connect(serverKey(q), pool.Endpoint{Redis: redis, Scope: q.Namespace, Options: store.Options{Dialer: dialer}})
}

// keepOnly closes the connections that none of these Queues uses.
func (c *connections) keepOnly(queues []*v1alpha1.Queue) {
	used := map[string]bool{}
	for _, q := range queues {
		used[serverKey(q)] = true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for key := range c.servers {
		if !used[key] {
			delete(c.servers, key)
			c.pool.Release(key)
		}
	}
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
