package http

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http/httptrace"
	"sync/atomic"
	"time"
)

// delivery follows how far a request got, for when it fails.
type delivery struct {
	// conn is nil until the request has one.
	conn        *conn
	reused, tls bool
	// began and writesBefore are from when it got the connection.
	began        time.Time
	writesBefore int64
	answered     atomic.Bool
}

func (d *delivery) trace(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		// The transport starts again if it knows that the request was not handled.
		GetConn:              func(string) { d.conn = nil },
		GotConn:              d.gotConn,
		GotFirstResponseByte: func() { d.answered.Store(true) },
	})
}

func (d *delivery) gotConn(info httptrace.GotConnInfo) {
	_, d.tls = info.Conn.(*tls.Conn)
	d.conn, d.reused, d.began = underTLS(info.Conn), info.Reused, time.Now()
	d.writesBefore = d.conn.writes.Load()
}

// underTLS also goes through the TLS of a proxy.
func underTLS(c net.Conn) *conn {
	if secure, ok := c.(*tls.Conn); ok {
		return underTLS(secure.NetConn())
	}
	return c.(*conn)
}

// metStaleConnection reports whether the endpoint closed a kept connection without reading the request.
func (d *delivery) metStaleConnection() bool {
	if d.conn == nil || !d.reused || d.answered.Load() {
		return false
	}
	// TLS ends a connection before TCP can show a reset, so there only the time tells.
	return d.conn.reset.Load() || d.conn.writes.Load() == d.writesBefore || d.tls && time.Since(d.began) < resetWait
}

// neverConnected reports whether a request that failed with err had no way to the endpoint.
func (d *delivery) neverConnected(err error) bool {
	// In TLS 1.3, a server's refusal of the client comes only with the first read.
	alert, ok := errors.AsType[*net.OpError](err)
	return d.conn == nil || ok && alert.Op == "remote error" && !d.reused
}
