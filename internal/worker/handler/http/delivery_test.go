package http

import (
	"io"
	"net"
	"net/http/httptrace"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARequestWrittenAfterTheEndpointHungUpMetAStaleConnection(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	kept, err := dial(t.Context(), "tcp", listener.Addr().String(), func() {})
	require.NoError(t, err)
	defer kept.Close()
	endpoint, err := listener.Accept()
	require.NoError(t, err)

	var sent delivery
	sent.gotConn(httptrace.GotConnInfo{Conn: kept, Reused: true})
	require.NoError(t, endpoint.Close())
	_, err = kept.Read(make([]byte, 1))
	require.ErrorIs(t, err, io.EOF)
	_, err = io.WriteString(kept, "POST")
	require.NoError(t, err)
	assert.True(t, sent.metStaleConnection())
}
