package php

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"syscall"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/worker/handler/examine"
	"github.com/drover-queue/drover/internal/worker/handler/process"
	"github.com/drover-queue/drover/internal/worker/handler/resident"
	"github.com/drover-queue/drover/internal/worker/stock"
)

const (
	// registryPoll is how often a boot looks for a stock worker that the app has started.
	registryPoll = 500 * time.Millisecond
	// stockStopGrace is how long that worker has to end. On PHP 7 and later, version 1.2 may never see the signal.
	stockStopGrace = time.Minute
)

var startsStockWorker = examine.Finding{
	Cause:  "loading the app starts php-resque's own worker, whose loop never returns",
	Remedy: "set handler.php.require to a file that only loads the app",
	Fatal:  true,
}

// startsWorker matches the stock loop's call, outside a comment. No check at run time can come before it in every app.
var startsWorker = regexp.MustCompile(`(?ms)(Resque_?Worker\b.*)^[^/*#\n]*->\s*work\s*\(|^[^/*#\n]*Resque_?Worker\b[^\n]*->\s*work\s*\(`)

// Examine loads the app as a worker would, and reports on it. It fires no event and runs no job.
func Examine(ctx context.Context, w config.Worker, redisURL string, store Store, asked examine.Request) (examine.Report, error) {
	// If the file cannot be read, PHP says so.
	if source, _ := os.ReadFile(cmp.Or(w.Handler.PHP.Require, os.Getenv("APP_INCLUDE"))); startsWorker.Match(source) {
		return examine.Report{Findings: []examine.Finding{startsStockWorker}}, nil
	}
	r := New(w, redisURL, store, slog.New(slog.DiscardHandler))
	defer r.Close()
	r.launch.Stdout = os.Stderr // The doctor's own is for its findings.
	_, report, err := r.examine(ctx, asked)
	return resident.ForDoctor(ctx, report, err)
}

// bootFirst boots the first slot, unless a finding is fatal.
func (r *Runner) bootFirst(ctx context.Context) (*loadedApp, error) {
	php, report, err := r.examine(ctx, examine.Request{})
	if err := errors.Join(err, resident.Heed(report, r.log)); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return php, php.serve(ctx)
}

func (r *Runner) examine(ctx context.Context, asked examine.Request) (_ *loadedApp, report examine.Report, _ error) {
	if err := stock.CheckEnviron(r.queue, os.Environ()); err != nil {
		return nil, report, err
	}
	// An earlier run of this container had the same host name and process ids.
	leftovers := r.stockWorkers(ctx)
	php, err := r.start(ctx, 0)
	if err != nil {
		return nil, report, err
	}

	loading, loaded := context.WithCancel(ctx)
	stopped := make(chan bool, 1)
	go func() { stopped <- r.stopStockWorkers(loading, php, leftovers) }()
	answer, err := php.Await(ctx, request{Do: doExamine, Request: asked}, resident.EventFindings)
	loaded()
	if <-stopped || answer.StartsWorker {
		return php, examine.Report{Findings: []examine.Finding{startsStockWorker}}, nil
	}
	return php, examine.Report{Loaded: true, Findings: answer.Findings, NotJobs: answer.NotJobs}, err
}

// stopStockWorkers asks any stock worker that the app starts to finish its job and end, and reports whether there was
// one. The runner can keep it from starting only if Composer lets it load the library before the app does.
func (r *Runner) stopStockWorkers(ctx context.Context, php *loadedApp, leftovers []string) (found bool) {
	var overdue <-chan time.Time
	for {
		select {
		case <-overdue:
			php.Kill()
		case <-ctx.Done():
			return found
		case <-time.After(registryPoll):
		}
		for _, id := range r.stockWorkers(ctx) {
			if pid := format.StockPID(id); !slices.Contains(leftovers, id) && process.InGroup(pid, php.PID) {
				if !found {
					r.log.Error(startsStockWorker.Cause, "remedy", startsStockWorker.Remedy)
					found, overdue = true, time.After(stockStopGrace)
				}
				_ = syscall.Kill(php.PID, syscall.SIGQUIT) // Either may have just ended.
				_ = syscall.Kill(pid, syscall.SIGQUIT)
			}
		}
	}
}

// stockWorkers lists those of this host. The boot does not depend on it, so an error only makes the list empty.
func (r *Runner) stockWorkers(ctx context.Context) []string {
	ctx, cancel := context.WithTimeout(ctx, registryPoll)
	defer cancel()
	host, _ := os.Hostname()
	ids, _ := r.store.StockWorkers(ctx, format.For(r.queue.Keyspace).WorkerSet(), host)
	return ids
}
