// Worker runs the fault suite's jobs, and writes each run to the ledger.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/drover-queue/drover/test/chaos/ledger"
	"github.com/drover-queue/drover/worker"
)

func main() {
	path := flag.String("ledger", "", "the ledger's file")
	number := flag.Int("number", 0, "this worker's number, from 0")
	flag.Parse()
	book, err := ledger.Open(*path, *number)
	if err != nil {
		log.Fatal(err)
	}

	var w worker.Worker
	var stuck sync.Map
	worker.Handle(&w, ledger.EmptyClass, func(context.Context, *worker.Job, struct{}) error { return nil })
	worker.Handle(&w, ledger.PlannedClass, func(ctx context.Context, job *worker.Job, plan ledger.Plan) error {
		book.Record(plan.ID, job.Attempt, ledger.Started)
		if plan.Ending == ledger.Stick && *number == 0 {
			if _, again := stuck.LoadOrStore(plan.ID, nil); !again {
				plan.Millis = int(time.Hour.Milliseconds())
			}
		}
		select {
		case <-time.After(time.Duration(plan.Millis) * time.Millisecond):
		case <-ctx.Done():
			book.Record(plan.ID, job.Attempt, ledger.Interrupted)
			return ctx.Err()
		}
		end := plan.End(job.Attempt)
		book.Record(plan.ID, job.Attempt, end)
		return conclude(end)
	})
	if err := handleWorkflows(&w, *path); err != nil {
		log.Fatal(err)
	}
	if err := w.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func conclude(end ledger.Event) error {
	switch end {
	case ledger.Failed:
		return errors.New("a planned failure")
	case ledger.Refused:
		return worker.Permanent(errors.New("a planned refusal"))
	case ledger.Discarded:
		return ledger.GoneError{}
	case ledger.Crashed:
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL) // A process may always signal itself.
		select {}
	default:
		return nil
	}
}
