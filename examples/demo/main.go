// Command demo runs a Queue under `drover dev` and shows it scaling up,
// retrying a job and returning to zero. It fails unless it sees all three.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

const burst = 300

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
	for _, scene := range []func(context.Context, *stage) error{scaleUp, retry, scaleDown} {
		if err := scene(ctx, s); err != nil {
			return err
		}
	}
	heading("Done: %d jobs ran on up to %d workers, and none is left running.", s.now.Succeeded, s.mostWorkers)
	fmt.Println("The manifest was examples/demo/queue.yaml. examples/go, examples/http and examples/exec are places to start.")
	return nil
}

func scaleUp(ctx context.Context, s *stage) error {
	if err := s.await(ctx, "an idle Queue", func() bool { return s.now.Workers == 0 }); err != nil {
		return err
	}
	heading("A burst of %d jobs, 400 ms each. Drover starts the workers that it calls for.", burst)
	if _, err := s.drover(ctx, "enqueue", "ResizePhoto", "--count", strconv.Itoa(burst)); err != nil {
		return err
	}
	if err := s.await(ctx, "the burst to finish", func() bool { return s.now.Succeeded == burst }); err != nil {
		return err
	}
	if s.mostWorkers < 2 {
		return fmt.Errorf("the burst ran on %d worker", s.mostWorkers)
	}
	return nil
}

func retry(ctx context.Context, s *stage) error {
	heading("A job that fails. Its policy retries it after 1 s and 2 s, and then gives up.")
	id, err := s.drover(ctx, "enqueue", "ChargeCard", "[42]")
	if err != nil {
		return err
	}
	id = strings.TrimSpace(id)
	if err := s.await(ctx, "three failed attempts", func() bool { return s.now.Failed == 3 && s.now.Dead.Jobs == 1 }); err != nil {
		return err
	}
	timeline, err := s.drover(ctx, "explain", id)
	if err != nil {
		return err
	}
	fmt.Print(timeline)

	heading("The bank is back, so retry the dead job by hand.")
	if err := os.WriteFile(filepath.Join(s.dir, "bank-is-up"), nil, 0o600); err != nil {
		return err
	}
	if _, err := s.drover(ctx, "retry", id); err != nil {
		return err
	}
	return s.await(ctx, "the retry to succeed", func() bool { return s.now.Succeeded == burst+1 })
}

func scaleDown(ctx context.Context, s *stage) error {
	heading("With no work left, the fleet returns to zero.")
	return s.await(ctx, "the last worker to stop", func() bool { return s.now.Workers == 0 })
}

func heading(format string, args ...any) { fmt.Printf("\n== "+format+"\n", args...) }
