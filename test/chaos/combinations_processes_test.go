package chaos_test

import (
	"slices"
	"syscall"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/store"
)

func isRuby(c *combination) bool { return c.handler.config.Ruby != nil }

func forks(c *combination) bool { return c.handler.config.Ruby.Forks() }

// ownRuby returns settings that the case can change for itself alone.
func (c *combination) ownRuby() *config.Ruby {
	c.handler.config.Ruby = new(*c.handler.config.Ruby)
	return c.handler.config.Ruby
}

func forkProcesses(c *combination) {
	c.ownRuby().Processes = config.Processes{Min: oneOf(c, 1, 2), Max: 3}
}

// growProcesses shrinks the workers again while the jobs that were pushed meanwhile run.
func growProcesses(c *combination, meanwhile func()) {
	counts := map[string]int{}
	for _, p := range c.pods {
		counts[p.name()] = c.handler.config.Ruby.Processes.Max
	}
	// Another fault may have filled Redis, which then refuses them, as it would the operator's.
	_ = c.queue.SetProcessCounts(c.Context(), counts)
	meanwhile()
	c.do("DEL", c.queue.Key(store.ProcessesPart))
}

// killParents excuses no job, since the forks go on.
func killParents(c *combination) {
	workers, err := c.queue.Workers(c.Context())
	require.NoError(c, err)
	for _, worker := range workers {
		i := slices.IndexFunc(worker.Processes, func(p capacity.Process) bool { return p.State == capacity.Parent })
		// One that is not the worker's child has gone already.
		if i >= 0 && parentOf(worker.Processes[i].PID) == worker.PID {
			_ = syscall.Kill(worker.Processes[i].PID, syscall.SIGKILL) // It may just have exited.
		}
	}
}

func parentOf(pid int) int {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	stat, _ := process.Stat()
	return stat.PPID
}
