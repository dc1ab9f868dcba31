package chaos_test

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/worker/handler/process"
)

// worker is a process, and its own link to Redis.
type worker struct {
	number int
	link   *link
	cmd    *exec.Cmd
	output process.Tail
	damage damageWatch
	exited chan struct{}
	// afflicted keeps a second fault away from a worker that is under one, or was ended by one.
	afflicted atomic.Bool
	// poisoned means that one of its jobs has been told to kill it.
	poisoned atomic.Bool
}

func (w *worker) name() string { return "w" + strconv.Itoa(w.number) }

func (w *worker) signal(signal syscall.Signal) { _ = w.cmd.Process.Signal(signal) } // It may have exited.

func (w *worker) hasExited() bool { return isClosed(w.exited) }

func isClosed(channel chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

// ledgerWorker is the command of a build of ./worker.
func (r *rig) ledgerWorker(path string) func(*worker, *config.Worker) []string {
	return func(w *worker, _ *config.Worker) []string {
		return []string{path, "-ledger", r.ledger, "-number", strconv.Itoa(w.number)}
	}
}

// spawn starts a worker, and does not wait for it to reach Redis.
func (r *rig) spawn() *worker {
	w := &worker{number: len(r.fleet), exited: make(chan struct{})}
	upstream := r.upstream
	w.link = newLink(r.T, func() string { return cmp.Or(upstream, r.master.Load().Addr) })
	cfg := r.cfg
	cfg.Redis = r.reach(w.link.address())

	w.cmd = process.Command(r.Context(), r.command(w, &cfg))
	w.cmd.Env = slices.Concat(os.Environ(), cfg.Environ(), []string{config.EnvWorkerName + "=" + w.name()})
	w.cmd.Stderr = io.MultiWriter(&w.output, &w.damage)
	require.NoError(r, w.cmd.Start())
	go func() {
		_ = w.cmd.Wait() // Whoever ends it checks ProcessState.
		close(w.exited)
	}()
	r.Cleanup(func() {
		<-w.exited
		r.healing.Wait()
		if r.Failed() {
			r.Logf("%s (%s):\n%s", w.name(), w.cmd.ProcessState, w.troubles())
		}
	})
	r.fleet = append(r.fleet, w)
	return w
}

// troubles is the end of the worker's log, without the failures that its jobs were planned to have.
func (w *worker) troubles() string {
	lines := strings.Split(w.output.String(), "\n")
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, `"retry_in"`) }), "\n")
}

func (r *rig) healthy() []*worker {
	return slices.DeleteFunc(slices.Clone(r.fleet), func(w *worker) bool { return w.afflicted.Load() })
}

// replenish starts workers until this many are healthy.
func (r *rig) replenish(size int) {
	for range size - len(r.healthy()) {
		r.spawn()
	}
}

// startFleet is replenish, and waits until all have registered.
func (r *rig) startFleet(size int) {
	r.replenish(size)
	for _, w := range r.healthy() {
		r.until(w.name()+" registers", func() bool {
			leases, _ := r.leases(w)
			return len(leases) > 0
		})
	}
}

func (r *rig) anyWorker() *worker {
	healthy := r.healthy()
	return healthy[r.random.IntN(len(healthy))]
}

// busyWorker returns a healthy worker that has just been seen to hold jobs.
func (r *rig) busyWorker() (w *worker) {
	r.until("a worker is busy", func() bool {
		w = r.anyWorker()
		inFlight, _, _ := r.holdings(w)
		return len(inFlight) > 1
	})
	return w
}

func (r *rig) leases(w *worker) ([]string, error) {
	all, err := r.redis().ZRange(r.Context(), r.queue.LeasesKey(), 0, -1).Result()
	return slices.DeleteFunc(all, func(lease string) bool { return format.WorkerName(workerID(lease)) != w.name() }), err
}

func workerID(lease string) string {
	_, id, _ := strings.Cut(lease, " ")
	return id
}

// holdings reads the worker's in-flight record.
func (r *rig) holdings(w *worker) (inFlight []jobInFlight, registered bool, err error) {
	leases, err := r.leases(w)
	for _, lease := range leases {
		payloads, err := r.redis().HGetAll(r.Context(), r.queue.InFlight(workerID(lease)).Key).Result()
		if err != nil {
			return nil, false, err
		}
		for tag, payload := range payloads {
			if strings.HasPrefix(payload, junk) {
				continue
			}
			job := format.Job{Payload: payload}
			if err := r.queue.Format.Parse(&job, ""); err != nil {
				r.Errorf("%s holds a damaged payload: %s", w.name(), payload)
			}
			if isAudited(job.Class) {
				inFlight = append(inFlight, jobInFlight{w.run(job), tag, job.Marks().SuspectCrashes > 0})
			}
		}
	}
	return inFlight, len(leases) > 0, err
}

func (w *worker) run(job format.Job) run {
	return run{w.number, attempt{planOf(job).ID, job.Failures + 1}}
}
