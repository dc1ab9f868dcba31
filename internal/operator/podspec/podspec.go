// Package podspec builds the template of a Queue's pods.
package podspec

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/text"
)

const (
	workerContainer  = "worker"
	appContainer     = "app"
	installContainer = "install-drover"
	runtimeVolume    = "drover"
	runtimeDir       = "/drover"
	runtimeProgram   = runtimeDir + "/drover-worker"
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
	// Restricted makes the pods meet the Pod Security level of that name, which no image that runs as root can.
	Restricted bool
	// RootImage means that release 0.1.0 found the image to run as root, which it made part of the revision.
	RootImage bool
}

// RevisionOf returns the Revision that a template, or a pod, was built from.
func RevisionOf(template metav1.Object) string { return template.GetAnnotations()[revisionAnnotation] }

// LevelOf returns the Level that a template was built at.
func LevelOf(template metav1.Object) int {
	level, _ := strconv.Atoi(template.GetAnnotations()[levelAnnotation]) // None is level 1.
	return max(level, 1)
}

// WorkerOf returns the configuration that a template gives its worker, without the secrets.
func WorkerOf(template *corev1.PodTemplateSpec) (worker config.Worker, found bool) {
	if container := named(template.Spec.Containers, workerContainer); container != nil {
		for _, env := range container.Env {
			if env.Name == config.EnvConfig {
				err := json.Unmarshal([]byte(strings.ReplaceAll(env.Value, "$$", "$")), &worker)
				return worker, err == nil
			}
		}
	}
	return worker, false
}

// RuntimeImageOf returns the image that supplies a template's drover-worker, if it has one.
func RuntimeImageOf(template *corev1.PodTemplateSpec) string {
	container := named(template.Spec.InitContainers, installContainer)
	if worker, _ := WorkerOf(template); worker.Handler.HTTP != nil {
		container = named(template.Spec.Containers, workerContainer)
	}
	if container == nil {
		return ""
	}
	return container.Image
}

// MarkOnTrial makes a template that of the one pod of a trial.
func MarkOnTrial(template *corev1.PodTemplateSpec, trial string) {
	template.Labels[v1alpha1.TrialLabel] = trial
	if worker := named(template.Spec.Containers, workerContainer); worker != nil {
		worker.Env = append(worker.Env, corev1.EnvVar{Name: config.EnvTrial, Value: trial})
	}
}

func named(containers []corev1.Container, name string) *corev1.Container {
	if i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == name }); i >= 0 {
		return &containers[i]
	}
	return nil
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

// ShortRevision is enough of a revision for a person.
func ShortRevision(revision string) string { return text.Cut(revision, 10) }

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
	in.fitProcesses(&template)
	template.Annotations[revisionAnnotation] = in.Revision()
	if in.Level > 1 {
		template.Annotations[levelAnnotation] = strconv.Itoa(in.Level)
		in.orderSidecars(&template)
		in.followPodUser(&template.Spec)
		letNodeBeRemoved(&template)
	}
	return template, nil
}

func mergePodSpec(base corev1.PodSpec, patch []byte) (merged corev1.PodSpec, err error) {
	data, err := json.Marshal(base)
	if err != nil {
		return merged, err
	}
	data, err = strategicpatch.StrategicMergePatch(data, patch, corev1.PodSpec{})
	if err != nil {
		return merged, err
	}
	return merged, json.Unmarshal(data, &merged)
}

// Digest is short, and equal for values with equal JSON.
func Digest(values ...any) string { return config.Digest(values) }
