package resque_test

import (
	"os/exec"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/drover-queue/drover/internal/config"
	"github.com/drover-queue/drover/internal/format"
)

// BenchmarkPHPAgainstBareForks compares a whole worker with PHP processes that only fork and wait.
func BenchmarkPHPAgainstBareForks(b *testing.B) {
	const slots, each = 25, 40
	const forkLoop = `for ($i = $argv[1]; $i > 0; $i--) { if (pcntl_fork() === 0) exit(0); pcntl_wait($status); }`
	timeBare := func(forks int) time.Duration {
		began := time.Now()
		var loops errgroup.Group
		for range slots {
			loops.Go(exec.CommandContext(b.Context(), "php", "-r", forkLoop, strconv.Itoa(forks)).Run)
		}
		require.NoError(b, loops.Wait())
		return time.Since(began)
	}

	s := newSite(b)
	space := s.dial().Keyspace(shopQueue.Keyspace)
	s.run(config.Worker{Queue: shopQueue, Handler: phpHandler, Concurrency: slots, DrainTimeout: patience, Settings: &config.Settings{}})
	nothing := format.Spec{List: "mail", Class: "Nothing", Args: "[{}]"}
	last := format.Spec{List: "mail", Class: "Note", Args: `[{"name":"last","dir":` + strconv.Quote(s.dir) + `}]`}
	// The last job of each slot says that it is done.
	timeWorker := func(jobs int) time.Duration {
		began, before := time.Now(), len(s.runs())
		specs := slices.Concat(slices.Repeat([]format.Spec{nothing}, jobs-slots), slices.Repeat([]format.Spec{last}, slots))
		_, err := space.Enqueue(b.Context(), specs...)
		require.NoError(b, err)
		s.awaitRuns(before + slots)
		return time.Since(began)
	}
	timeWorker(slots)

	var bare, worker time.Duration
	for b.Loop() {
		// Starting PHP is no part of forking.
		bare += timeBare(each) - timeBare(0)
		worker += timeWorker(slots * each)
	}
	b.ReportMetric(float64(b.N*slots*each)/worker.Seconds(), "jobs/s")
	b.ReportMetric(100*bare.Seconds()/worker.Seconds(), "%-of-bare")
}
