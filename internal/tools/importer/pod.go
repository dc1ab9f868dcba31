package importer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/drover-queue/drover/api/v1alpha1"
)

// podDefaults and containerDefaults are what the API server fills in, and `kubectl get` then prints.
var (
	podDefaults = map[string]any{
		"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler", "securityContext": map[string]any{},
	}
	containerDefaults = map[string]any{
		"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File", "resources": map[string]any{}, "securityContext": map[string]any{},
	}
	defaultRollingUpdate = appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromString("25%")), MaxUnavailable: new(intstr.FromString("25%"))}
)

// setDrainTimeout gives jobs at least as long as they had. timeout is the program's own, in seconds, or 0.
func (w *worker) setDrainTimeout(q *queue, timeout int32) {
	seconds := int64(timeout)
	grace := ptr.Deref(w.deployment.Spec.Template.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	// A hook may let jobs run for all of the grace period.
	hasHook := w.container.Lifecycle != nil && w.container.Lifecycle.PreStop != nil
	if grace != corev1.DefaultTerminationGracePeriodSeconds && (seconds == 0 || hasHook) {
		seconds = max(seconds, grace)
	}
	if seconds > 0 {
		q.Spec.Worker.DrainTimeout = v1alpha1.Delay(fmt.Sprintf("%ds", seconds))
	}
}

// setPod keeps all of the pod but what concerns only the stock process.
func (w *worker) setPod(q *queue) error {
	template := w.deployment.Spec.Template.DeepCopy()
	pod, spec := &template.Spec, &q.Spec.Worker
	pod.Containers = slices.DeleteFunc(pod.Containers, func(c corev1.Container) bool { return slices.Contains(w.siblings, c.Name) })
	w.keepOthers(pod.InitContainers)
	w.keepOthers(pod.Containers)

	main := w.container.DeepCopy()
	for _, v := range w.command.env {
		if at := slices.IndexFunc(main.Env, func(old corev1.EnvVar) bool { return old.Name == v.Name }); at >= 0 {
			main.Env[at] = v
		} else {
			main.Env = append(main.Env, v)
		}
	}
	w.movePasswords(main, "")
	w.followRename(main.Env)
	spec.Image, spec.Env, spec.EnvFrom, spec.Resources, spec.Entrypoint = main.Image, main.Env, main.EnvFrom, main.Resources, w.entrypoint
	main.Name, main.Image, main.Command, main.Args = workerContainer, "", nil, nil
	main.Env, main.EnvFrom, main.Resources = nil, nil, corev1.ResourceRequirements{}
	keepPrivileges(main)
	w.dropStockChecks(main)
	w.freeMetricsPort(main)
	pod.Containers = slices.Insert(pod.Containers, 0, *main)
	w.noteEntrypoint()

	pod.TerminationGracePeriodSeconds = nil
	pod.ServiceAccountName, pod.DeprecatedServiceAccount = cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount), ""
	w.keepToken(pod)
	w.keepVolumes(pod.Volumes)
	w.keepStrategy(spec)

	raw, err := withoutDefaults(pod)
	spec.Template = &v1alpha1.PodTemplate{Metadata: v1alpha1.PodMetadata{Labels: template.Labels, Annotations: w.podAnnotations(template.Annotations)}, Spec: raw}
	delete(template.Labels, "app.kubernetes.io/managed-by")
	if len(template.Labels)+len(spec.Template.Metadata.Annotations) == 0 && raw == nil {
		spec.Template = nil
	}
	return err
}

// podAnnotations follows the rename in keys such as AppArmor's and Datadog's, which name a container.
func (w *worker) podAnnotations(old map[string]string) map[string]string {
	annotations := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(old)) {
		domain, name, _ := strings.Cut(key, "/")
		rest, namesContainer := strings.CutPrefix(name, w.container.Name)
		switch {
		case domain == "kubectl.kubernetes.io":
		case namesContainer && (rest == "" && strings.HasPrefix(domain, "container.") || strings.HasPrefix(rest, ".")):
			annotations[domain+"/"+workerContainer+rest] = old[key]
		default:
			annotations[key] = old[key]
			if old[key] == w.container.Name && old[key] != workerContainer && strings.Contains(name, "container") {
				w.note("The annotation %s names the container %s, which is now %s. Change it.", key, old[key], workerContainer)
			}
		}
	}
	return annotations
}

