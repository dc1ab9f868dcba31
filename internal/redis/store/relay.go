package store

import (
	"context"
	"io"
	"net"
	"sync"

	"github.com/drover-queue/drover/internal/core/config"
)

// Relay gives a stock client that cannot speak TLS as the Queue asks a plain way to
// its Redis, on a loopback port. The client still has to send the password itself.
type Relay struct {
	// URL is a StockURL that leads through the Relay.
	URL     string
	stop    context.CancelFunc
	running sync.WaitGroup
}

// StartRelay is for settings that have TLS and no Sentinel.
func StartRelay(cfg config.Redis) (*Relay, error) {
	remote, cfg, err := locate(cfg)
	if err != nil {
		return nil, err
	}
	settings, err := tlsConfig(cfg)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	local := address{network: "tcp", target: listener.Addr().String(), database: remote.database}
	r := &Relay{URL: local.url(loginsOf(remote, cfg)[0]), stop: stop}
	dial := withTLS(dialDirectly, settings)
	r.running.Go(func() {
		for ctx.Err() == nil {
			if client, err := listener.Accept(); err == nil {
				r.running.Go(func() { r.pass(ctx, client, dial, remote.target) })
			}
		}
	})
	return r, nil
}

// pass copies both ways until either side closes. The worker's own connection reports why a dial fails.
func (r *Relay) pass(ctx context.Context, client net.Conn, dial Dialer, target string) {
	defer client.Close()
	server, err := dial(ctx, "tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	ctx, done := context.WithCancel(ctx)
	defer done()
	forward := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // The client hears of it as a closed connection.
		done()
	}
	r.running.Go(func() { forward(server, client) })
	r.running.Go(func() { forward(client, server) })
	<-ctx.Done()
}

// Close ends the Relay and its connections.
func (r *Relay) Close() {
	r.stop()
	r.running.Wait()
}
