package store

import (
	"context"
	"net"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// writePiece is how much must leave within the limit for a write to count as moving.
	writePiece = 64 << 10
	// A request may still be in a proxy's buffers when its last byte is written. So the
	// reply gets a second more for each MiB of it, up to what such buffers hold.
	maxBufferedMiB = 16
)

// withSilenceLimit gives connections on which a call fails once no byte has moved for the limit,
// however long it has taken. It goes under TLS, which cannot go on after a timeout.
func withSilenceLimit(dial Dialer, limit time.Duration) Dialer {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		plain, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		conn := &silenceConn{Conn: plain, limit: limit}
		socket, ok := plain.(syscall.Conn)
		if !ok {
			return conn, nil
		}
		limitUnsent(socket, 2*writePiece)
		return visibleSocket{conn, socket}, nil
	}
}

// visibleSocket lets go-redis look at the socket under a connection, by which it finds that an idle one has been closed.
type visibleSocket struct {
	net.Conn
	socket
}

type socket = syscall.Conn

// silenceConn renews its deadline as bytes move, but never past the one that its user has set.
type silenceConn struct {
	net.Conn
	limit           time.Duration
	readBy, writeBy deadline
	// unanswered counts the bytes written since the last read.
	unanswered atomic.Int64
}

func (c *silenceConn) Read(p []byte) (int, error) {
	buffered := time.Duration(min(c.unanswered.Swap(0)>>20, maxBufferedMiB)) * time.Second
	if err := c.Conn.SetReadDeadline(c.readBy.orAfter(c.limit + buffered)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

func (c *silenceConn) Write(p []byte) (written int, err error) {
	c.unanswered.Add(int64(len(p)))
	for written < len(p) && err == nil {
		if err := c.Conn.SetWriteDeadline(c.writeBy.orAfter(c.limit)); err != nil {
			return written, err
		}
		var n int
		n, err = c.Conn.Write(p[written:min(len(p), written+writePiece)])
		written += n
	}
	return written, err
}

func (c *silenceConn) SetReadDeadline(t time.Time) error {
	c.readBy.Store(&t)
	return c.Conn.SetReadDeadline(t)
}

func (c *silenceConn) SetWriteDeadline(t time.Time) error {
	c.writeBy.Store(&t)
	return c.Conn.SetWriteDeadline(t)
}

func (c *silenceConn) SetDeadline(t time.Time) error {
	c.readBy.Store(&t)
	c.writeBy.Store(&t)
	return c.Conn.SetDeadline(t)
}

type deadline struct{ atomic.Pointer[time.Time] }

// orAfter returns the deadline, or the end of the wait if that comes first.
func (d *deadline) orAfter(wait time.Duration) time.Time {
	end := time.Now().Add(wait)
	if set := d.Load(); set != nil && !set.IsZero() && set.Before(end) {
		return *set
	}
	return end
}
