package store

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// limitUnsent makes writes keep pace with the link. The kernel would otherwise take
// megabytes at once, and a slow link would seem silent while they left.
func limitUnsent(socket syscall.Conn, bytes int) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return
	}
	// A connection works without it.
	_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, bytes) })
}
