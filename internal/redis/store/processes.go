package store

import (
	"context"
	"strconv"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/script"
)

// ProcessesPart is the hash of the number of processes that each worker is to run, by the worker's name.
const ProcessesPart = "processes"

// SetProcessCounts replaces all of the Queue's counts in one step, so those of workers that have gone
// go too. A worker with no count runs its minimum. The key never expires, since a pod keeps its
// resources while the operator is away, and after its container restarts.
func (q *Queue) SetProcessCounts(ctx context.Context, counts map[string]int) error {
	key := q.Key(ProcessesPart)
	writes := []format.Write{{"DEL", key}}
	for name, count := range counts {
		writes = append(writes, format.Write{"HSET", key, name, strconv.Itoa(count)})
	}
	return q.Apply(ctx, writes)
}

// ProcessCount returns the count of one worker, or zero if it has none.
func (q *Queue) ProcessCount(ctx context.Context, name string) (int, error) {
	values, err := q.Client.HMGet(ctx, q.Key(ProcessesPart), name).Result()
	if err != nil {
		return 0, err
	}
	count, _ := strconv.Atoi(script.Text(values[0])) // Anything but a number is no count.
	return count, nil
}
