package cluster

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

// objects is a cluster with an ordinary Service, a headless one, and aliases, by request.
var objects = map[string]string{
	"/api/v1/namespaces/cache/services/redis": `{"metadata": {"name": "redis", "namespace": "cache"},
		"spec": {"ports": [{"name": "metrics", "port": 9121}, {"name": "redis", "port": 6379}]}}`,
	"/apis/discovery.k8s.io/v1/namespaces/cache/endpointslices?kubernetes.io/service-name=redis": `{"items": [{
		"ports": [{"name": "metrics", "port": 9000}, {"name": "redis", "port": 7000}],
		"endpoints": [
			{"conditions": {"ready": false}, "targetRef": {"kind": "Pod", "name": "redis-old"}},
			{"conditions": {"ready": true}, "targetRef": {"kind": "Pod", "name": "redis-new"}}]}]}`,
	"/api/v1/namespaces/cache/services/nodes": `{"metadata": {"name": "nodes", "namespace": "cache"}, "spec": {"clusterIP": "None"}}`,
	"/apis/discovery.k8s.io/v1/namespaces/cache/endpointslices?kubernetes.io/service-name=nodes": `{"items": [{"endpoints": [
		{"hostname": "node-0", "targetRef": {"kind": "Pod", "name": "node-0"}},
		{"hostname": "node-1", "targetRef": {"kind": "Pod", "name": "node-1"}}]}]}`,
	"/api/v1/namespaces/shop/services/hosted":                   `{"spec": {"type": "ExternalName", "externalName": "redis.example.com"}}`,
	"/api/v1/namespaces/shop/services/shared":                   `{"spec": {"type": "ExternalName", "externalName": "redis.cache.svc.cluster.local"}}`,
	"/api/v1/pods?status.phase=Running,status.podIP=192.0.2.10": `{"items": [{"metadata": {"name": "node-1", "namespace": "cache"}}]}`,
}

// newCluster stands in for an API server and its kubelet, and forwards port 7000 of redis-new to backend.
func newCluster(t *testing.T, backend string) *Client {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		text, found := objects[strings.TrimSuffix(r.URL.Path+"?"+query.Get("labelSelector")+query.Get("fieldSelector"), "?")]
		if !found {
			http.NotFound(w, r)
			return
		}
		object := map[string]any{"apiVersion": "v1", "kind": "AnyList"}
		assert.NoError(t, json.Unmarshal([]byte(text), &object))
		w.Header().Set("Content-Type", "application/json")
		assert.NoError(t, json.NewEncoder(w).Encode(object))
	})
	mux.HandleFunc("POST /api/v1/namespaces/cache/pods/redis-new/portforward", func(w http.ResponseWriter, r *http.Request) {
		_, err := httpstream.Handshake(r, w, []string{portforward.PortForwardProtocolV1Name})
		assert.NoError(t, err)
		tunnel := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, accepted <-chan struct{}) error {
			assert.Equal(t, "7000", stream.Headers().Get(corev1.PortHeader))
			if stream.Headers().Get(corev1.StreamType) == corev1.StreamTypeData {
				go relay(stream, accepted, backend)
			}
			return nil
		})
		<-tunnel.CloseChan()
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	client, err := New(&rest.Config{Host: server.URL})
	require.NoError(t, err)
	return client
}

func relay(stream httpstream.Stream, accepted <-chan struct{}, backend string) {
	<-accepted
	defer stream.Close()
	conn, err := net.Dial("tcp", backend)
	if err != nil {
		return
	}
	defer conn.Close()
	go func() { _, _ = io.Copy(conn, stream) }()
	_, _ = io.Copy(stream, conn)
}

func TestAddressesResolveAsInAPod(t *testing.T) {
	client := newCluster(t, "")
	service := route{namespace: "cache", pod: "redis-new", port: 7000}
	member := route{namespace: "cache", pod: "node-1", port: 6379}
	for from, want := range map[[2]string]route{
		{"cache", "redis"}:                           service,
		{"shop", "redis.cache"}:                      service,
		{"shop", "Redis.cache.svc"}:                  service,
		{"shop", "redis.cache.svc.cluster.local."}:   service,
		{"shop", "shared"}:                           service,
		{"cache", "node-1.nodes"}:                    member,
		{"shop", "node-1.nodes.cache"}:               member,
		{"shop", "node-1.nodes.cache.svc.k8s.local"}: member,
		{"shop", "192.0.2.10"}:                       member,
		{"shop", "hosted"}:                           {host: "redis.example.com", port: 6379},
		{"shop", "redis.example.com"}:                {host: "redis.example.com", port: 6379},
		{"shop", "a.b.eu-west-1.cache.example.com"}:  {host: "a.b.eu-west-1.cache.example.com", port: 6379},
		{"shop", "192.0.2.11"}:                       {host: "192.0.2.11", port: 6379},
	} {
		got, err := client.route(t.Context(), from[0], from[1], 6379)
		require.NoError(t, err, from)
		assert.Equal(t, want, got, from)
	}

	_, err := client.route(t.Context(), "shop", "redis", 6379)
	require.Error(t, err, "a short name never leaves the cluster")
	_, err = client.route(t.Context(), "cache", "redis", 6380)
	assert.EqualError(t, err, "the Service cache/redis has no ready pod for port 6380")
}

func TestRedisIsReachedByPortForward(t *testing.T) {
	redis := testredis.Start(t)
	conn, err := store.Dial(config.Redis{URL: "redis://redis.cache.svc"}, store.Options{Dialer: newCluster(t, redis.Addr).Dialer("shop")})
	require.NoError(t, err)
	defer conn.Close()

	big := format.Spec{List: "mail", Class: "Send", Args: `["` + strings.Repeat("x", 1<<20) + `"]`}
	_, err = conn.Keyspace(config.Keyspace{}).Enqueue(t.Context(), big, big, big)
	require.NoError(t, err)
	assert.EqualValues(t, 3, redis.Client.LLen(t.Context(), "queue:mail").Val())

	require.NoError(t, redis.Restart())
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := conn.Check(t.Context())
		assert.NoError(c, err)
	}, time.Minute, 10*time.Millisecond)
}

func TestAFailedForwardNamesThePod(t *testing.T) {
	_, err := newCluster(t, "").Dialer("cache")(t.Context(), "tcp", "node-0.nodes:6379")
	assert.Contains(t, store.Diagnose(err).Message, "forwarding a port of the pod cache/node-0")
}
