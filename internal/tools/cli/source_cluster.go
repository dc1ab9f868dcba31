package cli

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/kube/cluster"
	"github.com/drover-queue/drover/internal/kube/resolve"
	"github.com/drover-queue/drover/internal/redis/store"
)

// clusterSource is a namespace of a cluster, or all of them.
type clusterSource struct {
	client        *cluster.Client
	namespace     string
	allNamespaces bool
	redisURL      string
}

func (s *clusterSource) String() string {
	if s.allNamespaces {
		return "any namespace"
	}
	return fmt.Sprintf("the namespace %q", s.namespace)
}

func (s *clusterSource) queues(ctx context.Context, names []string) ([]*v1alpha1.Queue, error) {
	scope := s.namespace
	if s.allNamespaces {
		scope = metav1.NamespaceAll
	} else if len(names) == 1 && !strings.Contains(names[0], "/") {
		// A role may grant one Queue by name, and no listing.
		q, err := s.client.Queue(ctx, scope, names[0])
		if !apierrors.IsNotFound(err) {
			return []*v1alpha1.Queue{q}, err
		}
	}
	all, err := s.client.Queues(ctx, scope)
	if err != nil {
		return nil, err
	}
	return named(all, names, s)
}

func (s *clusterSource) policy(ctx context.Context, name string) (*v1alpha1.RetryPolicy, error) {
	policy, err := s.client.Policy(ctx, s.namespace, name)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return policy, err
}

func (s *clusterSource) redis(ctx context.Context, q *v1alpha1.Queue) (config.Redis, store.Dialer, error) {
	if s.redisURL != "" {
		return resolve.WithVerification(q, redisAt(s.redisURL)), nil, nil
	}
	redis, err := s.client.Redis(ctx, q)
	return redis, s.client.Dialer(q.Namespace), err
}

func (s *clusterSource) setPaused(ctx context.Context, q *v1alpha1.Queue, paused bool) error {
	return s.client.SetPaused(ctx, q, paused)
}
