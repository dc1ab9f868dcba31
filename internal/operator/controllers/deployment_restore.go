package controllers

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/drover-queue/drover/internal/operator/podspec"
)

// servingAnnotation, on a trial's Deployment, holds a servingRecord. The Queue no longer says what the old pods are.
const servingAnnotation = "drover.dev/serving"

// templateAnnotations describe a Deployment's template. `kubectl rollout undo` replaces them along with it.
var templateAnnotations = []string{appliedAnnotation, runtimeImageAnnotation, restrictedAnnotation, rootImageAnnotation, unbootedAnnotation}

// servingRecord is the Deployment that serves, as it was when a trial began.
type servingRecord struct {
	Annotations map[string]string      `json:"annotations"`
	Template    corev1.PodTemplateSpec `json:"template"`
}

func rememberServing(onTrial, serving *appsv1.Deployment) error {
	record := servingRecord{Annotations: map[string]string{}, Template: serving.Spec.Template}
	copyTemplateAnnotations(record.Annotations, serving.Annotations)
	text, err := json.Marshal(record)
	metav1.SetMetaDataAnnotation(&onTrial.ObjectMeta, servingAnnotation, string(text))
	return err
}

func copyTemplateAnnotations(to, from map[string]string) {
	for _, name := range templateAnnotations {
		delete(to, name)
		if value, found := from[name]; found {
			to[name] = value
		}
	}
}

// restoreServing undoes what others change in the old revision's Deployment during a trial or a halt, but for restarts.
func (r *queueReconciler) restoreServing(ctx context.Context, s *queueState) error {
	// A trial's Deployment outlasts its promotion by a moment.
	if s.trial == nil || s.deployment == nil || s.servingRevision() == s.revision || s.servingRevision() == s.trial.Revision {
		return nil
	}
	var record servingRecord
	if json.Unmarshal([]byte(s.trial.deployment.Annotations[servingAnnotation]), &record) != nil || podspec.RevisionOf(&record.Template) == "" {
		return nil //nolint:nilerr // A damaged one leaves nothing to go by.
	}
	desired := s.deployment.DeepCopy()
	desired.Spec.Template = record.Template
	dropRestarts(&desired.Spec.Template, &s.deployment.Spec.Template)
	keepRestarts(&desired.Spec.Template, &s.deployment.Spec.Template)
	desired.Annotations = labels.Merge(nil, desired.Annotations)
	copyTemplateAnnotations(desired.Annotations, record.Annotations)
	edited := !equality.Semantic.DeepEqual(desired.Spec, s.deployment.Spec)
	if err := r.updateDeployment(ctx, s, desired); err != nil {
		return err
	}
	if edited {
		r.announceRevert(s)
	}
	return nil
}

// dropRestarts removes the marks of earlier restarts, for keepRestarts to put those of current in their place.
func dropRestarts(template, current *corev1.PodTemplateSpec) {
	maps.DeleteFunc(template.Annotations, func(name, _ string) bool {
		return !strings.HasPrefix(name, "drover.dev/") && metav1.HasAnnotation(current.ObjectMeta, name)
	})
	for _, containers := range [][]corev1.Container{template.Spec.InitContainers, template.Spec.Containers} {
		for i := range containers {
			containers[i].Env = slices.DeleteFunc(containers[i].Env, func(env corev1.EnvVar) bool { return strings.HasPrefix(env.Name, reloaderPrefix) })
		}
	}
}
