package controllers_test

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

	"github.com/go-logr/logr"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	"sigs.k8s.io/yaml"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/operator/manager"
)

// envOperator makes the test binary run as an operator with these Options, so that tests can kill it.
const envOperator = "DROVER_TEST_OPERATOR"

const operatorName = "drover-operator"

// One API server serves all tests. Each has its own namespace, Redis and operator.
var (
	admin client.Client
	// operatorKubeconfig has only the rights of config/rbac/role.yaml, and the lease.
	operatorKubeconfig string
)

func TestMain(m *testing.M) {
	run := func() error { return runTests(m) }
	if options := os.Getenv(envOperator); options != "" {
		run = func() error { return runOperator(options) }
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runOperator(options string) error {
	var opts manager.Options
	cluster, err := config.GetConfig()
	if err := errors.Join(err, json.Unmarshal([]byte(options), &opts)); err != nil {
		return err
	}
	ctrllog.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	return manager.Run(signals.SetupSignalHandler(), cluster, opts, slog.Default())
}

func runTests(m *testing.M) (err error) {
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		return errors.New("these tests need etcd and kube-apiserver: set KUBEBUILDER_ASSETS, or run `make test`")
	}
	// The tests mostly wait, so more can run at once than there are cores.
	if err := flag.Set("test.parallel", "8"); err != nil {
		return err
	}
	ctrllog.SetLogger(logr.Discard())
	env := &envtest.Environment{
		CRDDirectoryPaths:        []string{"../../../config/crd/bases"},
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: patience},
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: 3 * patience,
		ControlPlaneStopTimeout:  patience,
	}
	cluster, err := env.Start()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, env.Stop()) }()
	if err := v1alpha1.AddToScheme(scheme.Scheme); err != nil {
		return err
	}
	if admin, err = client.New(cluster, client.Options{FieldValidation: metav1.FieldValidationStrict}); err != nil {
		return err
	}
	if err := addOperatorUser(env); err != nil {
		return err
	}
	if m.Run() != 0 {
		return errors.New("tests failed")
	}
	return nil
}

func addOperatorUser(env *envtest.Environment) error {
	var role rbacv1.ClusterRole
	text, err := os.ReadFile("../../../config/rbac/role.yaml")
	if err := errors.Join(err, yaml.Unmarshal(text, &role)); err != nil {
		return err
	}
	role.Rules = append(role.Rules,
		rbacv1.PolicyRule{APIGroups: []string{"coordination.k8s.io"}, Resources: []string{"leases"}, Verbs: []string{"get", "create", "update"}},
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"events"}, Verbs: []string{"create", "patch"}})
	if err := admin.Create(context.Background(), &role); err != nil {
		return err
	}
	user, err := env.AddUser(envtest.User{Name: operatorName}, nil)
	if err != nil {
		return err
	}
	if text, err = user.KubeConfig(); err != nil {
		return err
	}
	operatorKubeconfig = filepath.Join(env.ControlPlane.APIServer.CertDir, "operator.kubeconfig")
	return os.WriteFile(operatorKubeconfig, text, 0o600)
}
