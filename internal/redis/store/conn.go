// Package store connects to Redis, names the keys, and moves the jobs that no worker
// is running. Every move is one script, so a job is always in exactly one place.
package store

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/url"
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
	// Dialer reaches Redis and its Sentinels. TLS goes on top of it.
	Dialer Dialer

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
func Dial(cfg config.Redis, opts Options) (*Conn, error) {
	options := redis.UniversalOptions{
		PoolSize:         cmp.Or(opts.PoolSize, 8),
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
	secure := cfg.TLS || cfg.CA != ""
	if sentinel := cfg.Sentinel; sentinel != nil {
		options.MasterName, options.Addrs = sentinel.MasterName, sentinel.Addresses
		options.DB, options.SentinelPassword = sentinel.Database, trimLine(sentinel.Password)
		options.Username, options.Password = cfg.Username, trimLine(cfg.Password)
	} else {
		address, err := StockURL(cfg)
		if err != nil {
			return nil, err
		}
		parsed, _ := redis.ParseURL(address) // StockURL has checked it.
		options.Addrs, options.DB, secure = []string{parsed.Addr}, parsed.DB, parsed.TLSConfig != nil
		options.Username, options.Password = parsed.Username, parsed.Password
	}

	dial := opts.Dialer
	if dial == nil {
		dial = (&net.Dialer{Timeout: callTimeout}).DialContext
	}
	blocking := options
	blocking.Dialer = dial
	// With -1, go-redis sets no deadline but the context's.
	options.Dialer, options.ReadTimeout, options.WriteTimeout = withSilenceLimit(dial, cmp.Or(opts.silence, callTimeout)), -1, -1
	if secure {
		roots, err := parseCA(cfg.CA)
		if err != nil {
			return nil, err
		}
		options.Dialer, blocking.Dialer = withTLS(options.Dialer, roots), withTLS(blocking.Dialer, roots)
	}
	return &Conn{Client: newClient(options), blocking: blocking}, nil
}

func newClient(options redis.UniversalOptions) *redis.Client {
	if options.MasterName != "" {
		return redis.NewFailoverClient(options.Failover())
	}
	return redis.NewClient(options.Simple())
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

// StockURL returns the URL with which a stock client reaches the same Redis,
// credentials included. There is none for Sentinel. No error quotes the URL.
func StockURL(cfg config.Redis) (string, error) {
	u, err := url.Parse(strings.TrimSpace(cfg.URL))
	if err != nil {
		return "", &Problem{InvalidURL, "the Redis URL cannot be parsed; special characters in a password must be percent-encoded"}
	}
	if u.Scheme != "redis" && u.Scheme != "rediss" || u.Hostname() == "" {
		return "", &Problem{InvalidURL, "the Redis URL must look like redis://host:6379/0 or rediss://host:6379/0"}
	}
	database := cmp.Or(strings.Trim(u.Path, "/"), u.Query().Get("db"), "0")
	if _, err := strconv.ParseUint(database, 10, 16); err != nil {
		return "", &Problem{InvalidURL, "the path of the Redis URL must be a database number"}
	}
	clean := url.URL{Scheme: u.Scheme, Host: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "6379")), Path: "/" + database}
	if cfg.TLS || cfg.CA != "" {
		clean.Scheme = "rediss"
	}
	password, _ := u.User.Password()
	password = cmp.Or(trimLine(cfg.Password), password)
	if password != "" {
		clean.User = url.UserPassword(cmp.Or(cfg.Username, u.User.Username()), password)
	}
	// The Ruby and PHP clients read a plus sign in a password as a space.
	address := strings.ReplaceAll(clean.String(), "+", "%2B")
	if _, err := redis.ParseURL(address); err != nil {
		return "", &Problem{InvalidURL, "the host in the Redis URL is not a host name or address"}
	}
	return address, nil
}

// trimLine drops the line ending of a Secret that was made with echo or an editor.
func trimLine(secret string) string { return strings.TrimRight(secret, "\r\n") }

// parseCA returns nil, which stands for the system's authorities, if there is no CA.
func parseCA(ca string) (roots *x509.CertPool, err error) {
	if ca != "" {
		roots = x509.NewCertPool()
		if !roots.AppendCertsFromPEM([]byte(ca)) {
			err = &Problem{TLSFailed, "the CA for Redis holds no PEM certificate"}
		}
	}
	return roots, err
}

func withTLS(dial Dialer, roots *x509.CertPool) Dialer {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		plain, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		host, _, _ := net.SplitHostPort(address)
		conn := tls.Client(plain, &tls.Config{ServerName: host, RootCAs: roots, MinVersion: tls.VersionTLS12})
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		if err := conn.HandshakeContext(ctx); err != nil {
			_ = plain.Close()
			return nil, err
		}
		return conn, nil
	}
}
