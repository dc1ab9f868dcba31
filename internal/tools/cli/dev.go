package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/fleet/autoscaler"
	"github.com/drover-queue/drover/internal/fleet/coordinator"
	"github.com/drover-queue/drover/internal/kube/resolve"
	"github.com/drover-queue/drover/internal/redis/sampling"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/dashboard"
	"github.com/drover-queue/drover/internal/tools/dev"
	"github.com/drover-queue/drover/internal/worker/logging"
)

// embeddedAddress is not Redis's own port, so that a real one can start beside it.
const embeddedAddress = "127.0.0.1:7379"

type devCommand struct {
	*options
	listen, redisListen string
	// fleets has the latest *health.Fleet of each *v1alpha1.Queue.
	fleets sync.Map
}

func newDev(o *options) *cobra.Command {
	c := &devCommand{options: o}
	cmd := &cobra.Command{
		Use:   "dev [QUEUE...] -f FILE",
		Short: "Run Queues on this machine, with autoscaling and the dashboard",
		Long: `Run Queues on this machine as the operator would, with processes in place of pods.

Without --redis, it starts an in-memory Redis whose jobs end with it, whatever the manifests say.
Ctrl-C lets running jobs finish, and a second one kills them.`,
		Example: `  drover dev -f queue.yaml
  drover dev -f deploy/ --redis redis://localhost:6379`,
		ValidArgsFunction: o.completeQueues,
		RunE:              func(cmd *cobra.Command, names []string) error { return c.run(cmd.Context(), names) },
	}
	addListenFlag(cmd, &c.listen)
	cmd.Flags().StringVar(&c.redisListen, "redis-listen", "", "address of the in-memory Redis (default: "+embeddedAddress+", or any free port if that is taken)")
	return cmd
}

func (c *devCommand) run(ctx context.Context, names []string) error {
	files, err := c.fileSource(ctx)
	if err != nil {
		return err
	}
	operator, err := c.plan(ctx, files, names)
	if err != nil {
		return err
	}
	if c.redisURL != "" {
		files.server = new(redisAt(c.redisURL))
	} else {
		embedded, err := bind(c.redisListen, embeddedAddress, dev.StartRedis)
		if err != nil {
			return err
		}
		defer embedded.Close()
		files.server = &config.Redis{URL: embedded.URL()}
		fmt.Fprintf(c.Out, "Redis:     %s (in memory)\n", embedded.URL())
	}
	operator.Redis = *files.server
	if operator.Conn, err = store.Dial(operator.Redis, store.Options{}); err != nil {
		return err
	}
	defer operator.Conn.Close()
	if _, err := operator.Conn.Queue(operator.Queues[0].Worker.Queue).Check(ctx); err != nil {
		return inPlainWords(err)
	}

	ctx, kill, stop := interruptTwice(ctx)
	defer stop()
	listener, err := c.listenForDashboard(ctx, c.listen)
	if err != nil {
		return err
	}
	conns := newConnections(files)
	defer conns.close()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return dashboard.Serve(ctx, listener, dashboardSource{conns: conns, names: names, localFleet: c.fleetOf}, c.logger())
	})
	group.Go(func() error { return operator.Run(ctx, kill) })
	return group.Wait()
}

// plan returns an Operator that lacks only its Redis.
func (c *devCommand) plan(ctx context.Context, files *fileSource, names []string) (operator dev.Operator, err error) {
	objects, err := someQueues(ctx, files, names)
	if err != nil {
		return operator, err
	}
	for _, q := range objects {
		queue, err := c.planQueue(files, q)
		if err != nil {
			return operator, err
		}
		operator.Queues = append(operator.Queues, queue)
	}
	operator.Output, operator.WorkerCommand = c.Err, []string{workerBeside()}
	if operator.WorkerCommand[0] == "" {
		self, err := os.Executable()
		if err != nil {
			return operator, err
		}
		operator.WorkerCommand = []string{self, runWorkerName}
	}
	operator.Log, err = logging.FromEnv()
	return operator, err
}

func (c *devCommand) planQueue(files *fileSource, q *v1alpha1.Queue) (dev.Queue, error) {
	settings, err := files.settings(q)
	if err != nil {
		return dev.Queue{}, err
	}
	queue := dev.Queue{
		Worker: resolve.Worker(q), Env: c.workerEnv(q), Scaling: resolve.Scaling(q), Settings: settings, Claim: resolve.Claim(q),
		Report: func(report coordinator.Report) { c.fleets.Store(q, localFleet(report)) },
	}
	for _, job := range files.RecurringJobs {
		owner, err := files.QueueOf(job)
		if err != nil {
			return queue, err
		}
		if owner == q {
			recurring, _ := resolve.Recurring(job, q) // Loading has checked it.
			queue.Recurring = append(queue.Recurring, recurring)
		}
	}
	return queue, nil
}

func (c *devCommand) fleetOf(q *v1alpha1.Queue) *health.Fleet {
	stored, _ := c.fleets.Load(q)
	fleet, _ := stored.(*health.Fleet)
	return fleet
}

func localFleet(report coordinator.Report) *health.Fleet {
	fleet := &health.Fleet{
		Replicas: report.Decision.Replicas, Ready: report.Fleet.Count(autoscaler.Ready), Starting: report.Starting(), Reason: report.Decision.Reason,
	}
	if err := report.Err(); err != nil {
		fleet.Problem = sampling.FindingOf(store.Diagnose(err))
	} else if report.Fleet.Count(autoscaler.Stuck) > 0 {
		fleet.Problem = &health.Finding{State: "CrashLoop", Cause: "Workers keep exiting. The output of drover dev says why."}
	}
	return fleet
}

// interruptTwice returns a context that ends at the first signal to stop, and one that ends at the second.
func interruptTwice(parent context.Context) (first, second context.Context, stop func()) {
	first, cancelFirst := context.WithCancel(parent)
	second, cancelSecond := context.WithCancel(context.WithoutCancel(parent))
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		<-signals
		cancelFirst()
		<-signals
		cancelSecond()
	}()
	return first, second, func() {
		signal.Stop(signals)
		close(signals)
	}
}
