package php

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/worker/handler/process"
	"github.com/drover-queue/drover/internal/worker/stock"
)

// registryPoll is how often a boot looks for a stock worker that the app has started.
const registryPoll = 500 * time.Millisecond

// Finding is a way in which the app would not work as it does under the stock worker.
type Finding struct {
	Cause  string `json:"cause"`
	Remedy string `json:"remedy"`
	// Fatal findings stop the boot.
	Fatal bool `json:"fatal"`
}

var startsStockWorker = Finding{
	Cause:  "loading the app starts php-resque's own worker, whose loop never returns",
	Remedy: "set handler.php.require to a file that only loads the app",
	Fatal:  true,
}

// Examine loads the app as a worker would, and returns the findings. It fires no event and runs no job.
func Examine(ctx context.Context, w config.Worker, redisURL string, store Store, log *slog.Logger) ([]Finding, error) {
	r := New(w, redisURL, store, log)
	_, findings, err := r.examine(ctx)
	return findings, errors.Join(err, r.Close())
}

// bootFirst boots the first slot, unless a finding is fatal.
func (r *Runner) bootFirst(ctx context.Context) (*resident, error) {
	php, findings, err := r.examine(ctx)
	for _, finding := range findings {
		if finding.Fatal {
			err = errors.Join(err, fmt.Errorf("%s: %s", finding.Cause, finding.Remedy))
		} else {
			r.log.Warn(finding.Cause, "remedy", finding.Remedy)
		}
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return php, php.serve(ctx)
}

func (r *Runner) examine(ctx context.Context) (*resident, []Finding, error) {
	if err := stock.CheckEnviron(r.queue, os.Environ()); err != nil {
		return nil, nil, err
	}
	// An earlier run of this container had the same host name and process ids.
	leftovers := r.stockWorkers(ctx)
	php, err := start(ctx, r.life, r.command, r.env)
	if err != nil {
		return nil, nil, err
	}
	r.residents[0].Store(php)

	loading, loaded := context.WithCancel(ctx)
	stopped := make(chan bool, 1)
	go func() { stopped <- r.stopStockWorkers(loading, php, leftovers) }()
	answer, err := php.await(ctx, doExamine, eventFindings)
	loaded()
	if <-stopped || answer.StartsWorker {
		return php, []Finding{startsStockWorker}, nil
	}
	return php, answer.Findings, err
}

// stopStockWorkers asks any stock worker that the app starts to finish its job and end, and reports whether there was
// one. The runner can keep it from starting only if Composer lets it load the library before the app does.
func (r *Runner) stopStockWorkers(ctx context.Context, php *resident, leftovers []string) (found bool) {
	for {
		select {
		case <-ctx.Done():
			return found
		case <-time.After(registryPoll):
		}
		for _, id := range r.stockWorkers(ctx) {
			if pid := format.StockPID(id); !slices.Contains(leftovers, id) && process.InGroup(pid, php.pid) {
				found = true
				_ = syscall.Kill(php.pid, syscall.SIGQUIT) // Either may have just ended.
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
