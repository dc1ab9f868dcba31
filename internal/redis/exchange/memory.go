package exchange

import (
	"context"
	"time"

	"github.com/drover-queue/drover/internal/redis/store"
)

const (
	// Memory is read again after this time, or this many bytes of outcomes and sorted jobs.
	memoryEvery      = time.Second
	memoryEveryBytes = 256 << 10
)

// memory watches Redis while outcomes are stored, since the scripts write past maxmemory in order to lose no job.
type memory struct {
	read        time.Time
	unreadBytes int
	store.Memory
}

// check reports whether Redis is overfull.
func (m *memory) check(ctx context.Context, queue *store.Queue, outcomes []Outcome, sortedBytes int) bool {
	m.unreadBytes += sortedBytes
	for _, outcome := range outcomes {
		m.unreadBytes += outcome.Bytes()
	}
	stale := time.Since(m.read) >= memoryEvery && (m.unreadBytes > 0 || m.Overfull)
	if !stale && (!m.Limited || m.unreadBytes < memoryEveryBytes) {
		return m.Overfull
	}
	*m = memory{read: time.Now(), Memory: queue.Memory(ctx)}
	return m.Overfull
}
