package controllers

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/kube/resolve"
)

// credentials are a Queue's Redis settings with their secrets filled in.
type credentials struct {
	redis config.Redis
	// fingerprint changes when a secret value does, and reveals none.
	fingerprint string

	spec     v1alpha1.RedisSpec
	versions map[string]string
}

// secretReader takes single values from Secrets, of which the cache has only the metadata.
type secretReader struct {
	cache, api client.Reader
}

// credentials returns known, which may be nil, unless the spec or a Secret has changed since it was read.
func (s secretReader) credentials(ctx context.Context, q *v1alpha1.Queue, known *credentials) (*credentials, error) {
	if known != nil && reflect.DeepEqual(known.spec, q.Spec.Redis) && maps.Equal(known.versions, s.cachedVersions(ctx, q)) {
		return known, nil
	}
	fresh := &credentials{spec: q.Spec.Redis, versions: map[string]string{}}
	fingerprint := sha256.New()
	var err error
	fresh.redis, err = resolve.Redis(q, func(ref v1alpha1.SecretKeyRef) (string, error) {
		var secret corev1.Secret
		if err := s.api.Get(ctx, sibling(q, ref.Name), &secret); apierrors.IsNotFound(err) {
			return "", problemf(reasonSecretNotFound, "Secret %q does not exist in namespace %q. Create it, or set spec.redis.", ref.Name, q.Namespace)
		} else if err != nil {
			return "", err
		}
		value, found := secret.Data[ref.Key]
		if !found {
			return "", problemf(reasonSecretNotFound, "Secret %q has no key %q.", ref.Name, ref.Key)
		}
		fresh.versions[ref.Name] = secret.ResourceVersion
		// Keyed by the Secret's UID, so that reading the pods is not enough to test guesses at a password.
		mac := hmac.New(sha256.New, []byte(secret.UID))
		mac.Write(value)
		fingerprint.Write(mac.Sum(nil))
		return string(value), nil
	})
	if err != nil {
		return nil, err
	}
	fresh.fingerprint = hex.EncodeToString(fingerprint.Sum(nil))
	return fresh, nil
}

func (s secretReader) cachedVersions(ctx context.Context, q *v1alpha1.Queue) map[string]string {
	versions := map[string]string{}
	for _, name := range secretNames(q) {
		if secret := secretMetadata(); s.cache.Get(ctx, sibling(q, name), secret) == nil {
			versions[name] = secret.ResourceVersion
		}
	}
	return versions
}

func secretNames(q *v1alpha1.Queue) []string {
	var names []string
	for _, ref := range resolve.SecretRefs(q) {
		names = append(names, ref.Name)
	}
	return names
}
