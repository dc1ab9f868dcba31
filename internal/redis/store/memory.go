package store

import (
	"context"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/health"
)

// overfullRatio leaves failures some room past maxmemory, and stays well under the double that a container is given.
const overfullRatio = 1.25

// Memory is how Redis stands to its maxmemory, past which the scripts write in order to lose no job.
type Memory struct {
	// Limited means that it has one, and Overfull that it is well past it.
	Limited, Overfull bool
	// Short means that it has no room for what it can do without.
	Short bool
}

// Memory returns the zero value for a Redis that withholds INFO or does not answer.
func (k *Keyspace) Memory(ctx context.Context) Memory {
	use := MemoryUse(k.Client.InfoMap(ctx, "memory"))
	return Memory{Limited: use.Limit > 0, Overfull: use.Limit > 0 && float64(use.Used) > overfullRatio*float64(use.Limit), Short: use.Short()}
}

// MemoryUse reads the reply to INFO memory. What is missing from it is zero.
func MemoryUse(info *redis.InfoCmd) health.Memory {
	bytes := func(name string) int64 {
		value, _ := strconv.ParseInt(info.Item("Memory", name), 10, 64)
		return value
	}
	policy := info.Item("Memory", "maxmemory_policy")
	return health.Memory{
		Used: bytes("used_memory") - bytes("mem_not_counted_for_evict"), Limit: bytes("maxmemory"), Evicts: policy != "" && policy != "noeviction",
	}
}

const (
	// Memory is read again after this time, or this many added bytes.
	memoryEvery      = time.Second
	memoryEveryBytes = 256 << 10
)

// MemoryWatch is for a caller whose scripts make Redis grow. The zero value is ready for use.
type MemoryWatch struct {
	read        time.Time
	unreadBytes int
	Memory
}

// Check reports whether Redis is overfull. It asks only when it has to.
func (m *MemoryWatch) Check(ctx context.Context, space *Keyspace, addedBytes int) bool {
	m.unreadBytes += addedBytes
	stale := time.Since(m.read) >= memoryEvery && (m.unreadBytes > 0 || m.Overfull)
	if !stale && (!m.Limited || m.unreadBytes < memoryEveryBytes) {
		return m.Overfull
	}
	*m = MemoryWatch{read: time.Now(), Memory: space.Memory(ctx)}
	return m.Overfull
}
