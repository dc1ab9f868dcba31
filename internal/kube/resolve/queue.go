// Package resolve turns the Kubernetes kinds into the plain settings of package
// config, for the operator and the CLI alike. It expects objects that the CRD
// schema has defaulted and validated.
package resolve

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
)

// Name returns "namespace/name". A manifest with no namespace is in "default".
func Name(object metav1.Object) string {
	return cmp.Or(object.GetNamespace(), metav1.NamespaceDefault) + "/" + object.GetName()
}

// Queue says where q's jobs live.
func Queue(q *v1alpha1.Queue) config.Queue {
	queue := config.Queue{
		Keyspace:       config.Keyspace{Format: config.Format(q.Spec.Format), Prefix: q.Spec.Redis.Prefix},
		Name:           Name(q),
		ClassPath:      q.Spec.ClassPath,
		StockPromotion: q.Spec.Redis.Promotion == "None",
	}
	for _, list := range q.Spec.Queues {
		queue.Lists = append(queue.Lists, config.List{Name: list.Name, Weight: int(list.Weight)})
	}
	if len(queue.Lists) == 0 {
		queue.Lists = []config.List{{Name: q.Name}}
	}
	return queue
}

// Scaling returns the bounds of q's fleet.
func Scaling(q *v1alpha1.Queue) config.Scaling {
	scaling := q.Spec.Scaling
	return config.Scaling{
		MinReplicas: int(ptr.Deref(scaling.MinReplicas, 1)),
		MaxReplicas: int(scaling.MaxReplicas),
		TargetWait:  scaling.TargetWait.Value(),
	}
}

// Worker configures one of q's workers. The caller adds Redis, Listen and Settings.
func Worker(q *v1alpha1.Queue) config.Worker {
	queue, spec := Queue(q), q.Spec.Worker
	return config.Worker{
		Queue:        queue,
		Handler:      handler(spec.Handler),
		Concurrency:  cmp.Or(int(spec.Concurrency), format.For(queue.Keyspace).Defaults().Concurrency),
		JobTimeout:   spec.JobTimeout.Value(),
		DrainTimeout: spec.DrainTimeout.Value(),
	}
}

func handler(h v1alpha1.Handler) config.Handler {
	resolved := config.Handler{Exec: command(h.Exec), Go: command(h.Go), Native: command(h.Native)}
	if h.HTTP != nil {
		resolved.HTTP = &config.HTTP{URL: h.HTTP.URL}
	}
	if h.Ruby != nil {
		resolved.Ruby = ruby(h.Ruby)
	}
	if h.PHP != nil {
		resolved.PHP = &config.PHP{Require: h.PHP.Require, Command: h.PHP.Command}
	}
	if l := h.Laravel; l != nil {
		resolved.Laravel = &config.LaravelApp{Connection: l.Connection, Directory: l.Directory, Command: l.Command, MaxMemory: maxMemory(l.MaxMemory)}
	}
	return resolved
}

func command(h *v1alpha1.CommandHandler) *config.Command {
	if h == nil {
		return nil
	}
	return &config.Command{Command: h.Command}
}

// Check reports the mistakes in q that the CRD schema cannot see.
func Check(q *v1alpha1.Queue) error {
	worker := q.Spec.Worker
	if worker.DecodeError != "" {
		return fmt.Errorf("spec.worker: %s", worker.DecodeError)
	}
	for i, env := range worker.Env {
		if reservedEnv[env.Name] {
			return fmt.Errorf("spec.worker.env[%d]: Drover sets %s itself, from the Queue", i, env.Name)
		}
	}
	if h := worker.Handler.Laravel; h != nil {
		if err := checkMaxMemory("laravel", h.MaxMemory); err != nil {
			return err
		}
	}
	if err := checkRuby(worker); err != nil {
		return err
	}
	return checkTemplate(worker.Template)
}

var reservedEnv = map[string]bool{
	config.EnvConfig:           true,
	config.EnvRedisURL:         true,
	config.EnvRedisPassword:    true,
	config.EnvRedisCA:          true,
	config.EnvRedisCert:        true,
	config.EnvRedisKey:         true,
	config.EnvSentinelPassword: true,
	config.EnvWorkerName:       true,
	config.EnvTrial:            true,
	config.EnvRevision:         true,
}
