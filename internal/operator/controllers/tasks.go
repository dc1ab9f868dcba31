package controllers

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// tasks are the goroutines that outlive the reconcile that starts them. They
// all end before the manager gives up its lease.
type tasks struct {
	ctx    context.Context
	cancel context.CancelFunc

	mu      sync.Mutex
	running sync.WaitGroup
}

func newTasks() *tasks {
	ctx, cancel := context.WithCancel(context.Background())
	return &tasks{ctx: ctx, cancel: cancel}
}

// start runs a task until the function that it returns is called. That function does not wait.
func (t *tasks) start(run func(context.Context)) context.CancelFunc {
	ctx, cancel := context.WithCancel(t.ctx)
	t.mu.Lock()
	defer t.mu.Unlock()
	if ctx.Err() == nil {
		t.running.Go(func() { run(ctx) })
	}
	return cancel
}

// Start ties the tasks to the manager's time as leader.
func (t *tasks) Start(ctx context.Context) error {
	<-ctx.Done()
	t.stopAll()
	return nil
}

func (t *tasks) stopAll() {
	t.mu.Lock()
	t.cancel()
	t.mu.Unlock()
	t.running.Wait()
}

// waker is a source through which a task asks for a reconcile, without ever blocking.
type waker struct {
	queue workqueue.TypedRateLimitingInterface[reconcile.Request]
}

// Start is called before the first reconcile, and so before any task exists.
func (w *waker) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	w.queue = queue
	return nil
}

func (w *waker) String() string { return "background tasks" }

func (w *waker) wake(key types.NamespacedName) { w.queue.Add(reconcile.Request{NamespacedName: key}) }
