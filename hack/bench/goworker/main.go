// Command goworker has the benchmark's Go jobs. It is a program of its own so that its memory is a user's.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/drover-queue/drover/worker"
)

var errFirst = errors.New("the first attempt fails")

func main() {
	var w worker.Worker
	worker.Handle(&w, "Empty", func(context.Context, *worker.Job, struct{ N int }) error { return nil })
	worker.Handle(&w, "Typed", func(context.Context, *worker.Job, struct {
		N       int
		Text    string
		Options map[string]string
	},
	) error {
		return nil
	})
	worker.Handle(&w, "FailOnce", func(_ context.Context, job *worker.Job, _ struct{ N int }) error {
		if job.Attempt == 1 {
			return errFirst
		}
		return nil
	})
	worker.Handle(&w, "Fail", func(context.Context, *worker.Job, struct{}) error { return errFirst })
	worker.Handle(&w, "DownUntil", func(_ context.Context, _ *worker.Job, back int64) error {
		time.Sleep(50 * time.Millisecond)
		if time.Now().Unix() < back {
			return errors.New("the dependency is down")
		}
		return nil
	})
	// Sleep prints the nanoseconds at which it started and ended, and the time and key that it was given.
	worker.Handle(&w, "Sleep", func(ctx context.Context, _ *worker.Job, args struct{ Nanoseconds, Due, Key int64 }) error {
		start := time.Now()
		select {
		case <-time.After(time.Duration(args.Nanoseconds)):
		case <-ctx.Done():
		}
		fmt.Println(start.UnixNano(), time.Now().UnixNano(), args.Due, args.Key)
		return nil
	})
	if err := w.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
