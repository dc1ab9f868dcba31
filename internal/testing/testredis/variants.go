package testredis

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// StartSentinel runs a Sentinel that fails the master over, by its own vote, after a second of silence.
func StartSentinel(t testing.TB, name string, master *Server) *Server {
	t.Helper()
	host, port, _ := net.SplitHostPort(master.Addr)
	file := filepath.Join(t.TempDir(), "sentinel.conf")
	text := fmt.Sprintf("sentinel monitor %[1]s %s %s 1\nsentinel down-after-milliseconds %[1]s 1000\n", name, host, port)
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	return start(t, []string{program(), file, "--sentinel"}, nil)
}

// StartSkewed runs a server whose clock differs from this machine's. A new offset applies within 2 s.
func StartSkewed(t testing.TB, offset time.Duration) (server *Server, setOffset func(time.Duration)) {
	t.Helper()
	libraries, _ := filepath.Glob("/usr/lib/*/faketime/libfaketimeMT.so.1") // The pattern is valid.
	require.NotEmpty(t, libraries, "this test needs libfaketime (`make test` installs it)")
	file := filepath.Join(t.TempDir(), "offset")
	setOffset = func(offset time.Duration) {
		require.NoError(t, os.WriteFile(file+".new", fmt.Appendf(nil, "%+d\n", int(offset.Seconds())), 0o600))
		require.NoError(t, os.Rename(file+".new", file))
	}
	setOffset(offset)
	return start(t, []string{
		// Jemalloc and libfaketime each call the other as they start, so libc's allocator goes first.
		"env", "LD_PRELOAD=" + libraries[0] + " libc.so.6",
		"FAKETIME_TIMESTAMP_FILE=" + file, "FAKETIME_CACHE_DURATION=1", "FAKETIME_DONT_FAKE_MONOTONIC=1", program(),
	}, nil), setOffset
}