func (w *worker) noteEntrypoint() {
	switch {
	case w.entrypoint == nil:
	case len(w.entrypoint.Command) == 0:
		w.note("The image's ENTRYPOINT, if it has one, now starts Drover's worker. Check that it runs whatever arguments it is given; if not, remove worker.entrypoint.")
	case !slices.ContainsFunc(w.entrypoint.Command, func(word string) bool { return strings.Contains(word, `"$@"`) }):
		w.note("%s now starts Drover's worker. Check that it runs whatever arguments it is given; if not, remove worker.entrypoint.", w.entrypoint.Command[0])
	}
}

// keepToken mounts the token of a ServiceAccount that was chosen, since a Queue's pods have none by default.
func (w *worker) keepToken(pod *corev1.PodSpec) {
	if pod.AutomountServiceAccountToken != nil || cmp.Or(pod.ServiceAccountName, "default") == "default" {
		return
	}
	account, found := w.find("ServiceAccount", w.namespace, pod.ServiceAccountName)
	if !found {
		w.note("The ServiceAccount %s is not among the files, so its token is taken to be mounted. If the pod does not call Kubernetes, remove automountServiceAccountToken.", pod.ServiceAccountName)
	}
	if !found || account.Object["automountServiceAccountToken"] != false {
		pod.AutomountServiceAccountToken = new(true)
	}
}

func (w *worker) keepVolumes(volumes []corev1.Volume) {
	for _, volume := range volumes {
		if volume.DownwardAPI != nil {
			for _, item := range volume.DownwardAPI.Items {
				w.followRenameIn(item.ResourceFieldRef)
			}
		}
		if source := volume.PersistentVolumeClaim; source != nil {
			var claim corev1.PersistentVolumeClaim
			if o, found := w.find("PersistentVolumeClaim", w.namespace, source.ClaimName); found {
				_, _ = o.decode(&claim) // One that cannot be read has no modes.
			}
			if modes := claim.Spec.AccessModes; len(modes) == 1 && strings.HasPrefix(string(modes[0]), string(corev1.ReadWriteOnce)) {
				w.note("The claim %s is %s, so the Queue's pods may not start beside the old ones, or on other nodes. Stop the old pods first, and keep scaling.maxReplicas low.", source.ClaimName, modes[0])
			}
		}
	}
}

func (w *worker) keepStrategy(spec *v1alpha1.WorkerSpec) {
	strategy := w.deployment.Spec.Strategy
	if strategy.Type == appsv1.RecreateDeploymentStrategyType || strategy.RollingUpdate != nil && !equality.Semantic.DeepEqual(*strategy.RollingUpdate, defaultRollingUpdate) {
		spec.Strategy = strategy
	}
	if w.deployment.Spec.MinReadySeconds > 0 {
		w.note("Its minReadySeconds is left out. A Queue's pod is ready only once the app has booted, so nothing need take its place.")
	}
}

// withoutDefaults returns nil for a pod that has only defaults.
func withoutDefaults(pod *corev1.PodSpec) (*runtime.RawExtension, error) {
	fields, err := toFields(pod)
	if err != nil {
		return nil, err
	}
	drop := func(fields, defaults map[string]any) {
		maps.DeleteFunc(fields, func(key string, value any) bool { return equality.Semantic.DeepEqual(value, defaults[key]) })
	}
	drop(fields, podDefaults)
	for _, list := range []string{"initContainers", "containers"} {
		containers, _ := fields[list].([]any)
		for _, container := range containers {
			drop(container.(map[string]any), containerDefaults)
		}
	}
	drop(fields, map[string]any{"containers": []any{map[string]any{"name": workerContainer}}})
	if len(fields) == 0 {
		return nil, nil
	}
	raw, err := json.Marshal(fields)
	return &runtime.RawExtension{Raw: raw}, err
}
