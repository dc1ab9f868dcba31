package http

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/worker/handler"
)

func TestAProxyThatRefusesCostsNoAttempt(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusProxyAuthRequired)
	}))
	defer proxy.Close()
	address, err := url.Parse(proxy.URL)
	require.NoError(t, err)
	for _, scheme := range []string{"http", "https"} {
		runner, err := New(scheme+"://"+address.Host, 1)
		require.NoError(t, err)
		// The environment's proxy is read once, and never used for this host.
		runner.pooled.Proxy, runner.proxied = http.ProxyURL(address), true
		require.ErrorAs(t, runner.Run(t.Context(), &handler.Job{}), new(*handler.Unavailable), scheme)
	}
}

func TestAnEndpointThatDiesIsKnownToHaveGoneEvenIfItIsSoonBack(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address, began := listener.Addr().String(), time.Now()
	runner, err := New("http://"+address, 1)
	require.NoError(t, err)
	ours, err := runner.pooled.DialContext(t.Context(), "tcp", address)
	require.NoError(t, err)
	defer ours.Close()
	theirs, err := listener.Accept()
	require.NoError(t, err)
	_, err = ours.Write([]byte("?"))
	require.NoError(t, err)
	_, err = theirs.Read(make([]byte, 1))
	require.NoError(t, errors.Join(err, listener.Close(), theirs.Close()))

	_, err = ours.Read(make([]byte, 1))
	require.ErrorIs(t, err, io.EOF)
	require.Eventually(t, func() bool { return runner.lastGone.Load() != nil }, time.Minute, time.Millisecond)
	successor, err := net.Listen("tcp", address)
	require.NoError(t, err)
	defer successor.Close()
	require.ErrorContains(t, runner.goneSince(began), "refused")
	require.NoError(t, runner.goneSince(time.Now()))
}

func TestHTTP2IsSpoken(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor != 2 {
			w.WriteHeader(http.StatusHTTPVersionNotSupported)
		}
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	runner, err := New(server.URL, 1)
	require.NoError(t, err)
	trusting := server.Client().Transport.(*http.Transport).TLSClientConfig
	runner.pooled.TLSClientConfig, runner.fresh.TLSClientConfig = trusting.Clone(), trusting.Clone()
	require.NoError(t, runner.Boot(t.Context()))
	for range 2 {
		require.NoError(t, runner.Run(t.Context(), &handler.Job{}))
	}
}
