package cluster

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var selfReviews = schema.GroupVersionResource{Group: "authentication.k8s.io", Version: "v1", Resource: "selfsubjectreviews"}

// User returns the name by which the cluster knows these credentials, as `kubectl auth whoami` does.
func (c *Client) User(ctx context.Context) (string, error) {
	question := &unstructured.Unstructured{}
	question.SetGroupVersionKind(selfReviews.GroupVersion().WithKind("SelfSubjectReview"))
	answer, err := c.api.Resource(selfReviews).Create(ctx, question, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	name, _, err := unstructured.NestedString(answer.Object, "status", "userInfo", "username")
	return name, err
}
