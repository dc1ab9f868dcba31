package exchange

import (
	"context"
	"strconv"
	"time"

	"github.com/drover-queue/drover/internal/redis/store"
)

const (
	// overfullRatio leaves failures some room past maxmemory, and stays well under the double that a container is given.
	overfullRatio = 1.25
	// Memory is read again after this time, or this many bytes of outcomes.
	memoryEvery      = time.Second
	memoryEveryBytes = 256 << 10
)

// memory watches Redis while outcomes are stored, since the scripts write past maxmemory in order to lose no job.
type memory struct {
	read              time.Time
	unreadBytes       int
	limited, overfull bool
}

// check reports whether Redis is overfull. One that withholds INFO never is.
func (m *memory) check(ctx context.Context, queue *store.Queue, outcomes []Outcome) bool {
	for _, outcome := range outcomes {
		m.unreadBytes += outcome.Bytes()
	}
	stale := time.Since(m.read) >= memoryEvery && (m.unreadBytes > 0 || m.overfull)
	if !stale && (!m.limited || m.unreadBytes < memoryEveryBytes) {
		return m.overfull
	}
	info := queue.Client.InfoMap(ctx, "memory")
	bytes := func(name string) float64 {
		value, _ := strconv.ParseFloat(info.Item("Memory", name), 64) // What is missing is zero.
		return value
	}
	limit, used := bytes("maxmemory"), bytes("used_memory")-bytes("mem_not_counted_for_evict")
	*m = memory{read: time.Now(), limited: limit > 0, overfull: limit > 0 && used > overfullRatio*limit}
	return m.overfull
}
