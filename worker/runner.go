package worker

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
)

// runner adapts a Handler to the engine.
type runner Handler

func (run runner) Run(ctx context.Context, job *handler.Job) (err error) {
	returned := false
	defer func() {
		// With GODEBUG=panicnil=1, recover alone would take panic(nil) for a return.
		if value := recover(); !returned {
			err = &retry.Failure{
				Class: retry.ClassPanic, Message: fmt.Sprint(value),
				Backtrace: strings.Split(strings.TrimSpace(string(debug.Stack())), "\n"),
			}
		}
	}()
	err = describe(run(ctx, &Job{
		ID: job.ID, Class: job.Class, Queue: job.List, Attempt: job.Attempt(), EnqueuedAt: job.EnqueuedAt,
		payload: job.Payload, args: job.Args,
	}))
	returned = true
	return err
}

func describe(err error) error {
	if err == nil {
		return nil
	}
	failure := handler.Describe(err)
	if marked, ok := errors.AsType[*markedError](err); ok {
		failure.Permanent, failure.Delay = marked.permanent, marked.delay
	}
	return &failure
}

func (w *Worker) dispatch(ctx context.Context, job *Job) error {
	if run := w.handlers[job.Class]; run != nil {
		return run(ctx, job)
	}
	// It is retried, since the next release may have the class.
	return &retry.Failure{Class: retry.ClassUnknownClass, Message: fmt.Sprintf("this worker has no handler for class %q", job.Class)}
}
