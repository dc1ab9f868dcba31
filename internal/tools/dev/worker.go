package dev

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/jitter"
	"github.com/drover-queue/drover/internal/core/text"
	"github.com/drover-queue/drover/internal/fleet/autoscaler"
	"github.com/drover-queue/drover/internal/worker/handler/process"
)

const (
	probeEvery   = 25 * time.Millisecond
	firstRestart = 500 * time.Millisecond
	lastRestart  = 10 * time.Second
	// exitGrace is how long past its drainTimeout a worker has to put its jobs back.
	exitGrace = 30 * time.Second
)

// worker is one place in a fleet, which a series of processes may fill, as a pod's containers do.
type worker struct {
	name     string
	draining context.Context //nolint:containedctx // It is the worker's own signal to stop.
	drain    context.CancelFunc

	mu        sync.Mutex
	phase     autoscaler.Phase
	startTime time.Duration
}

func newWorker(name string) *worker {
	w := &worker{name: name}
	w.draining, w.drain = context.WithCancel(context.Background())
	return w
}

func (w *worker) state() autoscaler.Worker {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.draining.Err() != nil {
		return autoscaler.Worker{Name: w.name, Phase: autoscaler.Draining}
	}
	return autoscaler.Worker{Name: w.name, Phase: w.phase, StartTime: w.startTime}
}

func (w *worker) enter(phase autoscaler.Phase, startTime time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.phase, w.startTime = phase, startTime
}

// launcher starts the processes of one Queue.
type launcher struct {
	command []string
	config  config.Worker
	env     []string
	output  io.Writer
	log     *slog.Logger
}

// supervise restarts w's process until w drains. When kill ends, so does the process.
func (l launcher) supervise(kill context.Context, w *worker) {
	for pause := firstRestart; w.draining.Err() == nil; pause = min(2*pause, lastRestart) {
		started := time.Now()
		err := l.runProcess(kill, w)
		if w.draining.Err() != nil {
			return
		}
		if time.Since(started) > lastRestart {
			pause = firstRestart
		}
		w.enter(autoscaler.Stuck, 0)
		wait := jitter.Pause(pause)
		l.log.Error("a worker exited, and will be restarted", "worker", w.name, "in", text.Duration(wait), "error", err)
		select {
		case <-time.After(wait):
		case <-w.draining.Done():
		}
	}
}

func (l launcher) runProcess(kill context.Context, w *worker) error {
	ctx, cancel := context.WithCancel(kill)
	var probe sync.WaitGroup
	defer probe.Wait()
	defer cancel()

	cfg := l.config
	address, err := freeAddress(ctx)
	if err != nil {
		return err
	}
	cfg.Listen = address
	cmd := process.Command(ctx, l.command)
	cmd.Env = slices.Concat(os.Environ(), l.env, cfg.Environ(), []string{config.EnvWorkerName + "=" + w.name, config.EnvRevision + "=" + config.Revision(l.config)})
	cmd.Stdout, cmd.Stderr = l.output, l.output
	if err := cmd.Start(); err != nil {
		return err
	}
	probe.Go(func() { w.awaitReady(ctx, cfg.Listen) })
	defer context.AfterFunc(w.draining, func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // It may have exited.
		select {
		case <-time.After(cfg.DrainTimeout + exitGrace):
			cancel()
		case <-ctx.Done():
		}
	})()
	err = cmd.Wait()
	drainGroup(ctx, cmd.Process.Pid, cfg.Listen)
	return err
}

// drainGroup stops a worker that has outlived a wrapper such as `go run`, which passes no signal on.
func drainGroup(ctx context.Context, leader int, address string) {
	if process.SignalGroup(leader, syscall.SIGTERM) != nil {
		return
	}
	for readiness(ctx, address) != 0 {
		time.Sleep(probeEvery)
	}
	if ctx.Err() != nil {
		_ = process.SignalGroup(leader, syscall.SIGKILL) // It may be empty by now.
	}
}

func (w *worker) awaitReady(ctx context.Context, address string) {
	started, restarted := time.Now(), w.state().Phase == autoscaler.Stuck
	for readiness(ctx, address) != http.StatusOK {
		time.Sleep(probeEvery)
		if ctx.Err() != nil {
			return
		}
	}
	if restarted {
		w.enter(autoscaler.Ready, 0)
	} else {
		w.enter(autoscaler.Ready, time.Since(started))
	}
}

// readiness returns the status of a worker's readiness probe, or 0 if nothing answers.
func readiness(ctx context.Context, address string) int {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/readyz", nil) // The URL is our own.
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

// freeAddress picks a loopback port. A worker that loses it to another process is restarted on a new one.
func freeAddress(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
