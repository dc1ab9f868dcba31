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

// contentPolicy lets a page use the dashboard's own files and nothing else, inline code included.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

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

// guard refuses what another site could make a browser send. On loopback, checking Host defeats DNS rebinding,
// by which a foreign name comes to point at this machine. With sign-in, a foreign name gets no cookie.
func (d *Dashboard) guard(next http.Handler) http.Handler {
	protection := http.NewCrossOriginProtection()
	if d.gate != nil {
		// A proxy may have rewritten Host. The gate has checked the origin's form.
		_ = protection.AddTrustedOrigin(d.gate.Origin())
	}
	next = protection.Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		own := "http://" + r.Host
		if d.gate != nil {
			own = d.gate.Origin()
			header.Set("Strict-Transport-Security", "max-age=31536000")
			header.Set("X-Accel-Buffering", "no") // Or nginx would hold back the frames of a long answer.
		}
		switch {
		case d.gate == nil && !isLoopback(r.Host):
			http.Error(w, "The dashboard answers only at localhost or a loopback address.", http.StatusForbidden)
		case isForeignRead(r, own):
			http.Error(w, "The dashboard does not answer other sites.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isForeignRead catches the safe methods, which CrossOriginProtection passes: a search costs Redis work. Links are fine.
func isForeignRead(r *http.Request, own string) bool {
	site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	if site == "" {
		return origin != "" && origin != own
	}
	return site != "same-origin" && site != "none" && r.Header.Get("Sec-Fetch-Dest") != "document"
}
