// Package client enqueues Sidekiq, Resque and Laravel jobs from Go. Drover's workers run
// them, and so do the stock ones.
package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/store"
)

// Format is a wire format.
type Format string

// The formats, as a Queue's spec.format names them.
const (
	Sidekiq Format = "Sidekiq"
	Resque  Format = "Resque"
	Laravel Format = "Laravel"
)

// Options say where jobs go.
type Options struct {
	// URL is like redis://:password@host:6379/0, or rediss:// for TLS, or any other address that a stock client takes.
	URL string
	// TLS, if set, turns TLS on with these settings, such as a CA or a client certificate.
	TLS *tls.Config
	// Format defaults to Sidekiq.
	Format Format
	// Prefix is the key namespace. It defaults to none for Sidekiq, and to "resque" for Resque.
	// For Laravel it is the whole of the app's REDIS_PREFIX.
	Prefix string
}

// ErrDuplicate is returned for a unique job whose key is still taken.
var ErrDuplicate = errors.New("client: a job with this unique key was already enqueued")

// Client enqueues jobs. It is safe for concurrent use.
type Client struct {
	conn  *store.Conn
	space *store.Keyspace
}

// New returns a Client, which connects on first use.
func New(opts Options) (*Client, error) {
	if !config.Format(opts.Format).IsKnown() {
		return nil, fmt.Errorf("client: the format must be Sidekiq, Resque or Laravel, not %q", opts.Format)
	}
	return open(config.Redis{URL: opts.URL}, opts.TLS, config.Keyspace{Format: config.Format(opts.Format), Prefix: opts.Prefix})
}

// FromWorker returns a Client for the Redis of the Queue that this process
// serves, so that jobs can enqueue jobs.
func FromWorker() (*Client, error) {
	cfg, err := config.FromEnv()
	if err != nil {
		return nil, err
	}
	return open(cfg.Redis, nil, cfg.Queue.Keyspace)
}

func open(redis config.Redis, secure *tls.Config, space config.Keyspace) (*Client, error) {
	conn, err := store.Dial(redis, store.Options{PoolSize: 10 * runtime.GOMAXPROCS(0), TLS: secure})
	if err != nil {
		return nil, fmt.Errorf("client: %w", err)
	}
	return &Client{conn: conn, space: conn.Keyspace(space)}, nil
}

// Close closes the Client's connections.
func (c *Client) Close() error { return c.conn.Close() }

// Enqueue pushes a job and returns its id. After a network error, the job may or may not be stored.
func (c *Client) Enqueue(ctx context.Context, job Job) (string, error) {
	if !job.isUnique() {
		ids, err := c.EnqueueBulk(ctx, []Job{job})
		if err != nil {
			return "", err
		}
		return ids[0], nil
	}

	if job.Unique.Key == "" || job.Unique.Period <= 0 {
		return "", errors.New("client: a unique job needs both a key and a period")
	}
	specs, err := toSpecs([]Job{job})
	if err != nil {
		return "", err
	}
	id, err := c.space.EnqueueUnique(ctx, job.Unique.Key, job.Unique.Period, specs[0])
	if err == nil && id == "" {
		return "", ErrDuplicate
	}
	return id, err
}

// EnqueueBulk pushes jobs in order, about a thousand to a round trip, and
// returns their ids. If any job is invalid or unique, it pushes none. After
// any other error, the ids are those of the first jobs, which are stored.
func (c *Client) EnqueueBulk(ctx context.Context, jobs []Job) ([]string, error) {
	if slices.ContainsFunc(jobs, Job.isUnique) {
		return nil, errors.New("client: unique jobs go through Enqueue, one at a time")
	}
	specs, err := toSpecs(jobs)
	if err != nil {
		return nil, err
	}
	return c.space.Enqueue(ctx, specs...)
}
