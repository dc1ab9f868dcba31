package engine

import (
	"context"
	"os/signal"
	"syscall"
)

// UntilStopped returns a context that ends at the first signal that asks a
// worker to drain. Further signals change nothing until stop is called. QUIT is
// among them because it is Resque's, and some images name it as their stop signal.
func UntilStopped(parent context.Context) (ctx context.Context, stop context.CancelFunc) {
	return signal.NotifyContext(parent, syscall.SIGTERM, syscall.SIGINT, syscall.SIGQUIT)
}
