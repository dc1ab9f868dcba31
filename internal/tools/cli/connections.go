package cli

import (
	"context"
	"encoding/json"
	"reflect"
	"sync"
	"time"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/kube/resolve"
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
}

type server struct {
	sync.Mutex
	redis config.Redis
	conn  *store.Conn
	read  time.Time
}

func newConnections(where source) *connections {
	return &connections{source: where, servers: map[string]*server{}}
}

func (c *connections) open(ctx context.Context, q *v1alpha1.Queue) (*store.Queue, error) {
	s := c.serverOf(q)
	s.Lock()
	defer s.Unlock()
	if time.Since(s.read) > secretLife {
		redis, dialer, err := c.redis(ctx, q)
		if err != nil {
			return nil, err
		}
		if s.conn == nil || !reflect.DeepEqual(redis, s.redis) {
			conn, err := store.Dial(redis, store.Options{Dialer: dialer})
			if err != nil {
				return nil, err
			}
			s.close()
			s.redis, s.conn = redis, conn
		}
		s.read = time.Now()
	}
	return s.conn.Queue(resolve.Queue(q)), nil
}

func (c *connections) serverOf(q *v1alpha1.Queue) *server {
	settings, _ := json.Marshal(q.Spec.Redis) // Plain data cannot fail to encode.
	key := q.Namespace + string(settings)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.servers[key] == nil {
		c.servers[key] = &server{}
	}
	return c.servers[key]
}

// close must not overlap a call to open.
func (c *connections) close() {
	for _, s := range c.servers {
		s.close()
	}
}

func (s *server) close() {
	if s.conn != nil {
		_ = s.conn.Close() // Nothing is buffered.
	}
}
