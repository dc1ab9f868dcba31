package outages_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/operator/manager"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/worker/handler/process"
)

// program is a process that ends with its test.
type program struct {
	*exec.Cmd
	exited chan struct{}
}

func start(t *testing.T, dir string, argv []string, env ...string) (*program, error) {
	log, err := os.CreateTemp(dir, "log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p := &program{Cmd: process.Command(context.Background(), argv), exited: make(chan struct{})}
	p.Dir, p.Env, p.Stdout, p.Stderr = dir, append(os.Environ(), env...), log, log
	if err := p.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.Wait() // Tests kill it.
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.stop(syscall.SIGKILL)
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("%s ended its log with:\n%s", filepath.Base(argv[0]), text[max(0, len(text)-1500):])
		}
	})
	return p, nil
}

func mustStart(t *testing.T, argv []string, env ...string) *program {
	p, err := start(t, t.TempDir(), argv, env...)
	require.NoError(t, err)
	return p
}

func (p *program) stop(signal syscall.Signal) {
	_ = p.Process.Signal(signal) // It may have exited.
	<-p.exited
}

func self(args ...string) []string {
	path, _ := os.Executable() // Starting it reports the failure.
	return append([]string{path}, args...)
}

func freeAddress(t *testing.T) string {
	address, err := testredis.FreeAddr()
	require.NoError(t, err)
	return address
}

// installation is an operator, and a Prometheus that scrapes it.
type installation struct {
	options    manager.Options
	operator   *program
	prometheus string
}

var minutes = regexp.MustCompile(`(?m)^( +for: \d+)m$`)

// install loads the shipped rules as they are, except that each minute of a `for` becomes a second.
func install(t *testing.T, namespaces ...string) *installation {
	in := &installation{prometheus: freeAddress(t), options: manager.Options{
		WorkerImage: "drover-worker:1", Namespaces: namespaces, MetricsAddress: freeAddress(t), ProbeAddress: "0",
		LeaseNamespace: namespaces[0], LeaseDuration: 15 * time.Second,
	}}
	rules, err := os.ReadFile("../../charts/drover/monitoring/alerts.yaml")
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "alerts.yaml"), minutes.ReplaceAll(rules, []byte("${1}s")), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "prometheus.yaml"), fmt.Appendf(nil, `
global: {scrape_interval: 2s, evaluation_interval: 2s}
rule_files: [alerts.yaml]
scrape_configs: [{job_name: operator, honor_labels: true, static_configs: [{targets: [%q]}]}]`, in.options.MetricsAddress), 0o600))
	mustStart(t, []string{"prometheus", "--config.file=" + dir + "/prometheus.yaml", "--storage.tsdb.path=" + dir + "/data", "--web.listen-address=" + in.prometheus})
	return in
}

func (in *installation) startOperator(t *testing.T) {
	options, err := json.Marshal(in.options)
	require.NoError(t, err)
	in.operator = mustStart(t, self(), envOperator+"="+string(options), "KUBECONFIG="+kubeconfig)
}
