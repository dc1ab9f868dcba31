package resolve

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/internal/core/config"
)

// SecretRefs returns the Secret keys that q's Redis settings use, by the
// environment variable in which a worker expects each.
func SecretRefs(q *v1alpha1.Queue) map[string]v1alpha1.SecretKeyRef {
	spec, refs := q.Spec.Redis, map[string]v1alpha1.SecretKeyRef{}
	add := func(name string, ref *v1alpha1.SecretKeyRef) {
		if ref != nil {
			refs[name] = *ref
		}
	}
	if spec.URL == "" && spec.Sentinel == nil {
		refs[config.EnvRedisURL] = v1alpha1.SecretKeyRef{Name: "drover-redis", Key: "url"}
	}
	add(config.EnvRedisURL, spec.URLSecretRef)
	add(config.EnvRedisPassword, spec.PasswordSecretRef)
	if spec.TLS != nil {
		add(config.EnvRedisCA, spec.TLS.CASecretRef)
		if pair := spec.TLS.ClientCertSecretRef; pair != nil {
			add(config.EnvRedisCert, &v1alpha1.SecretKeyRef{Name: pair.Name, Key: corev1.TLSCertKey})
			add(config.EnvRedisKey, &v1alpha1.SecretKeyRef{Name: pair.Name, Key: corev1.TLSPrivateKeyKey})
		}
	}
	if spec.Sentinel != nil {
		add(config.EnvSentinelPassword, spec.Sentinel.PasswordSecretRef)
	}
	return refs
}

// Redis says how to reach q's server. read returns a value from a Secret in q's namespace.
func Redis(q *v1alpha1.Queue, read func(v1alpha1.SecretKeyRef) (string, error)) (config.Redis, error) {
	spec, refs := q.Spec.Redis, SecretRefs(q)
	values := map[string]string{config.EnvRedisURL: spec.URL}
	// A fixed order reports the same missing Secret every time.
	for _, name := range []string{config.EnvRedisURL, config.EnvRedisPassword, config.EnvRedisCA, config.EnvSentinelPassword, config.EnvRedisCert, config.EnvRedisKey} {
		ref, used := refs[name]
		if !used {
			continue
		}
		value, err := read(ref)
		if err != nil {
			return config.Redis{}, err
		}
		values[name] = value
	}
	redis := WithVerification(q, config.Redis{
		URL:      values[config.EnvRedisURL],
		Username: spec.Username,
		Password: values[config.EnvRedisPassword],
		TLS:      spec.TLS != nil,
		CA:       values[config.EnvRedisCA],
		Cert:     values[config.EnvRedisCert],
		Key:      values[config.EnvRedisKey],
	})
	if s := spec.Sentinel; s != nil {
		redis.Sentinel = &config.Sentinel{
			MasterName: s.MasterName,
			Addresses:  s.Addresses,
			Database:   int(s.Database),
			Password:   values[config.EnvSentinelPassword],
		}
	}
	return redis, nil
}

// WithVerification adds what q says of verifying a certificate. It does not turn TLS on.
func WithVerification(q *v1alpha1.Queue, redis config.Redis) config.Redis {
	if tls := q.Spec.Redis.TLS; tls != nil {
		redis.ServerName, redis.SkipVerify = tls.ServerName, tls.InsecureSkipVerify
	}
	return redis
}
