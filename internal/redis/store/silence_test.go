package store

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

const testSilence = time.Second

// slowPayload takes slowLink over twice testSilence each way.
var slowPayload = strings.Repeat("x", 2<<20)

// slowLink returns the settings that reach the server at under 1 MB a second.
func slowLink(t *testing.T, server *testredis.Server, secure bool) config.Redis {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	cfg, front := config.Redis{URL: "redis://" + listener.Addr().String()}, listener
	if secure {
		// It is there for its certificate.
		web := httptest.NewTLSServer(nil)
		web.Close()
		cfg.CA = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw}))
		front = tls.NewListener(listener, &tls.Config{Certificates: web.TLS.Certificates})
	}
	pump := func(to, from net.Conn) {
		defer to.Close()
		for piece := make([]byte, 16<<10); ; {
			n, err := from.Read(piece)
			if _, failed := io.Copy(to, strings.NewReader(string(piece[:n]))); err != nil || failed != nil {
				return
			}
			time.Sleep(time.Duration(n) * 1100 * time.Nanosecond)
		}
	}
	go func() {
		for {
			client, err := front.Accept()
			if err != nil {
				return
			}
			if redis, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.Addr); err == nil {
				go pump(client, redis)
				go pump(redis, client)
			}
		}
	}()
	return cfg
}

func dialImpatiently(t *testing.T, cfg config.Redis) *Conn {
	conn, err := Dial(cfg, Options{silence: testSilence})
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestACallLastsAsLongAsBytesMove(t *testing.T) {
	t.Parallel()
	for name, secure := range map[string]bool{"plain": false, "TLS": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conn := dialImpatiently(t, slowLink(t, testredis.Start(t), secure))
			echo, err := conn.Client.Echo(t.Context(), slowPayload).Result()
			require.NoError(t, err)
			assert.Len(t, echo, len(slowPayload))

			ctx, cancel := context.WithTimeout(t.Context(), testSilence/10)
			defer cancel()
			assert.ErrorIs(t, conn.Client.Echo(ctx, slowPayload).Err(), context.DeadlineExceeded)
		})
	}
}

func TestSilenceEndsACall(t *testing.T) {
	t.Parallel()
	server := testredis.Start(t)
	conn := dialImpatiently(t, server.Config())
	for _, payload := range []string{"fits in the buffers", strings.Repeat(slowPayload, 16)} {
		require.NoError(t, conn.Client.Ping(t.Context()).Err())
		require.NoError(t, server.Signal(syscall.SIGSTOP))
		require.ErrorIs(t, conn.Client.Echo(t.Context(), payload).Err(), os.ErrDeadlineExceeded)
		require.NoError(t, server.Signal(syscall.SIGCONT))
	}
}

func TestAConnectionThatRedisHasClosedCostsNoCall(t *testing.T) {
	t.Parallel()
	server := testredis.Start(t)
	conn := dialImpatiently(t, server.Config())
	require.NoError(t, conn.Client.Ping(t.Context()).Err())
	require.NoError(t, server.Restart())
	assert.NoError(t, conn.Client.Ping(t.Context()).Err())
}
