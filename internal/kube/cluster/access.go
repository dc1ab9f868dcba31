package cluster

import (
	"context"
	"fmt"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/drover-queue/drover/api/v1alpha1"
)

var (
	// Unlike a SubjectAccessReview, the local kind takes no rights outside the namespace.
	accessReviews = authorizationv1.SchemeGroupVersion.WithResource("localsubjectaccessreviews")
	events        = eventsv1.SchemeGroupVersion.WithResource("events")
)

// Allows asks the API server whether somebody else has a verb on all the Queues of a namespace.
func (c *Client) Allows(ctx context.Context, user string, groups []string, verb, namespace string) (bool, error) {
	review := &authorizationv1.LocalSubjectAccessReview{
		TypeMeta:   metav1.TypeMeta{APIVersion: authorizationv1.SchemeGroupVersion.String(), Kind: "LocalSubjectAccessReview"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace},
		Spec: authorizationv1.SubjectAccessReviewSpec{User: user, Groups: groups, ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: namespace, Verb: verb, Group: queues.Group, Version: queues.Version, Resource: queues.Resource,
		}},
	}
	err := create(ctx, c, accessReviews, namespace, review)
	return err == nil && review.Status.Allowed, err
}

// Event is something that a program has done to a Queue.
type Event struct {
	// Program and Instance say which, such as "drover.dev/dashboard" and its pod.
	Program, Instance string
	Reason, Note      string
}

// Record creates the event at once. A recorder would merge or drop those that are alike.
func (c *Client) Record(ctx context.Context, q *v1alpha1.Queue, event Event) error {
	now := metav1.NowMicro()
	return create(ctx, c, events, q.Namespace, &eventsv1.Event{
		TypeMeta:   metav1.TypeMeta{APIVersion: eventsv1.SchemeGroupVersion.String(), Kind: "Event"},
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%s.%x", q.Name, now.UnixNano())},
		Regarding:  corev1.ObjectReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Queue", Namespace: q.Namespace, Name: q.Name, UID: q.UID},
		EventTime:  now, Type: corev1.EventTypeNormal, Action: event.Reason, Reason: event.Reason, Note: event.Note,
		ReportingController: event.Program, ReportingInstance: event.Instance,
	})
}

// create puts the server's answer in the object's place.
func create(ctx context.Context, c *Client, resource schema.GroupVersionResource, namespace string, object any) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return err
	}
	answer, err := c.api.Resource(resource).Namespace(namespace).Create(ctx, &unstructured.Unstructured{Object: fields}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(answer.Object, object)
}
