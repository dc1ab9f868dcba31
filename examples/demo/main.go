// Command demo runs a Queue under `drover dev` and shows it scaling up for a batch, serving a
// second customer fairly, retrying a job, cancelling another and returning to zero. It fails if a step does.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"
)

const photos = 400

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "The demo failed:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer cancel()
	dir, err := os.MkdirTemp("", "drover-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	fmt.Println("Building drover and the demo's worker. The first build takes a few minutes.")
	s := &stage{dir: dir}
	if err := s.build(ctx); err != nil {
		return err
	}
	heading("A Queue with no jobs has no workers.")
	stop, err := s.start(ctx)
	defer stop()
	if err != nil {
		return err
	}
	for _, scene := range []func(context.Context, *stage) error{burst, retry, cancelJob, scaleDown} {
		if err := scene(ctx, s); err != nil {
			return err
		}
	}
	heading("Done: %d jobs ran on up to %d workers, and none is left running.", s.now.Succeeded, s.mostWorkers)
	fmt.Println("The manifest was examples/demo/queue.yaml. examples/go, examples/http and examples/exec are places to start.")
	return nil
}

// burst shows scaling, fairness and a batch's callback.
func burst(ctx context.Context, s *stage) error {
	heading("One customer uploads %d photos, as a batch. Drover starts the workers that they call for.", photos)
	if _, err := s.drover(ctx, "enqueue", "ResizePhoto", `["bigco"]`, "--count", strconv.Itoa(photos), "--on-success", "PublishAlbum"); err != nil {
		return err
	}
	if err := s.await(ctx, "the first photos", func() bool { return s.now.Succeeded > 0 }); err != nil {
		return err
	}

	heading("Another customer uploads one photo. The Queue is fair, so it does not wait behind the others.")
	id, err := s.drover(ctx, "enqueue", "ResizePhoto", `["ada"]`)
	if err != nil {
		return err
	}
	if err := s.await(ctx, "the burst and its callback", func() bool { return s.now.Succeeded == photos+2 }); err != nil {
		return err
	}
	if s.mostWorkers < 2 {
		return fmt.Errorf("the burst ran on %d worker", s.mostWorkers)
	}

	heading("The batch has called back once. Finished jobs are on record, so see how long Ada's photo waited.")
	return s.show(ctx, "explain", id)
}

func retry(ctx context.Context, s *stage) error {
	heading("A job fails twice. Its policy retries it after 1 s and 2 s.")
	id, err := s.drover(ctx, "enqueue", "ChargeCard", `["ada"]`)
	if err != nil {
		return err
	}
	if err := s.await(ctx, "the third attempt", func() bool { return s.now.Failed == 2 && s.now.Succeeded == photos+3 }); err != nil {
		return err
	}
	return s.show(ctx, "explain", id)
}

func cancelJob(ctx context.Context, s *stage) error {
	heading("A job would run for an hour. Cancel it: it is stopped, and kept dead in case you want it back.")
	id, err := s.drover(ctx, "enqueue", "ExportEverything", `["bigco"]`)
	if err != nil {
		return err
	}
	if err := s.await(ctx, "the export to start", func() bool { return s.now.Running == 1 }); err != nil {
		return err
	}
	if err := s.show(ctx, "cancel", id, "--yes"); err != nil {
		return err
	}
	return s.await(ctx, "the export to stop", func() bool { return s.now.Running == 0 && s.now.Dead.Jobs == 1 })
}

func scaleDown(ctx context.Context, s *stage) error {
	heading("With no work left, the fleet returns to zero.")
	return s.await(ctx, "the last worker to stop", func() bool { return s.now.Workers == 0 })
}

func heading(format string, args ...any) { fmt.Printf("\n== "+format+"\n", args...) }
