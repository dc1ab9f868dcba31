package handler_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/worker/handler"
)

type counter struct {
	handler.Host
	sync.WaitGroup
}

func (c *counter) Finish(*handler.Job) { c.Done() }

// BenchmarkPool gives the cost of a thousand jobs that do nothing.
func BenchmarkPool(b *testing.B) {
	for _, timeout := range []time.Duration{0, time.Minute} {
		b.Run("timeout="+timeout.String(), func(b *testing.B) {
			host := new(counter)
			pool := handler.NewPool(run(func(context.Context, *handler.Job) error { return nil }), 25, timeout)
			_, err := pool.Start(b.Context(), host)
			require.NoError(b, err)
			defer pool.Close()
			jobs := make([]*handler.Job, 1000)
			for i := range jobs {
				jobs[i] = &handler.Job{Host: host}
			}
			for b.Loop() {
				host.Add(len(jobs))
				pool.Submit(jobs)
				host.Wait()
			}
		})
	}
}
