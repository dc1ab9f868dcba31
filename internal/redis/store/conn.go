// Package store connects to Redis, names the keys, and moves the jobs that no worker
// is running. Every move is one script, so a job is always in exactly one place.
package store

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/drover-queue/drover/internal/core/config"
)

// callTimeout bounds a dial, and how long a call may go on with no byte moving.
// A worker can lose two calls to it and keep its lease.
const callTimeout = 5 * time.Second

// Errors reach the caller, who knows what they mean; go-redis would also print them.
func init() { logging.Disable() }

// Dialer opens a plain TCP connection.
type Dialer = func(ctx context.Context, network, address string) (net.Conn, error)

// Options tune a Conn. The zero value suits a worker.
type Options struct {
	// PoolSize is the most connections that the Conn opens.
	PoolSize int
	// Dialer reaches Redis and its Sentinels. TLS goes on top of it. With one, no unix socket is dialled.
	Dialer Dialer
	// TLS turns TLS on, and replaces the settings' own for it.
	TLS *tls.Config

	// silence replaces callTimeout in tests.
	silence time.Duration
}

// Conn is a pool of connections to one Redis. It is safe for concurrent use.
type Conn struct {
	// Client is for the packages beside this one.
	Client *redis.Client
	// blocking are the options for commands that are silent while they wait.
	blocking redis.UniversalOptions
}

// Dial checks the settings and returns a Conn, which connects on first use.
func Dial(cfg config.Redis, opts Options) (conn *Conn, err error) {
	options := baseOptions(cmp.Or(opts.PoolSize, 8))
	dial := opts.Dialer
	if dial == nil {
		dial = dialDirectly
	}
	logins := []login{{cfg.Username, trimLine(cfg.Password)}}
	if sentinel := cfg.Sentinel; sentinel != nil {
		options.MasterName, options.Addrs = sentinel.MasterName, sentinel.Addresses
		options.DB, options.SentinelPassword = sentinel.Database, trimLine(sentinel.Password)
	} else {
		var at address
		if at, cfg, err = locate(cfg); err != nil {
			return nil, err
		}
		if at.network == "unix" && opts.Dialer != nil {
			return nil, invalidURL("the Redis URL names a unix socket, which cannot be reached from outside the pod; give a host and port")
		}
		direct := dial
		dial = func(ctx context.Context, _, target string) (net.Conn, error) { return direct(ctx, at.network, target) }
		options.Addrs, options.DB, logins = []string{at.target}, at.database, loginsOf(at, cfg)
	}

	blocking := options
	blocking.Dialer = dial
	// With -1, go-redis sets no deadline but the context's.
	options.Dialer, options.ReadTimeout, options.WriteTimeout = withSilenceLimit(dial, cmp.Or(opts.silence, callTimeout)), -1, -1
	settings := opts.TLS
	if settings == nil && cfg.Secure() {
		if settings, err = tlsConfig(cfg); err != nil {
			return nil, err
		}
	}
	if settings != nil {
		options.Dialer, blocking.Dialer = withTLS(options.Dialer, settings), withTLS(blocking.Dialer, settings)
	}
	options.Username, options.Password = logins[0].username, logins[0].password
	if len(logins) > 1 {
		options.CredentialsProviderContext = (&loginFinder{options: options, logins: logins}).find
	}
	blocking.Username, blocking.Password = options.Username, options.Password
	blocking.CredentialsProviderContext = options.CredentialsProviderContext
	return &Conn{Client: newClient(options), blocking: blocking}, nil
}

func baseOptions(poolSize int) redis.UniversalOptions {
	return redis.UniversalOptions{
		PoolSize:         poolSize,
		PipelinePoolSize: -1,
		Protocol:         2,
		// A resend that we do not know of could run a script twice.
		MaxRetries:            -1,
		DialerRetries:         1,
		DialTimeout:           callTimeout,
		ReadTimeout:           callTimeout,
		PoolTimeout:           callTimeout + time.Second,
		ContextTimeoutEnabled: true,
		DisableIdentity:       true,

		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
}

func dialDirectly(ctx context.Context, network, address string) (net.Conn, error) {
	return (&net.Dialer{Timeout: callTimeout}).DialContext(ctx, network, address)
}

func newClient(options redis.UniversalOptions) *redis.Client {
	if options.MasterName != "" {
		return redis.NewFailoverClient(options.Failover())
	}
	return redis.NewClient(options.Simple())
}

// Address names the server, or a Sentinel's master, and the database for a person. It holds no credentials.
func (c *Conn) Address() string {
	return cmp.Or(c.blocking.MasterName, strings.Join(c.blocking.Addrs, ",")) + "/" + strconv.Itoa(c.blocking.DB)
}

// BlockingClient returns connections of their own, for commands that block. The caller closes it.
func (c *Conn) BlockingClient(connections int) *redis.Client {
	options := c.blocking
	options.PoolSize, options.MaxIdleConns = connections, 4
	options.ReadBufferSize, options.WriteBufferSize = 4<<10, 1<<10
	return newClient(options)
}

// Close closes the Conn's connections.
func (c *Conn) Close() error { return c.Client.Close() }
