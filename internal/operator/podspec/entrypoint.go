package podspec

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/drover-queue/drover/api/v1alpha1"
)

// entrypointSeconds is how long an entrypoint may take to start the worker, as when it waits for a database.
const entrypointSeconds = 600

// startThrough has an entrypoint start the worker, whose program is the container's command so far.
func startThrough(entrypoint *v1alpha1.Entrypoint, worker *corev1.Container) {
	program := worker.Command[0]
	worker.Command = entrypoint.Command
	worker.Args = slices.Concat(entrypoint.Args, []string{program, "start"})
	// An entrypoint may not pass signals on.
	worker.Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{program, "stop"}}}}
	worker.StartupProbe = probe("/healthz", 1, entrypointSeconds)
	worker.StartupProbe.TerminationGracePeriodSeconds = new(int64(graceMargin.Seconds()))
}
