// Package outages_test causes outages under a real API server, operator, Redis, workers and
// Prometheus, and checks that every surface says the same of them. Only the kubelet is a stand-in.
package outages_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	clientconfig "sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/operator/manager"
	"github.com/drover-queue/drover/internal/tools/cli"
	"github.com/drover-queue/drover/internal/worker/launch"
)

// These make the test binary run as an operator with some Options, as a worker that listens on an address, or as the CLI.
const (
	envOperator = "DROVER_TEST_OPERATOR"
	envWorker   = "DROVER_TEST_WORKER"
	envCLI      = "DROVER_TEST_CLI"
)

const patience = 3 * time.Minute

var (
	admin      client.Client
	apiServer  *rest.Config
	kubeconfig string
)

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	var err error
	switch {
	case os.Getenv(envOperator) != "":
		err = runOperator()
	case os.Getenv(envWorker) != "":
		err = runWorker()
	case os.Getenv(envCLI) != "":
		os.Exit(cli.Run(context.Background(), os.Args, cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
	default:
		err = runTests(m)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runOperator() error {
	var opts manager.Options
	cluster, err := clientconfig.GetConfig()
	if err := errors.Join(err, json.Unmarshal([]byte(os.Getenv(envOperator)), &opts)); err != nil {
		return err
	}
	return manager.Run(signals.SetupSignalHandler(), cluster, opts, slog.Default())
}

func runWorker() error {
	cfg, err := config.FromEnv()
	if err != nil {
		return err
	}
	cfg.Listen = os.Getenv(envWorker) // Here all pods share one network.
	return launch.Run(context.Background(), cfg)
}

func runTests(m *testing.M) (err error) {
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		return errors.New("these tests need etcd and kube-apiserver: set KUBEBUILDER_ASSETS, or run `make test`")
	}
	// The cases mostly wait.
	if err := flag.Set("test.parallel", "32"); err != nil {
		return err
	}
	env := &envtest.Environment{
		CRDDirectoryPaths: []string{"../../config/crd/bases"}, CRDInstallOptions: envtest.CRDInstallOptions{MaxTime: patience},
		UseExistingCluster: new(false), ControlPlaneStartTimeout: patience, ControlPlaneStopTimeout: patience,
	}
	apiServer, err = env.Start()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, env.Stop()) }()
	kubeconfig = filepath.Join(env.ControlPlane.APIServer.CertDir, "admin.kubeconfig")
	if err := errors.Join(v1alpha1.AddToScheme(scheme.Scheme), os.WriteFile(kubeconfig, env.KubeConfig, 0o600)); err != nil {
		return err
	}
	admin, err = client.New(apiServer, client.Options{})
	if err == nil && m.Run() != 0 {
		err = errors.New("tests failed")
	}
	return err
}
