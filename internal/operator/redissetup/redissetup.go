// Package redissetup does for the chart's Redis what rendering a chart cannot. The chart runs it as a Job.
package redissetup

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const secretName = "drover-redis"

// FillSecrets gives the chart's empty Secrets the password of the one in the first namespace, which
// it makes only if there is none. A password that was rendered would change each time that it was.
func FillSecrets(ctx context.Context, c client.Client, address string, namespaces []string) error {
	var password string
	for _, namespace := range namespaces {
		var secret corev1.Secret
		if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: secretName}, &secret); err != nil {
			return err
		}
		if password == "" {
			password = string(secret.Data["password"])
		}
		if password == "" {
			password = rand.Text()
		}
		redis := url.URL{Scheme: "redis", User: url.UserPassword("", password), Host: address, Path: "/0"}
		secret.StringData = map[string]string{"password": password, "url": redis.String()}
		if err := c.Update(ctx, &secret); err != nil {
			return err
		}
	}
	return nil
}

// GrowClaim raises a volume claim's size, which a StatefulSet cannot. One that does not exist yet needs nothing.
func GrowClaim(ctx context.Context, c client.Client, key client.ObjectKey, size resource.Quantity) error {
	var claim corev1.PersistentVolumeClaim
	if err := c.Get(ctx, key, &claim); err != nil {
		return client.IgnoreNotFound(err)
	}
	if claim.Spec.Resources.Requests.Storage().Cmp(size) >= 0 {
		return nil
	}
	claim.Spec.Resources.Requests[corev1.ResourceStorage] = size
	if err := c.Update(ctx, &claim); err != nil {
		return fmt.Errorf("growing the volume to %s, which needs allowVolumeExpansion on its storage class: %w", &size, err)
	}
	return nil
}
