// Package manifest reads Drover's kinds from files, with no cluster. It
// defaults and validates them as the API server would.
package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/kube/resolve"
)

// Set is the Drover objects of some files, in the order that they were read.
type Set struct {
	Queues        []*v1alpha1.Queue
	Policies      []*v1alpha1.RetryPolicy
	RecurringJobs []*v1alpha1.RecurringJob

	// origins has the file and line of each object, by kind and name.
	origins map[string]string
}

// Source says where the manifests are.
type Source struct {
	// Paths are files, directories, or "-" for Stdin.
	Paths []string
	Stdin io.Reader
	// Namespace, if set, is given to objects that state none, and must match those that do.
	Namespace string
}

// Load reads the objects of Drover's kinds and skips all others. Its error lists every mistake found.
func Load(ctx context.Context, from Source) (*Set, error) {
	files, err := from.Files()
	problems := []error{err}
	var documents []Document
	for _, file := range files {
		more, err := file.Documents()
		documents, problems = append(documents, more...), append(problems, err)
	}
	set, err := Admit(ctx, documents, from.Namespace)
	if err := errors.Join(append(problems, err)...); err != nil {
		return nil, err
	}
	return set, nil
}

// Admit is Load for objects that have been read, which it changes. The namespace is as in a Source.
func Admit(ctx context.Context, documents []Document, namespace string) (*Set, error) {
	set := &Set{origins: map[string]string{}}
	var problems []error
	for _, doc := range documents {
		if err := set.add(ctx, doc, namespace); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", doc.Origin, err))
		}
	}
	if err := errors.Join(append(problems, set.check()...)...); err != nil {
		return nil, err
	}
	return set, nil
}

func (s *Set) add(ctx context.Context, doc Document, namespace string) error {
	object := &unstructured.Unstructured{Object: doc.Fields}
	schema, err := schemaOf(object)
	if schema == nil {
		return err
	}
	if stated := object.GetNamespace(); namespace != "" && stated != "" && stated != namespace {
		return fmt.Errorf("the %s is in the namespace %q, not %q", object.GetKind(), stated, namespace)
	}
	if object.Object["metadata"] == nil {
		object.Object["metadata"] = map[string]any{}
	}
	object.SetNamespace(cmp.Or(object.GetNamespace(), namespace, metav1.NamespaceDefault))
	if err := schema.admit(ctx, object); err != nil {
		return err
	}
	key := originKey(object.GetKind(), object)
	if first, repeated := s.origins[key]; repeated {
		return fmt.Errorf("the %s %q is already defined at %s", object.GetKind(), object.GetName(), first)
	}
	s.origins[key] = doc.Origin

	switch object.GetKind() {
	case "Queue":
		return appendAs(&s.Queues, object)
	case "RetryPolicy":
		return appendAs(&s.Policies, object)
	default:
		return appendAs(&s.RecurringJobs, object)
	}
}

func appendAs[T any](list *[]*T, object *unstructured.Unstructured) error {
	typed := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed); err != nil {
		return err
	}
	*list = append(*list, typed)
	return nil
}

func originKey(kind string, object metav1.Object) string { return kind + " " + resolve.Name(object) }

// PolicyOf returns the RetryPolicy that q names, or nil if it names none.
func (s *Set) PolicyOf(q *v1alpha1.Queue) (*v1alpha1.RetryPolicy, error) {
	if q.Spec.RetryPolicyRef == nil {
		return nil, nil
	}
	return referent(s.Policies, "RetryPolicy", q, *q.Spec.RetryPolicyRef)
}

// QueueOf returns the Queue that job names.
func (s *Set) QueueOf(job *v1alpha1.RecurringJob) (*v1alpha1.Queue, error) {
	return referent(s.Queues, "Queue", job, job.Spec.QueueRef)
}

func referent[T metav1.Object](candidates []T, kind string, from metav1.Object, ref v1alpha1.LocalRef) (none T, _ error) {
	for _, candidate := range candidates {
		if candidate.GetName() == ref.Name && candidate.GetNamespace() == from.GetNamespace() {
			return candidate, nil
		}
	}
	return none, fmt.Errorf("%q refers to the %s %q, which is in none of the files: add its file with -f", from.GetName(), kind, ref.Name)
}
