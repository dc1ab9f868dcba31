package engine

import (
	"context"
	"sync"
	"time"
)

func inBackground(ctx context.Context, tasks ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, task := range tasks {
		running.Go(func() { task(ctx) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// repeat calls f at once, and then after each pause until ctx ends.
func repeat(ctx context.Context, pause time.Duration, f func()) {
	for f(); ; f() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}
