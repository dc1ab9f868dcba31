// Command jobs is the demo's worker.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/drover-queue/drover/client"
	"github.com/drover-queue/drover/worker"
)

// order is a job's arguments, in their order.
type order struct{ Customer string }

func resizePhoto(context.Context, *worker.Job, order) error {
	time.Sleep(400 * time.Millisecond)
	return nil
}

// publishAlbum is the callback of a batch of photos.
func publishAlbum(_ context.Context, _ *worker.Job, photos struct{ Status client.BatchStatus }) error {
	fmt.Printf("   PublishAlbum is called back: %d of %d photos are ready.\n", photos.Status.Jobs.Succeeded, photos.Status.Jobs.Total)
	return nil
}

func chargeCard(_ context.Context, job *worker.Job, _ order) error {
	if job.Attempt < 3 {
		return errors.New("the bank did not answer")
	}
	return nil
}

func exportEverything(ctx context.Context, _ *worker.Job, _ order) error {
	select {
	case <-time.After(time.Hour):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func main() {
	var w worker.Worker
	worker.Handle(&w, "ResizePhoto", resizePhoto)
	worker.Handle(&w, "PublishAlbum", publishAlbum)
	worker.Handle(&w, "ChargeCard", chargeCard)
	worker.Handle(&w, "ExportEverything", exportEverything)
	if err := w.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
