package dashboard

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// Listen opens a port such as "127.0.0.1:7878". It refuses any address but loopback, since nobody signs in there.
func Listen(ctx context.Context, address string) (net.Listener, error) {
	if _, _, err := net.SplitHostPort(address); err != nil || !isLoopback(address) {
		return nil, fmt.Errorf("the dashboard listens only on a loopback address such as 127.0.0.1:7878, not %q", address)
	}
	return new(net.ListenConfig).Listen(ctx, "tcp", address)
}

// Serve runs the dashboard on a listener from Listen, and returns nil once ctx has ended.
func Serve(ctx context.Context, listener net.Listener, source Source, log *slog.Logger) error {
	return New(source, log).Serve(ctx, listener)
}

// Serve returns nil once ctx has ended, and the actions that this cut short have been recorded.
func (d *Dashboard) Serve(ctx context.Context, listener net.Listener) error {
	group, ctx := errgroup.WithContext(ctx)
	server := &http.Server{
		Handler: d, ReadTimeout: 10 * time.Second, IdleTimeout: 15 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	group.Go(func() error {
		d.Run(ctx)
		err := server.Close()
		d.acting.Lock()
		defer d.acting.Unlock()
		return err
	})
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	return group.Wait()
}

// isLoopback takes a host, with or without a port.
func isLoopback(address string) bool {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	ip, _ := netip.ParseAddr(host) // A name gives the zero address.
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}
