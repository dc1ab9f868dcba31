package dashboard

import (
	"context"
	"sync"
	"time"
)

const (
	// readTimeout ends a read that has outlived the page that asked for it.
	readTimeout = 30 * time.Second
	// overdueAfter is how late the next read may be, beyond its usual time, before a result is withdrawn.
	overdueAfter = 3 * time.Second
)

// result is the outcome of a read. At is zero until there has been one.
type result[T any] struct {
	// Value is from the last read that succeeded. Show it only if it is Known.
	Value T
	// Err is also set when the result has grown too old to show.
	Err error
	At  time.Time
}

// Known reports whether Value holds now.
func (r result[T]) Known() bool { return !r.At.IsZero() && r.Err == nil }

// latest shares one read among all who ask, and lets none of them wait for it longer than they like.
type latest[T any] struct {
	mu      sync.Mutex
	result  result[T]
	expired bool
	// life is how long the result may be shown.
	life time.Duration
	// reading is closed when the read under way has ended.
	reading chan struct{}
}

// refresh starts a read unless the result is younger than maxAge. The channel closes when there is nothing to wait for.
func (l *latest[T]) refresh(ctx context.Context, maxAge time.Duration, read func(context.Context) (T, error)) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	done := make(chan struct{})
	if !l.expired && time.Since(l.result.At) < maxAge {
		close(done)
		return done
	}
	if l.reading != nil {
		return l.reading
	}
	l.reading = done
	go func() {
		defer close(done)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
		defer cancel()
		started := time.Now()
		value, err := read(ctx)
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.reading != done {
			return
		}
		if err == nil {
			l.result.Value = value
		}
		// The wall clock, unlike the monotonic one, goes on while a laptop sleeps.
		l.result.Err, l.result.At = err, time.Now().Round(0)
		l.life, l.expired, l.reading = maxAge+min(time.Since(started), overdueAfter)+overdueAfter, false, nil
	}()
	return done
}

func (l *latest[T]) get() result[T] {
	l.mu.Lock()
	defer l.mu.Unlock()
	result := l.result
	if result.Known() && time.Since(result.At) > l.life {
		result.Err = context.DeadlineExceeded
	}
	return result
}

// expire follows a change. It also disowns a read under way, which may have come before the change.
func (l *latest[T]) expire() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.expired, l.reading = true, nil
}

// await returns when all the channels have closed, or patience has run out.
func await(ctx context.Context, patience time.Duration, channels ...<-chan struct{}) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, done := range channels {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
}
