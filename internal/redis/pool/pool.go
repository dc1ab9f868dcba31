// Package pool shares one Conn among all who reach a Redis with the same credentials.
package pool

import (
	"fmt"
	"sync"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/store"
)

// Endpoint is a Redis and the way to it.
type Endpoint struct {
	Redis config.Redis
	// Scope tells apart those for whom the same address can mean different servers.
	Scope string
	// Options are taken from the first user.
	Options store.Options
}

func (e Endpoint) key() string {
	var sentinelPassword string
	if e.Redis.Sentinel != nil {
		sentinelPassword = e.Redis.Sentinel.Password
	}
	// The secrets are left out of config.Redis's own JSON, and need not be UTF-8.
	return fmt.Sprintf("%q", []string{e.Scope, store.ToJSON(e.Redis), e.Redis.URL, e.Redis.Password, e.Redis.CA, e.Redis.Cert, e.Redis.Key, sentinelPassword})
}

// Pool keeps a Conn open for as long as it has a user. It is safe for concurrent use.
type Pool struct {
	mu     sync.Mutex
	byKey  map[string]*sharedConn
	byUser map[string]*sharedConn
}

type sharedConn struct {
	*store.Conn
	key   string
	users int
}

// New returns an empty Pool.
func New() *Pool { return &Pool{byKey: map[string]*sharedConn{}, byUser: map[string]*sharedConn{}} }

// Connect returns the Conn for an endpoint, and releases any other that the user had.
// It does no I/O, and fails only for settings that cannot work.
func (p *Pool) Connect(user string, to Endpoint) (*store.Conn, error) {
	key := to.key()
	p.mu.Lock()
	defer p.mu.Unlock()
	shared := p.byKey[key]
	if shared == nil {
		conn, err := store.Dial(to.Redis, to.Options)
		if err != nil {
			return nil, err
		}
		shared = &sharedConn{Conn: conn, key: key}
		p.byKey[key] = shared
	}
	shared.users++
	p.release(user)
	p.byUser[user] = shared
	return shared.Conn, nil
}

// Release gives up the user's Conn, if it has one.
func (p *Pool) Release(user string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.release(user)
}

// Close releases every user's Conn.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for user := range p.byUser {
		p.release(user)
	}
}

func (p *Pool) release(user string) {
	shared := p.byUser[user]
	if shared == nil {
		return
	}
	delete(p.byUser, user)
	shared.users--
	if shared.users == 0 {
		delete(p.byKey, shared.key)
		_ = shared.Close() // Nothing is buffered.
	}
}
