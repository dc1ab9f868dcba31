// Package testhost plays the engine's part for a handler.Pool under test.
package testhost

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
)

const patience = time.Minute

// Host is a handler.Host that keeps what it is told.
type Host struct {
	Pool *handler.Pool
	// Retries is how often a job may be retried.
	Retries int
	Aborted chan error

	t        testing.TB
	finished chan Finished
	mu       sync.Mutex
	slots    []capacity.Slots
}

// Finished is a job, and the slots that were published when it finished.
type Finished struct {
	*handler.Job
	Slots capacity.Slots
}

// New returns a host with a pool that has yet to start, and that closes with the test.
func New(t testing.TB, runner handler.Runner, slots int, timeout time.Duration) *Host {
	h := &Host{
		Pool: handler.NewPool(runner, slots, timeout), Aborted: make(chan error, 100),
		t: t, finished: make(chan Finished, 100), slots: []capacity.Slots{{Usable: slots}},
	}
	t.Cleanup(func() { require.NoError(t, h.Pool.Close()) })
	return h
}

// Start is New with the pool started.
func Start(t testing.TB, runner handler.Runner, slots int, timeout time.Duration) *Host {
	t.Helper()
	h := New(t, runner, slots, timeout)
	require.NoError(t, h.Boot())
	return h
}

// Boot starts the pool.
func (h *Host) Boot() error {
	_, err := h.Pool.Start(h.t.Context(), h)
	return err
}

// Policy implements handler.Host.
func (h *Host) Policy() *config.Policy { return &config.Policy{} }

// SetSlots implements handler.Host.
func (h *Host) SetSlots(slots capacity.Slots) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.slots = append(h.slots, slots)
}

// Published lists the slots as they have changed, starting with all of them.
func (h *Host) Published() []capacity.Slots {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.slots
}

func (h *Host) latest() capacity.Slots {
	published := h.Published()
	return published[len(published)-1]
}

// AwaitUsable waits until that many slots are published.
func (h *Host) AwaitUsable(usable int) (slots capacity.Slots) {
	h.t.Helper()
	require.Eventually(h.t, func() bool {
		slots = h.latest()
		return slots.Usable == usable
	}, patience, time.Millisecond, "%d usable slots", usable)
	return slots
}

// Abort implements handler.Host.
func (h *Host) Abort(err error) { h.Aborted <- err }

// Decide implements handler.Host.
func (h *Host) Decide(job *handler.Job, failure retry.Failure) *format.Report {
	return &format.Report{Failure: failure, Decision: retry.Decide(retry.Case{
		StockRetries: h.Retries, Job: retry.Job{Failures: job.Failures}, Failure: failure, Now: time.Now(),
	})}
}

// Finish implements handler.Host.
func (h *Host) Finish(job *handler.Job) { h.finished <- Finished{job, h.latest()} }

// Submit hands the pool a job.
func (h *Host) Submit(job format.Job) { h.Pool.Submit([]*handler.Job{{Job: job, Host: h}}) }

// SubmitUnrun hands the pool a job that has expired.
func (h *Host) SubmitUnrun(job format.Job) {
	h.Pool.Submit([]*handler.Job{{Job: job, Host: h, Unrun: &retry.Failure{Class: retry.ClassExpired, Message: "too late", Unrun: true}}})
}

// Next waits for a job to finish.
func (h *Host) Next() Finished {
	h.t.Helper()
	select {
	case job := <-h.finished:
		return job
	case <-time.After(patience):
		require.FailNow(h.t, "no job finished")
		return Finished{}
	}
}

// Run submits a job and waits for it.
func (h *Host) Run(job format.Job) Finished {
	h.t.Helper()
	h.Submit(job)
	return h.Next()
}
