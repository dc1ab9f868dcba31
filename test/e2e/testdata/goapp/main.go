// Command goapp keeps the same ledger as ../app, under the go handler, where a job shares its process with the worker.
package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"log"
	"os"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/worker"
)

type args struct {
	ID      int
	Seconds float64
}

func main() {
	options, err := redis.ParseURL(os.Getenv(config.EnvRedisURL))
	if err != nil {
		log.Fatal(err)
	}
	ledger := redis.NewClient(options)

	var w worker.Worker
	handle := func(class string, run func(args)) {
		worker.Handle(&w, class, func(ctx context.Context, _ *worker.Job, a args) error {
			if err := ledger.HIncrBy(ctx, "started", strconv.Itoa(a.ID), 1).Err(); err != nil {
				return err
			}
			if os.Getenv("RELEASE") == "bad" {
				return errors.Join(errors.New("a bad release"), ledger.Incr(ctx, "failed_runs").Err())
			}
			run(a)
			return ledger.HIncrBy(ctx, "done", strconv.Itoa(a.ID), 1).Err()
		})
	}
	handle("Nap", func(a args) { time.Sleep(time.Duration(a.Seconds * float64(time.Second))) })
	handle("Glutton", func(args) {
		var eaten [][]byte
		for run := rand.Text(); len(eaten) < 100; {
			// The last of these is just before the kill.
			ledger.ZAdd(context.Background(), "last_alive", redis.Z{Member: run, Score: float64(time.Now().UnixMilli())})
			eaten = append(eaten, bytes.Repeat([]byte("x"), 10<<20))
		}
	})
	if err := w.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
