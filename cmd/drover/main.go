// Command drover is Drover's CLI. Under the name kubectl-drover it is `kubectl drover`.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/drover-queue/drover/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	os.Exit(cli.Run(ctx, os.Args, cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
