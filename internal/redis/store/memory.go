package store

import (
	"context"
	"strconv"
)

// overfullRatio leaves failures some room past maxmemory, and stays well under the double that a container is given.
const overfullRatio = 1.25

// Memory is how Redis stands to its maxmemory, past which the scripts write in order to lose no job.
type Memory struct {
	// Limited means that it has one, and Overfull that it is well past it.
	Limited, Overfull bool
}

// Memory returns the zero value for a Redis that withholds INFO or does not answer.
func (k *Keyspace) Memory(ctx context.Context) Memory {
	info := k.Client.InfoMap(ctx, "memory")
	bytes := func(name string) float64 {
		value, _ := strconv.ParseFloat(info.Item("Memory", name), 64) // What is missing is zero.
		return value
	}
	limit, used := bytes("maxmemory"), bytes("used_memory")-bytes("mem_not_counted_for_evict")
	return Memory{Limited: limit > 0, Overfull: limit > 0 && used > overfullRatio*limit}
}
