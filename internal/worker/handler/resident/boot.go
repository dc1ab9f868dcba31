package resident

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/handler/examine"
)

// loadError is the end of a PHP process that was loading the app.
type loadError struct {
	exit Exit
	// cause is in the app's words, which can hold a secret.
	cause string
}

func (e *loadError) summary() string { return "PHP " + e.exit.String() + " while loading the app" }
func (e *loadError) Error() string   { return WithCause(e.summary(), e.cause) }

// WithCause adds the cause of an exit, if one is known.
func WithCause(what, cause string) string {
	if cause == "" {
		return what
	}
	return what + ": " + cause
}

// Await makes a request of a process that runs no job, and waits for the event. It kills the process if ctx ends first.
func (p *Process[R]) Await(ctx context.Context, request any, event string) (R, error) {
	defer context.AfterFunc(ctx, p.Kill)()
	p.Send(request, "")
	for fatal := ""; ; {
		next, _ := p.Next(nil)
		switch reply := next.common(); reply.Event {
		case event:
			return next, nil
		case EventFatal:
			fatal = reply.Message
		case EventGone:
			return next, cmp.Or[error](context.Cause(ctx), &loadError{reply.Exit, cmp.Or(fatal, p.Stderr.Take())})
		}
	}
}

// Heed logs a report's warnings, and returns its fatal findings as an error.
func Heed(report examine.Report, log *slog.Logger) (err error) {
	for _, finding := range report.Findings {
		if finding.Fatal {
			err = errors.Join(err, fmt.Errorf("%s: %s", finding.Cause, finding.Remedy))
		} else {
			log.Warn(finding.Cause, "remedy", finding.Remedy)
		}
	}
	return err
}

// ForDoctor makes an app that does not load a part of the report, and no error.
func ForDoctor(ctx context.Context, report examine.Report, err error) (examine.Report, error) {
	switch _, failed := errors.AsType[*loadError](err); {
	case failed:
		return examine.Report{Failure: err.Error()}, nil
	case ctx.Err() != nil:
		return examine.Report{}, nil
	default:
		return report, err
	}
}

// BootOthers boots every slot but the first, which goes alone so that a broken app is reported once and a cache is warmed once.
func BootOthers(ctx context.Context, slots int, boot func(ctx context.Context, slot int) error) error {
	others, ctx := errgroup.WithContext(ctx)
	others.SetLimit(runtime.GOMAXPROCS(0))
	for slot := 1; slot < slots; slot++ {
		others.Go(func() error { return boot(ctx, slot) })
	}
	return others.Wait()
}

// CannotBoot returns the function that turns the failure of a later boot into a *handler.Unavailable.
func CannotBoot(log *slog.Logger) func(error) error {
	// An app that will not load must not fill the log.
	sometimes := &rate.Sometimes{Interval: time.Minute}
	return func(err error) error {
		detail := err.Error()
		if failed, ok := errors.AsType[*loadError](err); ok {
			sometimes.Do(func() { log.Warn("the app no longer loads", "error", err) })
			detail = failed.summary()
		}
		return &handler.Unavailable{Cause: capacity.HandlerAway, Detail: detail}
	}
}
