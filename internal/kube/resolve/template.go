package resolve

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/json"

	"github.com/drover-queue/drover/api/v1alpha1"
)

// checkTemplate finds misspelt fields in the pod spec. The CRD leaves that part
// open, because a pod's schema demands containers and would be too big to apply.
func checkTemplate(template *v1alpha1.PodTemplate) error {
	if template == nil || template.Spec == nil {
		return nil
	}
	unknown, err := json.UnmarshalStrict(template.Spec.Raw, &corev1.PodSpec{}, json.DisallowUnknownFields)
	if err := errors.Join(append(unknown, err)...); err != nil {
		return fmt.Errorf("spec.worker.template.spec: %w", err)
	}
	return nil
}
