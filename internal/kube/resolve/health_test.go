package resolve

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/api/v1alpha1"
)

func TestQueuesOfTwoNamespacesArePeersOnlyIfTheirHostMeansOneServer(t *testing.T) {
	for url, peers := range map[string]int{
		"":                              1,
		"redis://redis":                 1,
		"redis://localhost":             1,
		"redis://redis-0.redis:6379":    1,
		"redis://redis.shared.svc:6379": 2,
		"redis://10.0.0.1":              2,
		"redis.example.com:6379":        2,
	} {
		staging, production := decode[v1alpha1.Queue](t, "{}"), decode[v1alpha1.Queue](t, "{}")
		staging.Namespace, staging.Spec.Redis.URL = "staging", url
		production.Namespace, production.Spec.Redis.URL = "production", url
		assert.Len(t, Declared([]*v1alpha1.Queue{staging, production})[0].Peers, peers, url)
	}
}
