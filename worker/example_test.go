package worker_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/drover-queue/drover/client"
	"github.com/drover-queue/drover/worker"
)

func Example() {
	ctx, done := queueWith(client.Job{Class: "WelcomeMail", Args: []any{42, "fr"}})

	// The fields take the arguments of WelcomeMail.perform_async(42, "fr") in order.
	type welcome struct {
		UserID int
		Locale string
	}
	var w worker.Worker
	worker.Handle(&w, "WelcomeMail", func(_ context.Context, _ *worker.Job, args welcome) error {
		fmt.Println("welcoming user", args.UserID, "in", args.Locale)
		done()
		return nil
	})
	if err := w.Run(ctx); err != nil {
		log.Fatal(err)
	}
	// Output: welcoming user 42 in fr
}

func ExampleWorker_Use() {
	ctx, done := queueWith(client.Job{Class: "Charge", Args: []any{-5}})

	var w worker.Worker
	w.Use(func(next worker.Handler) worker.Handler {
		return func(ctx context.Context, job *worker.Job) error {
			defer done()
			err := next(ctx, job)
			fmt.Println(job.Class, "ended with:", err)
			return err
		}
	})
	worker.Handle(&w, "Charge", func(_ context.Context, _ *worker.Job, cents int) error {
		if cents <= 0 {
			return worker.Permanent(errors.New("nothing to charge"))
		}
		return nil
	})
	if err := w.Run(ctx); err != nil {
		log.Fatal(err)
	}
	// Output: Charge ended with: nothing to charge
}

func ExampleRetryAfter() {
	ctx, done := queueWith(client.Job{Class: "Sync"})

	var w worker.Worker
	worker.Handle(&w, "Sync", func(_ context.Context, job *worker.Job, _ struct{}) error {
		fmt.Println("attempt", job.Attempt)
		if job.Attempt == 1 {
			return worker.RetryAfter(10*time.Millisecond, errors.New("rate limited"))
		}
		done()
		return nil
	})
	if err := w.Run(ctx); err != nil {
		log.Fatal(err)
	}
	// Output:
	// attempt 1
	// attempt 2
}
