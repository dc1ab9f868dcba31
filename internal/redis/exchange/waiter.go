package exchange

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/store"
)

const (
	// maxWatchedLists bounds the watcher's connections, one for each list.
	maxWatchedLists = 64
	// pollInterval stands in where blocking cannot: past maxWatchedLists, and after an error.
	pollInterval = 50 * time.Millisecond
	blockFor     = 30 * time.Second
)

// Waiter blocks in Redis on behalf of an idle worker, without taking any job.
type Waiter struct {
	// Woken gets a value when an exchange is likely to be worth while.
	Woken chan struct{}

	queue  *store.Queue
	client *redis.Client
	ctx    context.Context //nolint:containedctx // It ends the calls that outlive Wait.
	cancel context.CancelFunc
	calls  sync.WaitGroup
	// blocked has the keys on which a call is under way.
	blocked sync.Map
}

// NewWaiter returns a Waiter with connections of its own. The caller closes it.
func NewWaiter(q *store.Queue) *Waiter {
	w := &Waiter{Woken: make(chan struct{}, 1), queue: q, client: q.Conn.BlockingClient(maxWatchedLists + 1)}
	w.ctx, w.cancel = context.WithCancel(context.Background())
	return w
}

// Wait starts waiting as the reply's role asks, and returns at once.
func (w *Waiter) Wait(reply *Reply) {
	// A job in a lane can become ready while every list is empty.
	if reply.Role == Listen || reply.Role == Watch && reply.hasLanes {
		key := w.queue.Key(store.DoorbellPart)
		w.block(key, func() error { return w.client.BLPop(w.ctx, blockFor, key).Err() })
	}
	if reply.Role == Watch && reply.Wait == 0 {
		w.watch(reply.lists)
	}
}

func (w *Waiter) watch(lists []config.List) {
	if len(lists) > maxWatchedLists {
		lists = lists[:maxWatchedLists-1]
		w.block("", func() error { return errors.ErrUnsupported })
	}
	for _, list := range lists {
		key := w.queue.Keys.List(list.Name).Key
		// Moving an end of a list onto itself changes nothing.
		w.block(key, func() error { return w.client.BLMove(w.ctx, key, key, "LEFT", "LEFT", blockFor).Err() })
	}
}

func (w *Waiter) block(key string, call func() error) {
	if _, already := w.blocked.LoadOrStore(key, nil); already {
		return
	}
	w.calls.Go(func() {
		if err := call(); err != nil && !errors.Is(err, redis.Nil) {
			select {
			case <-time.After(pollInterval):
			case <-w.ctx.Done():
				return
			}
		}
		w.blocked.Delete(key)
		select {
		case w.Woken <- struct{}{}:
		default:
		}
	})
}

// Close ends all waiting. It may be called more than once.
func (w *Waiter) Close() {
	w.cancel()
	_ = w.client.Close() // It only fails when closed already.
	w.calls.Wait()
}
