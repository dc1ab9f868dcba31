// Command jobs is the demo's worker.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"time"

	"github.com/drover-queue/drover/worker"
)

func resizePhoto(context.Context, *worker.Job, struct{}) error {
	time.Sleep(400 * time.Millisecond)
	return nil
}

// chargeCard fails until the demo mends the bank, by creating a file.
func chargeCard(context.Context, *worker.Job, int) error {
	if _, err := os.Stat("bank-is-up"); err != nil {
		return errors.New("the bank did not answer")
	}
	return nil
}

func main() {
	var w worker.Worker
	worker.Handle(&w, "ResizePhoto", resizePhoto)
	worker.Handle(&w, "ChargeCard", chargeCard)
	if err := w.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
