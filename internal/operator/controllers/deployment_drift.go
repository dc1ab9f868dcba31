package controllers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/operator/podspec"
)

const (
	// restartAnnotation, on a template, is how `kubectl rollout restart` works.
	restartAnnotation = "kubectl.kubernetes.io/restartedAt"
	// restartSeenAnnotation, on a Deployment, is its value when the operator last looked.
	restartSeenAnnotation = "drover.dev/restart-seen"
	// reloaderPrefix starts the variables by which Reloader restarts pods.
	reloaderPrefix = "STAKATER_"
)

// repairDeployment undoes what others have changed in a Deployment that has the Queue's revision, but for restarts.
func (r *queueReconciler) repairDeployment(ctx context.Context, s *queueState, in podspec.Inputs) error {
	current, desired := s.deployment, s.deployment.DeepCopy()
	level := podspec.LevelOf(&current.Spec.Template)
	in.Restricted = current.Annotations[restrictedAnnotation] == "true" || level == 1 && !in.RootImage
	misfit, err := r.misfits(ctx, in, current, s.pods)
	if err != nil {
		return err
	}
	if misfit {
		return r.replacePods(ctx, s, in, true)
	}
	seen, known := current.Annotations[restartSeenAnnotation]
	restarted := known && seen != current.Spec.Template.Annotations[restartAnnotation]
	if !restarted {
		// Building from what the pods were built from rolls none. A restart rolls them anyway, so it takes up this operator's worker.
		in.RuntimeImage, in.Level = cmp.Or(current.Annotations[runtimeImageAnnotation], in.RuntimeImage), level
	}
	edited := current.Annotations[appliedAnnotation] != appliedDigest(current, s.queue)
	reverted := false
	if restarted || edited {
		stored, err := r.rebuildSpec(ctx, desired, in)
		if err != nil {
			return err
		}
		stored.Strategy = current.Spec.Strategy // It may be the Queue's that has changed.
		reverted = edited && !equality.Semantic.DeepEqual(stored, current.Spec)
	}
	if err := r.updateDeployment(ctx, s, desired); err != nil {
		return err
	}
	if reverted {
		r.announceRevert(s)
	}
	return nil
}

func (r *queueReconciler) announceRevert(s *queueState) {
	r.event(s.queue, corev1.EventTypeWarning, "ChangeReverted", "RevertDeployment", fmt.Sprintf(
		"A change to Deployment %s was reverted, since the Queue decides its pods. To change the image or go back, edit the Queue.", s.deployment.Name))
}

// rebuildSpec also returns the spec as defaults and admission will leave it, which is what drift is measured from.
func (r *queueReconciler) rebuildSpec(ctx context.Context, deployment *appsv1.Deployment, in podspec.Inputs) (appsv1.DeploymentSpec, error) {
	template, err := buildTemplate(in)
	if err != nil {
		return appsv1.DeploymentSpec{}, err
	}
	keepRestarts(&template, &deployment.Spec.Template)
	deployment.Spec = appsv1.DeploymentSpec{
		Replicas:             deployment.Spec.Replicas,
		Selector:             &metav1.LabelSelector{MatchLabels: podspec.Selector(in.Queue)},
		Template:             template,
		Strategy:             in.Queue.Spec.Worker.Strategy,
		RevisionHistoryLimit: new(int32(2)),
	}
	stored := deployment.DeepCopy()
	if err := saveDeployment(ctx, client.NewDryRunClient(r.client), stored); err != nil {
		return appsv1.DeploymentSpec{}, err
	}
	metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, runtimeImageAnnotation, in.RuntimeImage)
	metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, restrictedAnnotation, strconv.FormatBool(in.Restricted))
	metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, appliedAnnotation, appliedDigest(stored, in.Queue))
	return stored.Spec, nil
}

func buildTemplate(in podspec.Inputs) (corev1.PodTemplateSpec, error) {
	template, err := in.Template()
	if err != nil {
		return template, problemf(reasonInvalidSpec, "%v", err)
	}
	return template, nil
}

// keepRestarts carries over the marks by which tools restart pods: an annotation of their own, or Reloader's variables.
func keepRestarts(template, current *corev1.PodTemplateSpec) {
	for name, value := range current.Annotations {
		if _, ours := template.Annotations[name]; !ours {
			template.Annotations[name] = value
		}
	}
	containers := slices.Concat(current.Spec.InitContainers, current.Spec.Containers)
	for _, rebuilt := range [][]corev1.Container{template.Spec.InitContainers, template.Spec.Containers} {
		for i := range rebuilt {
			if same := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == rebuilt[i].Name }); same >= 0 {
				rebuilt[i].Env = slices.Concat(rebuilt[i].Env, reloaderEnv(containers[same], rebuilt[i]))
			}
		}
	}
}

func reloaderEnv(current, rebuilt corev1.Container) []corev1.EnvVar {
	return slices.DeleteFunc(slices.Clone(current.Env), func(env corev1.EnvVar) bool {
		return !strings.HasPrefix(env.Name, reloaderPrefix) || slices.ContainsFunc(rebuilt.Env, func(ours corev1.EnvVar) bool { return ours.Name == env.Name })
	})
}

func appliedDigest(deployment *appsv1.Deployment, q *v1alpha1.Queue) string {
	spec := deployment.Spec
	spec.Replicas = nil
	spec.Template.Annotations = maps.Clone(spec.Template.Annotations)
	delete(spec.Template.Annotations, restartAnnotation)
	return podspec.Digest(spec, q.Spec.Worker.Strategy)
}
