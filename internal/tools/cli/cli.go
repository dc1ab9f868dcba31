// Package cli is the `drover` program. Each command has a file of its own, and
// reaches its Queues through a source: a cluster, or some files and a Redis.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/version"
)

// Streams are the program's standard streams.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Run runs a command line, which starts with the program's name, and returns the exit code.
func Run(ctx context.Context, args []string, streams Streams) int {
	root := newRoot(streams)
	root.SetArgs(args[1:])
	switch filepath.Base(args[0]) {
	case "kubectl-drover":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl drover"}
	case "kubectl_complete-drover": // kubectl runs this to complete `kubectl drover`.
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, args[1:]...))
	}
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(streams.Err, "error:", printableLines(strings.ReplaceAll(err.Error(), "\t", "  ")))
	return 1
}

func newRoot(streams Streams) *cobra.Command {
	root := &cobra.Command{
		Use:   "drover",
		Short: "Run and operate Sidekiq, Resque and Laravel job queues",
		Long: `Drover runs Sidekiq, Resque and Laravel job queues.

Commands act on the Queues of a cluster, with your kubeconfig.
With -f FILE --redis URL they act on the Queues in the file, and need no cluster.`,
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.Err)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee '%s --help' for usage", err, cmd.CommandPath())
	})

	o := &options{Streams: streams}
	o.addFlags(root)
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Look:", newStatus(o), newJobs(o), newExplain(o), newBatches(o), newDashboard(o))
	group("Act:", newEnqueue(o), newRetry(o), newCancel(o), newDelete(o), newPause(o), newResume(o), newRollout(o))
	group("Run without a cluster:", newDev(o), newWork(o), newValidate(o))
	group("Move in:", newImport(o), newDoctor(o))
	root.AddCommand(newVersion(), newRunWorker(), newServeDashboard(o))
	return root
}

// inPlainWords puts the cause of an error from Redis before its text.
func inPlainWords(err error) error {
	if err == nil {
		return nil
	}
	problem := store.Diagnose(err)
	if errors.Is(err, problem) {
		return problem
	}
	return fmt.Errorf("%w (%w)", problem, err)
}
