package php_test

import (
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/drover-queue/drover/internal/handler"
)

// BenchmarkAgainstBareForks compares the handler, without Redis, with PHP processes that only fork and wait.
func BenchmarkAgainstBareForks(b *testing.B) {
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

	h := start(b, setup{app: plainApp, slots: slots})
	var bare, handled time.Duration
	for b.Loop() {
		bare += timeBare(each) - timeBare(0)
		began := time.Now()
		for range slots * each {
			h.submit(`{"class":"Nothing","args":[{}],"id":"j1"}`)
		}
		for range slots * each {
			require.Equal(b, handler.Succeeded, h.next().Outcome)
		}
		handled += time.Since(began)
	}
	b.ReportMetric(float64(b.N*slots*each)/handled.Seconds(), "jobs/s")
	b.ReportMetric(100*bare.Seconds()/handled.Seconds(), "%-of-bare")
}
