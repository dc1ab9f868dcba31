// Command drover-operator reconciles Drover's kinds, scales their workers, and
// does the upkeep that an empty fleet cannot.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/drover-queue/drover/internal/operator/manager"
	"github.com/drover-queue/drover/internal/version"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "drover-operator:", err)
		os.Exit(1)
	}
}

func run() error {
	if len(os.Args) > 1 && os.Args[1] == "setup-redis" {
		return setUpRedis(signals.SetupSignalHandler(), os.Args[2:])
	}
	var opts manager.Options
	var level slog.Level
	flag.StringVar(&opts.WorkerImage, "worker-image", "", "image that supplies drover-worker to pods (required)")
	flag.Func("watch-namespaces", "comma-separated `namespaces` to serve (default all)", appendTo(&opts.Namespaces))
	flag.Func("allowed-redis-hosts", "comma-separated `hosts`, *.suffix patterns and CIDR ranges to dial (default any)", appendTo(&opts.AllowedRedisHosts))
	flag.BoolVar(&opts.PodDeletionCost, "pod-deletion-cost", true, "annotate busy pods before shrinking, so that idle ones go first")
	flag.StringVar(&opts.MetricsAddress, "metrics-bind-address", ":8080", "address of /metrics, or 0 for none")
	flag.StringVar(&opts.ProbeAddress, "health-probe-bind-address", ":8081", "address of /healthz and /readyz, or 0 for none")
	flag.BoolVar(&opts.LeaderElect, "leader-elect", true, "act only while holding the lease")
	flag.StringVar(&opts.LeaseName, "leader-elect-resource-name", "", "name of the lease (default drover-operator)")
	flag.StringVar(&opts.LeaseNamespace, "leader-elect-resource-namespace", "", "namespace of the lease (default the pod's own)")
	flag.DurationVar(&opts.LeaseDuration, "leader-elect-lease-duration", 15*time.Second, "how long a standby waits for a leader that has died")
	flag.TextVar(&level, "log-level", slog.LevelInfo, "debug, info, warn or error")
	showVersion := flag.Bool("version", false, "print the version and exit")
	flag.Parse()

	switch {
	case *showVersion:
		fmt.Println("drover-operator", version.String())
		return nil
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case opts.WorkerImage == "":
		return errors.New("--worker-image is required")
	}

	log := slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	slog.SetDefault(log)
	ctrllog.SetLogger(logr.FromSlogHandler(log.Handler()))
	klog.SetSlogLogger(log)

	cluster, err := config.GetConfig()
	if err != nil {
		return err
	}
	log.Info("starting", "version", version.String())
	return manager.Run(signals.SetupSignalHandler(), cluster, opts, log)
}

func appendTo(list *[]string) func(string) error {
	return func(value string) error {
		*list = append(*list, strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' })...)
		return nil
	}
}
