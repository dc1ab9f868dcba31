// Package dashboard serves Drover's web pages. It keeps every asset in the
// binary, and answers only requests that come from this machine's own browser.
package dashboard

import (
	"context"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/store"
)

// Source is where the Queues come from: a cluster, a file, or `drover dev`.
// Its errors are shown on the page, so they must hold no password.
type Source interface {
	// Queues is called every second or two, so it should keep its connections to Redis between calls.
	Queues(ctx context.Context) ([]Queue, error)
	// SetPaused pauses or resumes the Queue with this Name.
	SetPaused(ctx context.Context, name string, paused bool) error
}

// Queue is one Queue as its Source knows it.
type Queue struct {
	// Name is "namespace/name".
	Name string
	// Store is nil when the Queue's Redis cannot be dialled. Err then says why.
	Store *store.Queue
	Err   error

	// Paused is what the Queue asks for. A pause that is published in Redis counts too.
	Paused  bool
	Scaling config.Scaling
	// Fleet is nil where nothing scales the Queue. The workers that Redis knows of are then counted.
	Fleet *Fleet
}

// Fleet is a Queue's pods or processes.
type Fleet struct {
	Replicas, Ready int
	// Reason is the autoscaler's sentence.
	Reason string
	// Problem, if set, says why the Queue is not ready.
	Problem string
}
