package http

import (
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// resetWait covers a round trip, in which a peer that had closed the connection answers a request with a reset.
	resetWait = 250 * time.Millisecond
	resetPoll = 5 * time.Millisecond
)

// conn is a TCP connection that notes whether its peer left anything unread, which TCP shows by a reset.
type conn struct {
	net.Conn
	// writes counts those that the peer may have read, which one after the end of its stream is not.
	writes atomic.Int64
	ended  atomic.Bool
	// unanswered means that nothing has been read since the last write.
	unanswered atomic.Bool
	reset      atomic.Bool
	// onHangUp is called when the peer has closed without answering, while Read still waits for a reset.
	onHangUp func()
}

func dial(ctx context.Context, network, address string, onHangUp func()) (net.Conn, error) {
	tcp, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &conn{Conn: tcp, onHangUp: onHangUp}, nil
}

// Write leaves a reset for Read to find. An endpoint that refuses a large body
// answers and hangs up, and the transport would drop that answer for the error.
func (c *conn) Write(p []byte) (int, error) {
	// In this order, either Write sees the end or Read waits for the reset.
	c.unanswered.Store(true)
	if !c.ended.Load() {
		c.writes.Add(1)
	}
	n, err := c.Conn.Write(p)
	if isReset(err) {
		c.reset.Store(true)
		return len(p), nil
	}
	return n, err
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	switch {
	case n > 0:
		c.unanswered.Store(false)
	case isReset(err):
		c.reset.Store(true)
	case errors.Is(err, io.EOF):
		c.ended.Store(true)
		if c.unanswered.Load() && c.awaitReset() {
			c.reset.Store(true)
		}
	}
	return n, err
}

func isReset(err error) bool {
	return errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// awaitReset reports whether a reset follows the end of the stream. The socket then has no peer any more.
func (c *conn) awaitReset() bool {
	defer time.AfterFunc(resetPoll, c.onHangUp).Stop()
	socket, err := c.Conn.(syscall.Conn).SyscallConn()
	for deadline := time.Now().Add(resetWait); err == nil && time.Now().Before(deadline); time.Sleep(resetPoll) {
		var noPeer error
		err = socket.Control(func(fd uintptr) { _, noPeer = syscall.Getpeername(int(fd)) })
		if noPeer != nil {
			return true
		}
	}
	return false
}
