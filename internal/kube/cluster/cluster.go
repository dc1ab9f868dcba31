// Package cluster is the CLI's view of a Kubernetes cluster, with the user's own
// credentials: Drover's objects, their Secrets, and a way in to their Redis.
package cluster

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/kube/resolve"
)

var (
	queues   = v1alpha1.GroupVersion.WithResource("queues")
	policies = v1alpha1.GroupVersion.WithResource("retrypolicies")
	secrets  = corev1.SchemeGroupVersion.WithResource("secrets")
)

// Client is safe for concurrent use. It is built on the dynamic client, because
// the typed ones would link every Kubernetes API into the CLI.
type Client struct {
	config *rest.Config
	api    dynamic.Interface
}

// New returns a Client. It does no I/O.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // The default of five requests a second would slow a listing of many Queues.
	api, err := dynamic.NewForConfig(config)
	return &Client{config, api}, err
}

// Queues lists the Queues of a namespace, or of all if it is empty.
func (c *Client) Queues(ctx context.Context, namespace string) ([]*v1alpha1.Queue, error) {
	found, err := list[v1alpha1.Queue](ctx, c, queues, namespace, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("this cluster has no Queue kind, so Drover is not installed in it: %w", err)
	}
	return found, err
}

// Queue returns one Queue.
func (c *Client) Queue(ctx context.Context, namespace, name string) (*v1alpha1.Queue, error) {
	return get[v1alpha1.Queue](ctx, c, queues, namespace, name)
}

// Policy returns one RetryPolicy.
func (c *Client) Policy(ctx context.Context, namespace, name string) (*v1alpha1.RetryPolicy, error) {
	return get[v1alpha1.RetryPolicy](ctx, c, policies, namespace, name)
}

// SetPaused changes spec.paused, which the operator then publishes.
func (c *Client) SetPaused(ctx context.Context, q *v1alpha1.Queue, paused bool) error {
	patch := `{"spec":{"paused":null}}`
	if paused {
		patch = `{"spec":{"paused":true}}`
	}
	return c.patch(ctx, q, patch)
}

// Promote has the operator end a trial in the new revision's favour.
func (c *Client) Promote(ctx context.Context, q *v1alpha1.Queue, trial string) error {
	return c.patch(ctx, q, fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.PromoteAnnotation, trial))
}

func (c *Client) patch(ctx context.Context, q *v1alpha1.Queue, patch string) error {
	_, err := c.api.Resource(queues).Namespace(q.Namespace).
		Patch(ctx, q.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: "drover"})
	return err
}

// Redis says how to reach q's server, reading the Secrets that q names.
func (c *Client) Redis(ctx context.Context, q *v1alpha1.Queue) (config.Redis, error) {
	return resolve.Redis(q, func(ref v1alpha1.SecretKeyRef) (string, error) {
		secret, err := get[corev1.Secret](ctx, c, secrets, q.Namespace, ref.Name)
		if err != nil {
			return "", err
		}
		value, found := secret.Data[ref.Key]
		if !found {
			return "", fmt.Errorf("the Secret %q has no key %q", ref.Name, ref.Key)
		}
		return string(value), nil
	})
}

func get[T any](ctx context.Context, c *Client, resource schema.GroupVersionResource, namespace, name string) (*T, error) {
	object, err := c.api.Resource(resource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	typed := new(T)
	return typed, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed)
}

func list[T any](ctx context.Context, c *Client, resource schema.GroupVersionResource, namespace string, options metav1.ListOptions) ([]*T, error) {
	objects, err := c.api.Resource(resource).Namespace(namespace).List(ctx, options)
	if err != nil {
		return nil, err
	}
	typed := make([]*T, len(objects.Items))
	for i, object := range objects.Items {
		typed[i] = new(T)
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed[i]); err != nil {
			return nil, err
		}
	}
	return typed, nil
}
