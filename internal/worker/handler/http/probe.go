package http

import (
	"cmp"
	"context"
	"errors"
	"net"
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// goneTimeout bounds checkGone, which a job has to see through even if it is told to stop.
const goneTimeout = handler.StopGrace - 2*time.Second

// longestHold is how long a probe gives a forwarder, such as a tunnel or a TCP proxy, to find that nothing is behind it.
const longestHold = 300 * time.Millisecond

// goneHolds are how long each probe of checkGone lasts. A dying process may close
// its listener after its connections, and its successor may be quick to listen.
var goneHolds = []time.Duration{20 * time.Millisecond, 80 * time.Millisecond, longestHold, 0}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// Boot implements handler.Preparer.
func (r *Runner) Boot(ctx context.Context) error { return r.Recover(ctx, 0) }

// Recover implements handler.Preparer.
func (r *Runner) Recover(ctx context.Context, _ int) error {
	if err := r.probe(ctx, longestHold); err != nil {
		return away(err)
	}
	return nil
}

// probe connects as a job would, through any proxy and with any handshake, and sends no request.
// It fails if the connection does not stay open for the time given.
func (r *Runner) probe(ctx context.Context, hold time.Duration) error {
	address := net.JoinHostPort(r.url.Hostname(), cmp.Or(r.url.Port(), defaultPorts[r.url.Scheme]))
	conn, err := r.fresh.NewClientConn(ctx, r.url.Scheme, address)
	if err != nil {
		return err
	}
	defer conn.Close()
	select {
	case <-time.After(hold):
	case <-ctx.Done():
		return ctx.Err()
	}
	if conn.Err() != nil {
		return errors.New("it closes each connection before any request")
	}
	return nil
}

// absence is a probe that failed.
type absence struct {
	at  time.Time
	err error
}

// checkGone notes whether the endpoint keeps no connection, now or a moment later.
func (r *Runner) checkGone() {
	_, _, _ = r.goneChecks.Do("", func() (any, error) { // The result is in lastGone.
		ctx, cancel := context.WithTimeout(context.Background(), goneTimeout)
		defer cancel()
		for _, hold := range goneHolds {
			if err := r.probe(ctx, hold); err != nil {
				r.lastGone.Store(&absence{time.Now(), err})
				break
			}
		}
		return nil, nil
	})
}

// goneSince returns why the endpoint has been gone at some time since then, or nil if no check finds so.
func (r *Runner) goneSince(then time.Time) error {
	seen := func() error {
		if gone := r.lastGone.Load(); gone != nil && gone.at.After(then) {
			return gone.err
		}
		return nil
	}
	if seen() == nil {
		r.checkGone()
	}
	return seen()
}

func away(err error) *handler.Unavailable {
	return &handler.Unavailable{Cause: capacity.HandlerAway, Detail: "the endpoint cannot be reached: " + err.Error(), AllSlots: true}
}
