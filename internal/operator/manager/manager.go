// Package manager runs the operator's process: its cache, lease, probes and metrics, and the controllers within them.
package manager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/fleet/coordinator"
	"github.com/drover-queue/drover/internal/fleet/upkeep"
	"github.com/drover-queue/drover/internal/kube/dialpolicy"
	"github.com/drover-queue/drover/internal/operator/controllers"
	"github.com/drover-queue/drover/internal/redis/pool"
)

const (
	operatorName     = "drover-operator"
	ownNamespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"
	// gcPercent is half of Go's own. Most of the heap is caches that last, and the operator has CPU to spare.
	gcPercent = 50
)

// Options configure the operator.
type Options struct {
	// WorkerImage supplies drover-worker to pods.
	WorkerImage string
	// Namespaces confines the operator. Empty means all of them.
	Namespaces []string
	// AllowedRedisHosts holds host names, *.suffix patterns, addresses and CIDR ranges. Empty allows all.
	AllowedRedisHosts []string
	// PodDeletionCost marks busy pods before a fleet shrinks, so that idle ones go first.
	PodDeletionCost bool
	// MetricsAddress and ProbeAddress are where to listen, or "0" for nowhere.
	MetricsAddress, ProbeAddress string

	LeaderElect bool
	// LeaseName defaults to drover-operator, and LeaseNamespace to that of the operator's pod.
	LeaseName, LeaseNamespace string
	// LeaseDuration is how long a standby waits for a leader that has died.
	LeaseDuration time.Duration
}

// Run operates until ctx ends or leadership is lost. The process must then exit.
func Run(ctx context.Context, cluster *rest.Config, opts Options, log *slog.Logger) error {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	allowed, err := dialpolicy.ParseAllowList(opts.AllowedRedisHosts)
	if err != nil {
		return err
	}
	opts.LeaseName = cmp.Or(opts.LeaseName, operatorName)
	if opts.LeaderElect && opts.LeaseNamespace == "" {
		own, err := os.ReadFile(ownNamespaceFile)
		if err != nil {
			return fmt.Errorf("outside a pod, the lease needs a namespace: %w", err)
		}
		opts.LeaseNamespace = string(own)
	}
	mgr, err := newManager(cluster, opts)
	if err != nil {
		return err
	}
	conns := pool.New()
	defer conns.Close()
	work := coordinator.New(coordinator.Options{Log: log, Metrics: upkeep.NewMetrics(metrics.Registry)})
	defer work.Close()

	leading := promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{Name: "drover_operator_leading", Help: "Whether this operator is the one at work."})
	err = errors.Join(
		// The work on Redis ends before the manager gives up its lease.
		mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			leading.Set(1)
			<-ctx.Done()
			work.Close()
			return nil
		})),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("ping", healthz.Ping),
		controllers.Setup(ctx, mgr, controllers.Options{
			WorkerImage: opts.WorkerImage, PodDeletionCost: opts.PodDeletionCost,
			AllowedHosts: allowed, Conns: conns, Coordinator: work, Events: mgr.GetEventRecorder(operatorName),
		}),
	)
	if err != nil {
		return fmt.Errorf("setting up the controllers: %w", err)
	}
	if err := mgr.Start(ctx); err != nil || !opts.LeaderElect {
		return err
	}
	return handOver(ctx, mgr, opts)
}

func newManager(cluster *rest.Config, opts Options) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), appsv1.AddToScheme(scheme), coordinationv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	caching, err := cacheOptions(opts.Namespaces)
	if err != nil {
		return nil, err
	}
	return manager.New(cluster, manager.Options{
		Scheme:                 scheme,
		Cache:                  caching,
		Client:                 client.Options{FieldOwner: operatorName},
		Controller:             ctrlconfig.Controller{MaxConcurrentReconciles: 8},
		Metrics:                metricsserver.Options{BindAddress: opts.MetricsAddress},
		HealthProbeBindAddress: opts.ProbeAddress,

		LeaderElection:                opts.LeaderElect,
		LeaderElectionID:              opts.LeaseName,
		LeaderElectionNamespace:       opts.LeaseNamespace,
		LeaderElectionReleaseOnCancel: true,
		// These keep the proportions of Kubernetes's own 15, 10 and 2 seconds.
		LeaseDuration: &opts.LeaseDuration,
		RenewDeadline: new(opts.LeaseDuration * 10 / 15),
		RetryPeriod:   new(opts.LeaseDuration * 2 / 15),
	})
}
