package podspec

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/kube/resolve"
)

func (in Inputs) podSpec() corev1.PodSpec {
	spec := in.Queue.Spec.Worker
	pod := corev1.PodSpec{
		AutomountServiceAccountToken:  new(false),
		TerminationGracePeriodSeconds: new(int64(math.Ceil((spec.DrainTimeout.Value() + graceMargin).Seconds()))),
		SecurityContext: &corev1.PodSecurityContext{
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
	if in.Restricted {
		pod.SecurityContext.RunAsNonRoot = new(true)
	}

	worker := in.userContainer(workerContainer)
	switch {
	case spec.Handler.Go != nil && spec.Entrypoint == nil:
		for _, word := range spec.Handler.Go.Command {
			worker.Command = append(worker.Command, literal(word))
		}
	case spec.Handler.HTTP != nil:
		worker = in.runtimeContainer(workerContainer)
		worker.Env, worker.EnvFrom = spec.Env, spec.EnvFrom
		if spec.Image != "" {
			// A sidecar is stopped only after the worker has drained.
			app := in.userContainer(appContainer)
			app.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
			pod.InitContainers = []corev1.Container{app}
			worker.Resources = corev1.ResourceRequirements{Requests: corev1.ResourceList{
				corev1.ResourceCPU:    resource.MustParse("10m"),
				corev1.ResourceMemory: resource.MustParse("32Mi"),
			}}
			if in.Level > 1 {
				limitLike(spec.Resources, &worker.Resources)
			}
		}
	default:
		in.install(&pod)
		worker.Command, worker.VolumeMounts = []string{runtimeProgram}, []corev1.VolumeMount{runtimeMount}
		if spec.Entrypoint != nil {
			startThrough(spec.Entrypoint, &worker)
		}
	}

	// Ours come first, so that the user's can refer to them.
	worker.Env = append(in.workerEnv(), worker.Env...)
	worker.Ports = []corev1.ContainerPort{{Name: "metrics", ContainerPort: workerPort}}
	// Readiness is quick to pass and slow to fail, because unready pods are removed before idle ones.
	worker.ReadinessProbe = probe("/readyz", 1, 30)
	worker.LivenessProbe = probe("/healthz", 10, 6)
	if in.Level > 1 {
		// A frozen worker cannot drain, so it has no use for the pod's long grace period.
		worker.LivenessProbe.TerminationGracePeriodSeconds = new(int64(graceMargin.Seconds()))
	}
	pod.Containers = []corev1.Container{worker}
	return pod
}

var runtimeMount = corev1.VolumeMount{Name: runtimeVolume, MountPath: runtimeDir, ReadOnly: true}

// install has drover-worker copied to a volume, before anything else starts.
func (in Inputs) install(pod *corev1.PodSpec) {
	install := in.runtimeContainer(installContainer)
	install.Args = []string{"install", runtimeDir}
	install.VolumeMounts = []corev1.VolumeMount{{Name: runtimeVolume, MountPath: runtimeDir}}
	pod.InitContainers = slices.Insert(pod.InitContainers, 0, install)
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: runtimeVolume, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
}

// limitLike gives the http handler's worker the kinds of limit that the app has, since a quota may demand them.
func limitLike(app corev1.ResourceRequirements, worker *corev1.ResourceRequirements) {
	worker.Limits = corev1.ResourceList{}
	for name, most := range map[corev1.ResourceName]string{corev1.ResourceCPU: "1", corev1.ResourceMemory: "512Mi"} {
		if limit, set := app.Limits[name]; set {
			worker.Limits[name] = smaller(limit, resource.MustParse(most))
			worker.Requests[name] = smaller(limit, worker.Requests[name])
		}
	}
}

func smaller(a, b resource.Quantity) resource.Quantity {
	if a.Cmp(b) < 0 {
		return a
	}
	return b
}

func (in Inputs) userContainer(name string) corev1.Container {
	spec := in.Queue.Spec.Worker
	security := &corev1.SecurityContext{AllowPrivilegeEscalation: new(false)}
	// Root keeps the runtime's default capabilities: without them it cannot write other users' files.
	if in.Restricted {
		security.Capabilities = dropAll()
	}
	return corev1.Container{
		Name:                     name,
		Image:                    spec.Image,
		Env:                      spec.Env,
		EnvFrom:                  spec.EnvFrom,
		Resources:                spec.Resources,
		SecurityContext:          security,
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
}

// runtimeContainer has the user's resources. As an init container that costs
// nothing, and keeps the pod within its quota and its quality-of-service class.
func (in Inputs) runtimeContainer(name string) corev1.Container {
	spec := in.Queue.Spec.Worker
	container := corev1.Container{
		Name:      name,
		Image:     cmp.Or(spec.RuntimeImage, in.RuntimeImage),
		Resources: spec.Resources,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			Capabilities:             dropAll(),
			ReadOnlyRootFilesystem:   new(true),
			RunAsNonRoot:             new(true),
		},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
	// The image names this user too, and OpenShift refuses a pod that does.
	if in.Level == 1 {
		container.SecurityContext.RunAsUser = new(int64(runtimeUser))
	}
	return container
}

func (in Inputs) workerEnv() []corev1.EnvVar {
	worker := resolve.Worker(in.Queue)
	worker.Redis = in.Redis
	worker.Listen = fmt.Sprintf(":%d", workerPort)
	env := []corev1.EnvVar{
		{Name: config.EnvConfig, Value: literal(worker.JSON())},
		fromField(config.EnvWorkerName, "metadata.name"),
	}
	if in.Level > 1 {
		env = append(env, fromField(config.EnvRevision, "metadata.annotations['"+revisionAnnotation+"']"))
	}
	if url := in.Queue.Spec.Redis.URL; url != "" {
		env = append(env, corev1.EnvVar{Name: config.EnvRedisURL, Value: literal(url)})
	}
	refs := resolve.SecretRefs(in.Queue)
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		env = append(env, corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
			LocalObjectReference: corev1.LocalObjectReference{Name: refs[name].Name},
			Key:                  refs[name].Key,
		}}})
	}
	return env
}

func fromField(name, path string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}}
}

func probe(path string, periodSeconds, failures int32) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:     corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromInt32(workerPort)}},
		PeriodSeconds:    periodSeconds,
		TimeoutSeconds:   5,
		FailureThreshold: failures,
	}
}

func dropAll() *corev1.Capabilities { return &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}} }

// literal stops the kubelet from expanding $(NAME) and $$ in text.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }
