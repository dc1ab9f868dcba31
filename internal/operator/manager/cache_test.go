package manager

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTheCacheKeepsNoSecretBody(t *testing.T) {
	const password = "hunter2"
	secret := &metav1.PartialObjectMetadata{}
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, corev1.LastAppliedConfigAnnotation, password)
	trimmed, err := trim(secret)
	require.NoError(t, err)
	assert.NotContains(t, fmt.Sprint(trimmed), password)
}
