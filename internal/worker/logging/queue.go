package logging

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

const (
	// Past maxQueued records, further ones are dropped and counted.
	maxQueued = 8192
	// From behindAt records on, callers are asked to slow down, so that a slow log drops nothing.
	behindAt = maxQueued / 4
	// A log that has taken no record for stalledAfter is not worth waiting for.
	stalledAfter = time.Second
)

// Queue holds records until the log takes them. A log that nobody reads must not cost a worker its lease.
type Queue struct {
	mu      sync.Mutex
	records []queued
	dropped int
	// writing says that a goroutine is emptying the queue, and progress is when it last got on.
	writing  bool
	progress time.Time
}

type queued struct {
	to     slog.Handler
	record slog.Record
}

type queuedHandler struct {
	slog.Handler
	queue *Queue
}

// Queued returns a logger that never blocks, and its Queue. Given such a logger, it returns that one.
func Queued(log *slog.Logger) (*slog.Logger, *Queue) {
	if h, already := log.Handler().(queuedHandler); already {
		return log, h.queue
	}
	queue := &Queue{}
	return slog.New(queuedHandler{log.Handler(), queue}), queue
}

func (h queuedHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return queuedHandler{h.Handler.WithAttrs(attrs), h.queue}
}

func (h queuedHandler) WithGroup(name string) slog.Handler {
	return queuedHandler{h.Handler.WithGroup(name), h.queue}
}

func (h queuedHandler) Handle(_ context.Context, record slog.Record) error {
	q := h.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.records) == maxQueued {
		q.dropped++
		return nil
	}
	q.records = append(q.records, queued{h.Handler, record.Clone()})
	if !q.writing {
		q.writing, q.progress = true, time.Now()
		go q.write()
	}
	return nil
}

func (q *Queue) write() {
	for next, found := q.next(); found; next, found = q.next() {
		_ = next.to.Handle(context.Background(), next.record) // There is nowhere to report a broken log.
	}
}

func (q *Queue) next() (next queued, found bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.progress = time.Now()
	if len(q.records) == 0 {
		q.writing = false
		return next, false
	}
	next, q.records[0], q.records = q.records[0], queued{}, q.records[1:]
	if q.dropped > 0 {
		notice := slog.NewRecord(q.progress, slog.LevelError, "the log was not being read, so lines were dropped", 0)
		notice.AddAttrs(slog.Int("lines", q.dropped))
		q.records, q.dropped = append(q.records, queued{next.to, notice}), 0
	}
	return next, true
}

// Behind reports whether the log is being read, and more slowly than it is written.
func (q *Queue) Behind() bool { return q.busyWith(behindAt) }

// Flush waits until the log has taken every record, or has stalled.
func (q *Queue) Flush() {
	for q.busyWith(0) {
		time.Sleep(time.Millisecond)
	}
}

func (q *Queue) busyWith(records int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.writing && len(q.records) >= records && time.Since(q.progress) < stalledAfter
}
