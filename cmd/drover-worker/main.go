// Command drover-worker is the program in a Queue's pods. Its environment says what to run.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/drover-queue/drover/internal/version"
	"github.com/drover-queue/drover/internal/worker/launch"
)

func main() {
	var code int
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 0 && os.Getpid() == 1:
		code, err = launch.Init()
	case len(args) == 0:
		err = launch.RunFromEnv(context.Background())
	case len(args) == 1 && args[0] == "start":
		code, err = launch.Start(launch.StopSocket)
	case len(args) == 1 && args[0] == "stop":
		err = launch.Stop(context.Background(), launch.StopSocket, 1)
	case len(args) > 1 && args[0] == "sidecar":
		code, err = launch.Sidecar(args[1:], launch.SidecarGrace)
	case len(args) == 2 && args[0] == "install":
		err = launch.Install(args[1])
	case args[0] == "version" || args[0] == "--version":
		fmt.Println(launch.Program, version.String())
	default:
		err = errors.New("usage: drover-worker [install DIR | start | stop | sidecar COMMAND... | version]; to run a manifest, use `drover work -f queue.yaml`")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, launch.Program+":", err)
		code = 1
	}
	os.Exit(code)
}
