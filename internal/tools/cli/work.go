package cli

import (
	"cmp"
	"context"
	"debug/buildinfo"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/kube/resolve"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/worker/launch"
)

// runWorkerName is the hidden command that stands in for a missing drover-worker.
const runWorkerName = "run-worker"

func newWork(o *options) *cobra.Command {
	var listen string
	cmd := &cobra.Command{
		Use:   "work [QUEUE] -f FILE --redis URL",
		Short: "Run one worker",
		Long: `Run one worker for a Queue, in the current directory and environment.

SIGTERM or Ctrl-C stops it fetching, and it exits when its running jobs have ended.`,
		Example:           "  drover work -f queue.yaml --redis redis://localhost:6379",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: o.completeQueues,
		RunE: func(cmd *cobra.Command, args []string) error {
			worker, err := o.prepareWorker(cmd.Context(), args)
			if err != nil {
				return err
			}
			worker.Listen = listen
			if program := workerBeside(); program != "" {
				return launch.Become([]string{program}, worker)
			}
			return launch.Run(cmd.Context(), worker)
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "", "address for /healthz, /readyz and /metrics, such as :9090")
	return cmd
}

// prepareWorker also puts the Queue's variables in this process's environment.
func (o *options) prepareWorker(ctx context.Context, names []string) (worker config.Worker, err error) {
	files, err := o.fileSource(ctx)
	if err != nil {
		return worker, err
	}
	q, err := oneQueue(ctx, files, names, "as an argument")
	if err != nil {
		return worker, err
	}
	settings, err := files.settings(q)
	if err != nil {
		return worker, err
	}
	worker = resolve.Worker(q)
	worker.Settings = &settings
	if worker.Processes().Elastic() {
		worker.TargetWait = resolve.Scaling(q).TargetWait
	}
	if worker.Redis, _, err = files.redis(ctx, q); err != nil {
		return worker, err
	}
	// A bad URL is better found before the app has taken its time to boot.
	conn, err := store.Dial(worker.Redis, store.Options{})
	if err != nil {
		return worker, err
	}
	defer conn.Close()
	revision := cmp.Or(os.Getenv(config.EnvRevision), config.Revision(q.Spec.Worker))
	for _, variable := range append(o.workerEnv(q), config.EnvRevision+"="+revision) {
		name, value, _ := strings.Cut(variable, "=")
		if err := os.Setenv(name, value); err != nil {
			return worker, err
		}
	}
	return worker, nil
}

func newRunWorker() *cobra.Command {
	return &cobra.Command{
		Use:    runWorkerName,
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE:   func(cmd *cobra.Command, _ []string) error { return launch.RunFromEnv(cmd.Context()) },
	}
}

// workerBeside returns the drover-worker that was built with this program, or "".
// It links no Kubernetes code, so it needs a fraction of the memory.
func workerBeside() string {
	self, err := os.Executable()
	if err != nil {
		return ""
	}
	self, err = filepath.EvalSymlinks(self)
	if err != nil {
		return ""
	}
	program := filepath.Join(filepath.Dir(self), launch.Program)
	theirs, err := buildinfo.ReadFile(program)
	if ours, known := debug.ReadBuildInfo(); err != nil || !known || theirs.Main != ours.Main {
		return ""
	}
	return program
}
