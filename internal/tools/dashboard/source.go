// Package dashboard serves Drover's web pages. It keeps every asset in the
// binary, and answers only this machine's own browser, or people who have signed in.
package dashboard

import (
	"context"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/redis/store"
)

// Source is where the Queues come from: a cluster, a file, or `drover dev`.
// Its errors are shown on the page, so they must hold no password.
type Source interface {
	// Queues is called every second or two, so it should keep its connections to Redis between calls.
	Queues(ctx context.Context) ([]Queue, error)
	// SetPaused pauses or resumes the Queue with this Name, and returns once that is in force.
	SetPaused(ctx context.Context, name string, paused bool) error
}

// Queue is one Queue as its Source knows it.
type Queue struct {
	// Declared has the Name, and the Fleet if anything scales the Queue.
	health.Declared
	// Store is nil when the Queue's Redis cannot be dialled. Err then says why.
	Store *store.Queue
	Err   error

	// Paused is what the Queue asks for. A pause that is published in Redis counts too.
	Paused bool
	// Native means that a stock process does the fetching, so that the Queue cannot be paused.
	Native bool
	// NoHooks means that its handler has no death hooks for a cancelled job.
	NoHooks bool
	Scaling config.Scaling
	// Rollout is as the operator has reported it, and nil outside a cluster.
	Rollout *v1alpha1.RolloutStatus
}
