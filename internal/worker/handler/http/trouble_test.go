package http_test

import (
	"bufio"
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/testing/testhost"
	"github.com/drover-queue/drover/internal/worker/handler"
)

const done = "HTTP/1.1 204 No Content\r\n\r\n"

var emptyJob = format.Job{Payload: "{}"}

// listen serves each connection by hand, and then closes it.
func listen(t *testing.T, address string, serve func(net.Conn)) net.Listener {
	listener, err := net.Listen("tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return listener
}

// readJob returns the payload of the next request, or nothing at the connection's end.
func readJob(conn net.Conn) string {
	request, err := http.ReadRequest(bufio.NewReader(conn))
	if err != nil {
		return ""
	}
	body, _ := io.ReadAll(request.Body)
	return string(body)
}

func succeed(conn net.Conn) {
	if readJob(conn) != "" {
		_, _ = io.WriteString(conn, done)
	}
}

func start(t *testing.T, listener net.Listener, slots int) *testhost.Host {
	return testhost.Start(t, newRunner(t, "http://user:secret@"+listener.Addr().String()), slots, 0)
}

func TestAnEndpointIsWaitedForAtBootAndLater(t *testing.T) {
	first := listen(t, "127.0.0.1:0", succeed)
	address := first.Addr().String()
	require.NoError(t, first.Close())
	h := testhost.New(t, newRunner(t, "http://user:secret@"+address), 2, 0)
	booted := make(chan error)
	go func() { booted <- h.Boot() }()
	assert.Contains(t, h.AwaitUsable(0).Detail, "connection refused")
	second := listen(t, address, succeed)
	require.NoError(t, <-booted)

	require.NoError(t, second.Close())
	job := h.Run(emptyJob)
	assert.Equal(t, []any{outcome.Returned, 0, capacity.HandlerAway}, []any{job.Outcome, job.Slots.Usable, job.Slots.Cause})
	assert.NotContains(t, job.Slots.Detail, "secret")
	listen(t, address, succeed)
	h.AwaitUsable(2)
	assert.Equal(t, outcome.Succeeded, h.Run(emptyJob).Outcome)
}

func TestAFailedHandshakeCostsNoAttempt(t *testing.T) {
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	runner := newRunner(t, untrusted.URL)
	for _, err := range []error{runner.Boot(t.Context()), runner.Run(t.Context(), &handler.Job{})} {
		require.ErrorAs(t, err, new(*handler.Unavailable))
		require.ErrorContains(t, err, "certificate")
	}
}

func TestALongAnswerIsReadToItsEnd(t *testing.T) {
	var written error
	require.NoError(t, post(t, emptyJob, func(w http.ResponseWriter, _ *http.Request) {
		_, written = w.Write(make([]byte, 32<<20))
	}))
	require.NoError(t, written)
}

func TestAnEndlessAnswerEndsAtTheTimeout(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil {
			_, _ = w.Write(make([]byte, 1<<20))
		}
	}))
	defer server.Close()
	h := testhost.Start(t, newRunner(t, server.URL), 1, time.Second)
	assert.Equal(t, retry.ClassTimeout, h.Run(emptyJob).Report.Failure.Class)
}

func TestAnEarlyAnswerIsReported(t *testing.T) {
	h := start(t, listen(t, "127.0.0.1:0", func(conn net.Conn) {
		_, _ = conn.Read(make([]byte, 1))
		_, _ = io.WriteString(conn, "HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n")
	}), 1)
	large := format.Job{Payload: strings.Repeat("x", 16<<20)}
	for range 20 {
		require.Equal(t, "Drover::HTTP413", h.Run(large).Report.Failure.Class)
	}
}

func TestAStaleConnectionCostsNoAttempt(t *testing.T) {
	for name, linger := range map[string]func(net.Conn){
		"closed after the answer":     func(net.Conn) {},
		"closed as a request arrives": func(conn net.Conn) { _, _ = conn.Read(make([]byte, 1)) },
		"shut down first": func(conn net.Conn) {
			_, _ = conn.Read(make([]byte, 1))
			_ = conn.(*net.TCPConn).CloseWrite()
		},
	} {
		h := start(t, listen(t, "127.0.0.1:0", func(conn net.Conn) {
			succeed(conn)
			linger(conn)
		}), 1)
		for range 50 {
			job := h.Run(emptyJob)
			require.Equal(t, outcome.Succeeded, job.Outcome, "%s: %+v", name, job.Report)
		}
	}
}

func TestALostConnectionIsTheJobsFailureUnlessTheEndpointHasGone(t *testing.T) {
	for name, answer := range map[string]string{"no answer": "", "half an answer": "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var drops atomic.Int64
			reached, died := make(chan struct{}), make(chan struct{})
			listener := listen(t, "127.0.0.1:0", func(conn net.Conn) {
				job := readJob(conn)
				for ; job == emptyJob.Payload; job = readJob(conn) {
					_, _ = io.WriteString(conn, done)
				}
				switch job {
				case "":
					return
				case "drop":
					drops.Add(1)
				case "wait":
					reached <- struct{}{}
					<-died
				}
				_, _ = io.WriteString(conn, answer)
			})
			h := start(t, listener, 2)
			require.Equal(t, outcome.Succeeded, h.Run(emptyJob).Outcome)
			assert.Equal(t, "Drover::HTTPUnreachable", h.Run(format.Job{Payload: "drop"}).Report.Failure.Class)
			assert.EqualValues(t, 1, drops.Load(), "a request that was read is not sent again")

			for range 2 {
				h.Submit(format.Job{Payload: "wait"})
				<-reached
			}
			require.NoError(t, listener.Close())
			close(died)
			for range 2 {
				job := h.Next()
				assert.Equal(t, []any{outcome.Crashed, 0}, []any{job.Outcome, job.Slots.Usable})
			}
		})
	}
}

func TestAnEndpointThatHangsUpOnEveryoneIsAway(t *testing.T) {
	t.Parallel()
	// A port forwarder accepts connections whether or not anything is behind it.
	var away atomic.Bool
	h := start(t, listen(t, "127.0.0.1:0", func(conn net.Conn) {
		if !away.Load() {
			succeed(conn)
		}
	}), 1)
	away.Store(true)
	job := h.Run(emptyJob)
	require.Equal(t, []any{outcome.Crashed, 0}, []any{job.Outcome, job.Slots.Usable})
	away.Store(false)
	h.AwaitUsable(1)
	assert.Equal(t, outcome.Succeeded, h.Run(emptyJob).Outcome)

	forwarder := listen(t, "127.0.0.1:0", func(net.Conn) {})
	require.ErrorContains(t, newRunner(t, "http://"+forwarder.Addr().String()).Recover(t.Context(), 0), "closes")
}

func TestAJobThatTimesOutWhileConnectingCostsNoAttempt(t *testing.T) {
	silent := listen(t, "127.0.0.1:0", func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	impatient, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	require.ErrorAs(t, newRunner(t, "https://"+silent.Addr().String()).Run(impatient, &handler.Job{}), new(*handler.Unavailable))
}
