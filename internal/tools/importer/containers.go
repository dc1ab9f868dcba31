package importer

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// What a Queue's pods have of Drover's.
const (
	workerContainer = "worker"
	metricsPort     = "metrics"
	metricsNumber   = 8686
)

// keepOthers prepares the sidecars or the init containers.
func (w *worker) keepOthers(containers []corev1.Container) {
	for i := range containers {
		c := &containers[i]
		w.movePasswords(c, c.Name+".")
		w.followRename(c.Env)
		if c.Name == workerContainer {
			c.Name = "worker-sidecar"
			w.note("Its container %s is renamed %s, since the jobs run in one of that name. Change whatever refers to it.", workerContainer, c.Name)
		}
	}
}

// followRename corrects the variables that name the container that runs the jobs.
func (w *worker) followRename(env []corev1.EnvVar) {
	for _, v := range env {
		if v.ValueFrom != nil {
			w.followRenameIn(v.ValueFrom.ResourceFieldRef)
		}
	}
}

func (w *worker) followRenameIn(ref *corev1.ResourceFieldSelector) {
	if ref != nil && ref.ContainerName == w.container.Name {
		ref.ContainerName = workerContainer
	}
}

func (w *worker) dropStockChecks(c *corev1.Container) {
	if c.LivenessProbe != nil || c.ReadinessProbe != nil || c.StartupProbe != nil {
		c.LivenessProbe, c.ReadinessProbe, c.StartupProbe = nil, nil, nil
		w.note("Its probes are left out, since they look for the stock process. Drover's worker has its own, so add none.")
	}
	if c.Lifecycle != nil && c.Lifecycle.PreStop != nil {
		w.note("Its preStop hook is left out: the worker stops fetching and waits for its jobs by itself. If the hook did more, do that in the app's shutdown hook.")
	}
	if c.Lifecycle != nil && c.Lifecycle.PostStart != nil {
		c.Lifecycle = &corev1.Lifecycle{PostStart: c.Lifecycle.PostStart}
	} else {
		c.Lifecycle = nil
	}
}

func (w *worker) freeMetricsPort(c *corev1.Container) {
	for i, port := range c.Ports {
		switch {
		case port.ContainerPort == metricsNumber:
			w.note("It uses the port %d, on which Drover's worker listens. Move the app to another.", metricsNumber)
		case port.Name == metricsPort:
			c.Ports[i].Name = "app-metrics"
			w.note("Its port %s is renamed %s, since Drover's worker has one of that name. Change the Service or PodMonitor that names it.", metricsPort, c.Ports[i].Name)
		}
	}
}

// keepPrivileges spells out what the container had by default, where Drover's stricter defaults would contradict its settings.
func keepPrivileges(c *corev1.Container) {
	own := ptr.Deref(c.SecurityContext, corev1.SecurityContext{})
	isAdmin := own.Capabilities != nil && slices.ContainsFunc(own.Capabilities.Add, func(c corev1.Capability) bool { return c == "SYS_ADMIN" || c == "CAP_SYS_ADMIN" })
	if isAdmin || ptr.Deref(own.Privileged, false) {
		own.AllowPrivilegeEscalation = cmp.Or(own.AllowPrivilegeEscalation, new(true))
	}
	c.SecurityContext = &own
}
