// Command drover is Drover's CLI. Under the name kubectl-drover it is `kubectl drover`.
package main

import (
	"context"
	"os"

	"github.com/drover-queue/drover/internal/tools/cli"
)

func main() {
	os.Exit(cli.Run(context.Background(), os.Args, cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
