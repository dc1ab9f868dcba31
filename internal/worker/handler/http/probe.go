package http

import (
	"cmp"
	"context"
	"net"
	"time"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// goneTimeout bounds checkGone, which a job has to see through even if it is told to stop.
const goneTimeout = handler.StopGrace - 2*time.Second

// gonePauses come before the probes of checkGone. A dying process may close
// its listener after its connections, and its successor may be quick to listen.
var gonePauses = []time.Duration{0, 20 * time.Millisecond, 80 * time.Millisecond, 300 * time.Millisecond}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// Boot implements handler.Preparer.
func (r *Runner) Boot(ctx context.Context) error { return r.Recover(ctx, 0) }

// Recover implements handler.Preparer.
func (r *Runner) Recover(ctx context.Context, _ int) error {
	if err := r.probe(ctx); err != nil {
		return away(err)
	}
	return nil
}

// probe connects as a job would, through any proxy and with any handshake, and sends no request.
func (r *Runner) probe(ctx context.Context) error {
	address := net.JoinHostPort(r.url.Hostname(), cmp.Or(r.url.Port(), defaultPorts[r.url.Scheme]))
	conn, err := r.fresh.NewClientConn(ctx, r.url.Scheme, address)
	if err == nil {
		_ = conn.Close() // It has shown all that it could.
	}
	return err
}

// checkGone returns why the endpoint takes no connection, now or a moment later, or nil if it does.
func (r *Runner) checkGone() error {
	_, err, _ := r.goneChecks.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.Background(), goneTimeout)
		defer cancel()
		for _, pause := range gonePauses {
			time.Sleep(pause)
			if err := r.probe(ctx); err != nil {
				return nil, err
			}
		}
		return nil, nil
	})
	return err
}

func away(err error) *handler.Unavailable {
	return &handler.Unavailable{Cause: capacity.HandlerAway, Detail: "the endpoint cannot be reached: " + err.Error(), AllSlots: true}
}
