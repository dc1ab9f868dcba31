package outages_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

// missingImage cannot be pulled.
const missingImage = "app:missing"

// kubelet stands in for the Deployment controller and the kubelet of one namespace. Each pod is a real worker process.
type kubelet struct {
	site *site

	mu   sync.Mutex
	pods map[string]*pod
	// redisURL is where new pods find Redis.
	redisURL string
	made     int
}

type pod struct {
	*corev1.Pod
	deployment, template, probe string
	// worker is nil if the image is missing.
	worker *program
	ready  bool
}

func (k *kubelet) run(ctx context.Context) {
	for ctx.Err() == nil {
		var deployments appsv1.DeploymentList
		if admin.List(ctx, &deployments, client.InNamespace(k.site.namespace)) == nil {
			k.sync(ctx, deployments.Items)
		}
		time.Sleep(time.Second)
	}
}

// sync keeps a Deployment's old pods until all of its new ones are ready. What fails is tried again in the next round.
func (k *kubelet) sync(ctx context.Context, deployments []appsv1.Deployment) {
	k.mu.Lock()
	defer k.mu.Unlock()
	wanted := map[string]bool{}
	for _, d := range deployments {
		template, current, ready := config.Digest(d.Spec.Template), int32(0), int32(0)
		for name, p := range k.pods {
			if p.deployment == d.Name && p.template == template && current < *d.Spec.Replicas {
				wanted[name], current = true, current+1
				if p.ready {
					ready++
				}
			}
		}
		for name, p := range k.pods {
			wanted[name] = wanted[name] || p.deployment == d.Name && p.template != template && ready < *d.Spec.Replicas
		}
		for ; current < *d.Spec.Replicas; current++ {
			wanted[k.add(ctx, &d, template)] = true
		}
	}
	for name, p := range k.pods {
		if wanted[name] {
			p.report(ctx)
		} else {
			k.remove(ctx, name)
		}
	}
}

func (k *kubelet) add(ctx context.Context, d *appsv1.Deployment, template string) string {
	k.made++
	p := &pod{Pod: &corev1.Pod{ObjectMeta: d.Spec.Template.ObjectMeta, Spec: d.Spec.Template.Spec}, deployment: d.Name, template: template}
	p.Namespace, p.Name = d.Namespace, fmt.Sprintf("%s-%d", d.Name, k.made)
	p.Pod = p.DeepCopy()
	p.probe, _ = testredis.FreeAddr() // The pod then never becomes ready.
	if admin.Create(ctx, p.Pod) != nil {
		return ""
	}
	k.pods[p.Name] = p
	if container := p.Spec.Containers[0]; container.Image != missingImage {
		var env []string
		for _, variable := range container.Env {
			env = append(env, variable.Name+"="+strings.ReplaceAll(variable.Value, "$$", "$"))
		}
		env = append(env, envWorker+"="+p.probe, config.EnvWorkerName+"="+p.Name, config.EnvRedisURL+"="+k.redisURL)
		var err error
		if p.worker, err = start(k.site.T, k.site.dir, self(), env...); err != nil {
			k.site.Error(err)
		}
	}
	return p.Name
}

func (k *kubelet) remove(ctx context.Context, name string) {
	p := k.pods[name]
	if client.IgnoreNotFound(admin.Delete(ctx, p.Pod)) != nil {
		return
	}
	delete(k.pods, name)
	if p.worker != nil {
		_ = p.worker.Process.Signal(syscall.SIGTERM) // It may have exited.
	}
}

func (p *pod) report(ctx context.Context) {
	status, _, _ := get(ctx, http.DefaultClient, "http://"+p.probe+"/readyz", "") // A pod that does not answer is not ready.
	ready := status == http.StatusOK
	if ready == p.ready && len(p.Status.Conditions) > 0 {
		return
	}
	updated := p.DeepCopy()
	container := corev1.ContainerStatus{Name: "worker", Image: p.Spec.Containers[0].Image, Ready: ready}
	container.State.Running = &corev1.ContainerStateRunning{}
	if p.worker == nil {
		container.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}}
	}
	condition := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
	if ready {
		condition.Status = corev1.ConditionTrue
	}
	updated.Status.Phase, updated.Status.ContainerStatuses = corev1.PodRunning, []corev1.ContainerStatus{container}
	updated.Status.Conditions = []corev1.PodCondition{condition}
	if admin.Status().Patch(ctx, updated, client.MergeFrom(p.Pod)) == nil {
		p.Pod, p.ready = updated, ready
	}
}

// restart replaces every pod with one that finds Redis at a URL.
func (k *kubelet) restart(redisURL string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.redisURL = redisURL
	for name := range maps.Clone(k.pods) {
		k.remove(k.site.Context(), name)
	}
}

func (k *kubelet) signal(signal syscall.Signal) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, p := range k.pods {
		_ = p.worker.Process.Signal(signal) // The state that follows shows a failure.
	}
}
