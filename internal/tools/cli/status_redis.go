package cli

import (
	"fmt"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/redis/store"
)

// maxUnserved lists are named for one prefix.
const maxUnserved = 20

// redisStatus is what a Queue has in common with the others under its prefix.
type redisStatus struct {
	Address string `json:"address"`
	Prefix  string `json:"prefix,omitempty"`
	// Memory is left out if Redis withholds it.
	Memory        health.Memory  `json:"memory,omitzero"`
	UnservedLists []health.List  `json:"unservedLists,omitempty"`
	Batches       health.Batches `json:"batches,omitzero"`
}

func redisStatusOf(queue *store.Queue, found health.Keyspace) *redisStatus {
	return &redisStatus{Address: queue.Conn.Address(), Prefix: queue.Keys.Prefix, Memory: found.Memory, UnservedLists: found.Unserved, Batches: found.Batches}
}

// printRedis prints each Redis once, and then the lists that nobody serves and the batches under each prefix.
func (c *statusCommand) printRedis(statuses []queueStatus) error {
	servers := &table{out: c.Out, header: []string{"REDIS", "MEMORY"}}
	unserved := &table{out: c.Out, header: []string{"UNSERVED LIST", "JOBS", "REDIS", "PREFIX"}}
	batches := &table{out: c.Out, header: []string{"UNFINISHED BATCHES", "LONGEST QUIET", "REDIS", "PREFIX"}}
	seenServers, seenPrefixes, seenLists := map[string]bool{}, map[[2]string]bool{}, map[[3]string]bool{}
	for _, s := range statuses {
		redis := s.Redis
		if redis == nil {
			continue
		}
		if !seenServers[redis.Address] {
			seenServers[redis.Address] = true
			servers.add(redis.Address, describeMemory(redis.Memory))
		}
		if key := [2]string{redis.Address, redis.Prefix}; redis.Batches.Unfinished > 0 && !seenPrefixes[key] {
			seenPrefixes[key] = true
			batches.add(strconv.Itoa(redis.Batches.Unfinished), text.RoughDuration(time.Duration(redis.Batches.QuietSeconds)*time.Second), redis.Address, redis.Prefix)
		}
		for _, list := range redis.UnservedLists[:min(len(redis.UnservedLists), maxUnserved)] {
			if key := [3]string{redis.Address, redis.Prefix, list.Name}; !seenLists[key] {
				seenLists[key] = true
				unserved.add(text.Clip(list.Name, maxColumn), strconv.Itoa(list.Jobs), redis.Address, redis.Prefix)
			}
		}
	}
	return c.printBelow(servers, unserved, batches)
}

func describeMemory(memory health.Memory) string {
	size := func(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }
	switch {
	case memory.Used == 0:
		return "unknown"
	case memory.Limit == 0:
		return size(memory.Used) + ", with no limit"
	default:
		return fmt.Sprintf("%s of %s (%d%%)", size(memory.Used), size(memory.Limit), 100*memory.Used/memory.Limit)
	}
}
