package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/kube/resolve"
	"github.com/drover-queue/drover/internal/tools/dashboard"
	"github.com/drover-queue/drover/internal/worker/engine"
)

const (
	dashboardAddress = "127.0.0.1:7878"
	anyPort          = "127.0.0.1:0"
)

func newDashboard(o *options) *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "dashboard [QUEUE...]",
		Short: "Serve the web dashboard on this machine",
		Example: `  drover dashboard -A
  drover dashboard -f queue.yaml --redis redis://localhost:6379`,
		ValidArgsFunction: o.completeQueues,
		RunE: func(cmd *cobra.Command, names []string) error {
			conns, err := o.connect(cmd.Context())
			if err != nil {
				return err
			}
			defer conns.close()
			if _, err := conns.queues(cmd.Context(), names); err != nil {
				return err
			}
			ctx, stop := engine.UntilStopped(cmd.Context())
			defer stop()
			listener, err := o.listenForDashboard(ctx, address)
			if err != nil {
				return err
			}
			return dashboard.Serve(ctx, listener, dashboardSource{conns: conns, names: names}, o.logger())
		},
	}
	o.addAllNamespaces(cmd)
	addListenFlag(cmd, &address)
	return cmd
}

func addListenFlag(cmd *cobra.Command, address *string) {
	cmd.Flags().StringVar(address, "listen", "", "loopback address of the dashboard (default: "+dashboardAddress+", or any free port if that is taken)")
}

func (o *options) listenForDashboard(ctx context.Context, address string) (net.Listener, error) {
	listener, err := bind(address, dashboardAddress, func(address string) (net.Listener, error) { return dashboard.Listen(ctx, address) })
	if err == nil {
		fmt.Fprintf(o.Out, "Dashboard: http://%s\n", listener.Addr())
	}
	return listener, err
}

// bind listens where the user chose, or else on the usual address or any free port.
func bind[T any](chosen, usual string, listen func(address string) (T, error)) (T, error) {
	if chosen != "" {
		return listen(chosen)
	}
	server, err := listen(usual)
	if errors.Is(err, syscall.EADDRINUSE) {
		return listen(anyPort)
	}
	return server, err
}

// dashboardSource is a source as the dashboard sees it.
type dashboardSource struct {
	conns *connections
	names []string
	// localFleet, if set, takes the place of what an operator reports.
	localFleet func(*v1alpha1.Queue) *health.Fleet
}

func (s dashboardSource) Queues(ctx context.Context) ([]dashboard.Queue, error) {
	objects, err := s.conns.queues(ctx, s.names)
	if err != nil {
		return nil, err
	}
	s.conns.keepOnly(objects)
	queues := make([]dashboard.Queue, len(objects))
	var group errgroup.Group
	group.SetLimit(parallelQueues)
	for i, declared := range resolve.Declared(objects) {
		q := objects[i]
		if s.localFleet != nil {
			declared.Fleet = s.localFleet(q)
		}
		group.Go(func() error {
			queue, err := s.conns.open(ctx, q)
			// A file's spec.paused is only how the Queue starts: Redis has the last word.
			paused := q.Spec.Paused && inCluster(q)
			queues[i] = dashboard.Queue{
				Declared: declared, Store: queue, Err: err, Paused: paused,
				NoHooks: resolve.NoHooks(q), Native: q.Spec.Worker.Handler.Native != nil, Scaling: resolve.Scaling(q), Rollout: q.Status.Rollout,
			}
			return nil
		})
	}
	return queues, group.Wait()
}

func (s dashboardSource) SetPaused(ctx context.Context, name string, paused bool) error {
	q, err := oneQueue(ctx, s.conns, []string{name}, "")
	if err != nil {
		return err
	}
	if err := s.conns.setPaused(ctx, q, paused); err != nil {
		return err
	}
	return awaitInForce(ctx, s.conns, s.names, []*v1alpha1.Queue{q}, paused, pauseTimeout)[name]
}
