// Package podspec builds the template of a Queue's pods.
package podspec

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/kube/resolve"
)

const (
	workerContainer  = "worker"
	appContainer     = "app"
	installContainer = "install-drover"
	runtimeVolume    = "drover"
	runtimeDir       = "/drover"
	runtimeUser      = 65532
	workerPort       = 8686
	// graceMargin is for stopping the jobs that outlast drainTimeout and putting them back.
	graceMargin = 30 * time.Second
)

// What a template says of how it was built.
const (
	revisionAnnotation = "drover.dev/revision"
	// levelAnnotation is absent at level 1.
	levelAnnotation = "drover.dev/level"
)

// Inputs are everything that a Queue's pods are built from.
type Inputs struct {
	Queue *v1alpha1.Queue
	Redis config.Redis
	// Fingerprint changes when a secret value in Redis does.
	Fingerprint string
	// RuntimeImage supplies drover-worker, unless the Queue names another.
	RuntimeImage string
	// Level is the config.Level of the operator that chose RuntimeImage. The template
	// is as that operator built it, so whatever is added to it must depend on this.
	Level int
	// RootImage is set once the kubelet has found that the user's image cannot run as non-root.
	RootImage bool
}

// RevisionOf returns the Revision that a template, or a pod, was built from.
func RevisionOf(template metav1.Object) string { return template.GetAnnotations()[revisionAnnotation] }

// LevelOf returns the Level that a template was built at.
func LevelOf(template metav1.Object) int {
	level, _ := strconv.Atoi(template.GetAnnotations()[levelAnnotation]) // None is level 1.
	return max(level, 1)
}

// Revision changes when the pods must be replaced. It leaves out the operator's
// own image and way of building pods, so that upgrading it rolls nothing.
func (in Inputs) Revision() string {
	spec := in.Queue.Spec
	return Digest(v1alpha1.QueueSpec{
		Format: spec.Format, Redis: spec.Redis, Queues: spec.Queues, ClassPath: spec.ClassPath,
		Worker: withoutStrategy(spec.Worker),
	}, in.Fingerprint, in.RootImage)
}

func withoutStrategy(worker v1alpha1.WorkerSpec) v1alpha1.WorkerSpec {
	worker.Strategy.Reset()
	return worker
}

// Selector picks out a Queue's pods.
func Selector(q *v1alpha1.Queue) map[string]string {
	return map[string]string{v1alpha1.QueueLabel: q.Name}
}

// Labels are on a Queue's Deployment and pods.
func Labels(q *v1alpha1.Queue) map[string]string {
	return labels.Merge(Selector(q), map[string]string{"app.kubernetes.io/managed-by": "drover"})
}

// Template builds the pod template, with the Queue's own merged over it.
func (in Inputs) Template() (corev1.PodTemplateSpec, error) {
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{
			Labels:      Labels(in.Queue),
			Annotations: map[string]string{"kubectl.kubernetes.io/default-container": workerContainer},
		},
		Spec: in.podSpec(),
	}
	if overlay := in.Queue.Spec.Worker.Template; overlay != nil {
		maps.Copy(template.Labels, overlay.Metadata.Labels)
		maps.Copy(template.Labels, Selector(in.Queue))
		maps.Copy(template.Annotations, overlay.Metadata.Annotations)
		if overlay.Spec != nil {
			merged, err := mergePodSpec(template.Spec, overlay.Spec.Raw)
			if err != nil {
				return template, fmt.Errorf("spec.worker.template.spec: %w", err)
			}
			template.Spec = merged
		}
	}
	template.Annotations[revisionAnnotation] = in.Revision()
	if in.Level > 1 {
		template.Annotations[levelAnnotation] = strconv.Itoa(in.Level)
	}
	return template, nil
}

func mergePodSpec(base corev1.PodSpec, patch []byte) (merged corev1.PodSpec, err error) {
	text, err := json.Marshal(base)
	if err != nil {
		return merged, err
	}
	text, err = strategicpatch.StrategicMergePatch(text, patch, corev1.PodSpec{})
	if err != nil {
		return merged, err
	}
	return merged, json.Unmarshal(text, &merged)
}

func (in Inputs) podSpec() corev1.PodSpec {
	spec := in.Queue.Spec.Worker
	pod := corev1.PodSpec{
		AutomountServiceAccountToken:  new(false),
		TerminationGracePeriodSeconds: new(int64(math.Ceil((spec.DrainTimeout.Value() + graceMargin).Seconds()))),
		SecurityContext: &corev1.PodSecurityContext{
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
	if !in.RootImage {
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
		}
	default:
		install := in.runtimeContainer(installContainer)
		install.Args = []string{"install", runtimeDir}
		install.VolumeMounts = []corev1.VolumeMount{{Name: runtimeVolume, MountPath: runtimeDir}}
		pod.InitContainers = []corev1.Container{install}
		pod.Volumes = []corev1.Volume{{Name: runtimeVolume, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
		worker.Command = []string{runtimeDir + "/drover-worker"}
		worker.VolumeMounts = []corev1.VolumeMount{{Name: runtimeVolume, MountPath: runtimeDir, ReadOnly: true}}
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
	pod.Containers = []corev1.Container{worker}
	return pod
}

func (in Inputs) userContainer(name string) corev1.Container {
	spec := in.Queue.Spec.Worker
	security := &corev1.SecurityContext{AllowPrivilegeEscalation: new(false)}
	// Root keeps the runtime's default capabilities: without them it cannot write other users' files.
	if !in.RootImage {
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
	return corev1.Container{
		Name:      name,
		Image:     cmp.Or(spec.RuntimeImage, in.RuntimeImage),
		Resources: spec.Resources,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			Capabilities:             dropAll(),
			ReadOnlyRootFilesystem:   new(true),
			RunAsNonRoot:             new(true),
			RunAsUser:                new(int64(runtimeUser)),
		},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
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

// Digest is short, and equal for values with equal JSON.
func Digest(values ...any) string { return config.Digest(values) }
