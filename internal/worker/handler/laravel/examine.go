package laravel

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/worker/handler/examine"
	"github.com/drover-queue/drover/internal/worker/handler/resident"
	"github.com/drover-queue/drover/internal/worker/stock"
)

// Examine loads the app as a worker would, and reports on it. It runs no job.
func Examine(ctx context.Context, w config.Worker, redisURL string, space *store.Keyspace, asked examine.Request) (examine.Report, error) {
	r := New(w, redisURL, space, slog.New(slog.DiscardHandler))
	defer r.Close()
	r.launch.Stdout = os.Stderr // The doctor's own is for its findings.
	php, report, err := r.examine(ctx, asked)
	if php != nil {
		php.Stop()
	}
	return resident.ForDoctor(ctx, report, err)
}

func (r *Runner) examine(ctx context.Context, asked examine.Request) (*process, examine.Report, error) {
	if err := stock.CheckEnviron(r.queue, os.Environ()); err != nil {
		return nil, examine.Report{}, err
	}
	php, err := r.start(ctx)
	if err != nil {
		return nil, examine.Report{}, err
	}
	answer, err := php.Await(ctx, request{Do: doExamine, Examine: &asked}, resident.EventFindings)
	if err != nil {
		return nil, examine.Report{}, err
	}
	report := examine.Report{Loaded: true, Findings: answer.Findings, NotJobs: answer.NotJobs}
	if answer.HasAlarm {
		r.timeout = cmp.Or(r.timeout, stockTimeout)
	}
	if answer.Probe == "" {
		return php, report, nil
	}
	report.Lists = []string{answer.DefaultList}
	if answer.Prefix != r.queue.Prefix {
		report.Findings = append(report.Findings, examine.Finding{
			Cause:  fmt.Sprintf("the app keeps its jobs under the prefix %q, and the Queue under %q", answer.Prefix, r.queue.Prefix),
			Remedy: fmt.Sprintf("set redis.prefix to %q", answer.Prefix), Fatal: true,
		})
	} else if !asked.StandIn && !r.sharesRedis(ctx, answer.Probe) {
		report.Findings = append(report.Findings, examine.Finding{
			Cause:  "the app's queue connection uses another Redis or database than the Queue's, so the jobs that it dispatches would not run",
			Remedy: "give both the same server and database, or set handler.laravel.connection to the connection that has them", Fatal: true,
		})
	}
	return php, report, nil
}

// sharesRedis looks for the key that the app has written. A Redis that does not answer proves nothing against it.
func (r *Runner) sharesRedis(ctx context.Context, probe string) bool {
	value, err := r.store.StockValue(ctx, probe)
	if value != "" {
		_ = r.store.Apply(ctx, []format.Write{{"DEL", probe}}) // It expires too.
	}
	return err != nil || value != ""
}
