package chaos_test

import (
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/testing/testlaravel"
)

// installLaravel returns the handler for the directed app. Its pods share the app's failed jobs, as they would a database.
func (c *combination) installLaravel() *config.LaravelApp {
	if c.laravel == nil {
		app := testlaravel.Default().NewApp(c, c.master.Load().Addr, "CACHE_DRIVER=file", "REDIS_PREFIX="+c.cfg.Queue.Prefix)
		jobs, err := os.ReadFile("testdata/directed_laravel.php")
		require.NoError(c, err)
		require.NoError(c, os.WriteFile(filepath.Join(app.Dir, "config/directed.php"), jobs, 0o600))
		c.laravel = &config.LaravelApp{Directory: app.Dir, Command: app.PHP}
	}
	return c.laravel
}

// withTrail returns the job as its worker holds it, since a Laravel app is not shown the trail.
func (c *combination) withTrail(p *pod, job format.Job) format.Job {
	if c.handler.name != "laravel" || job.Failures == 0 || !hasTimeout(c) {
		return job
	}
	leases, _ := c.leases(p.worker) // Without Redis, the job's next run or the dead set has the trail.
	for _, lease := range leases {
		for _, payload := range c.redis().HVals(c.Context(), c.queue.InFlight(workerID(lease)).Key).Val() {
			if held := (format.Job{Payload: payload}); c.queue.Format.Parse(&held, "") == nil && held.ID == job.ID {
				return held
			}
		}
	}
	return job
}
