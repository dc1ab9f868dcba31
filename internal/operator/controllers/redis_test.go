package controllers_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-queue/drover/internal/operator/manager"
	"github.com/drover-queue/drover/internal/operator/podspec"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

// poolSize is the most connections that a store.Conn opens by default.
const poolSize = 8

// operatorClients counts the connections to a server, less the one that asks.
func operatorClients(t require.TestingT, server *testredis.Server) int {
	list, err := server.Client.ClientList(context.Background()).Result()
	require.NoError(t, err)
	return strings.Count(list, "\n") - int(server.Client.PoolStats().TotalConns)
}

func TestCredentialsHealAndRotate(t *testing.T) {
	s := newSite(t)
	setPassword := func(value string) {
		require.NoError(t, s.redis.Client.Do(t.Context(), "ACL", "SETUSER", "jobs", "reset", "on", ">"+value, "~*", "+@all").Err())
	}
	setPassword(password + "-old")
	s.startOperator()
	s.createQueue("mail", `redis: {url: "`+s.redis.URL()+`", username: jobs, passwordSecretRef: {name: login, key: password}}`)
	assert.Contains(t, s.awaitCondition("mail", "Ready=False/SecretNotFound").Message, `"login"`)
	s.awaitEvent("Warning SecretNotFound")

	s.secret("login", "password", password+"-wrong")
	s.awaitCondition("mail", "RedisReachable=False/RedisAuthFailed")
	s.awaitEvent("Warning RedisAuthFailed")

	s.secret("login", "password", password+"-old")
	before := s.awaitReady("mail")
	setPassword(password + "-new")
	require.NoError(t, s.redis.Client.ClientKillByFilter(t.Context(), "USER", "jobs").Err())
	s.awaitCondition("mail", "Ready=False/RedisAuthFailed")
	s.secret("login", "password", password+"-new")
	after := s.awaitReady("mail")
	assert.NotEqual(t, podspec.RevisionOf(&before.Spec.Template), podspec.RevisionOf(&after.Spec.Template), "the pods hold the old password")

	published, err := json.Marshal([]any{after, s.awaitBacklog("mail", 0), s.events()})
	require.NoError(t, err)
	assert.NotContains(t, string(published), password)
}

func TestAnOutageIsNotAnEmptyQueue(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.createQueue("busy", upToFour)
	s.createQueue("idle")
	s.push("busy", 500)
	before := s.awaitReplicas("busy", 4)
	s.awaitBacklog("busy", 500)
	s.awaitReady("idle")

	s.redis.Kill()
	s.awaitCondition("busy", "Ready=False/RedisUnreachable")
	s.awaitReplicas("idle", 1)
	s.awaitBacklog("busy", 500)
	assert.Equal(t, before.Generation, s.deployment("busy").Generation)

	require.NoError(t, s.redis.Restart())
	s.awaitReady("busy")
	s.awaitEvent("Normal Connected")
}

func TestAFrozenRedisHoldsUpNoOther(t *testing.T) {
	s := newSite(t)
	frozen := testredis.Start(t)
	require.NoError(t, frozen.Signal(syscall.SIGSTOP))
	s.startOperator()
	for i := range 12 { // More than there are reconcilers.
		s.createQueue(fmt.Sprint("stuck", i), `redis: {url: "`+frozen.URL()+`"}`)
	}
	s.createQueue("mail", upToFour)
	s.push("mail", 500)
	s.awaitReplicas("mail", 4)
	assert.Contains(t, s.awaitCondition("stuck0", "Ready=False/RedisUnreachable").Message, "in time")
}

func TestQueuesShareAClientThatClosesWithTheLast(t *testing.T) {
	const queues = 2 * poolSize
	s := newSite(t)
	s.startOperator()
	for i := range queues {
		s.createQueue(fmt.Sprint("q", i))
	}
	for i := range queues {
		s.awaitReady(fmt.Sprint("q", i))
	}
	assert.LessOrEqual(t, operatorClients(t, s.redis), poolSize)
	require.NoError(t, admin.DeleteAllOf(t.Context(), s.object("Queue", ""), client.InNamespace(s.namespace)))
	s.eventually(func(c *assert.CollectT) { assert.Zero(c, operatorClients(c, s.redis)) })
}

func TestUnfitServersAreNamed(t *testing.T) {
	s := newSite(t)
	s.startOperator()
	s.createQueue("cache", `redis: {url: "`+testredis.Start(t, "--maxmemory-policy", "allkeys-lru").URL()+`"}`)
	// A cluster node needs a second port, which by default lies 10,000 above the first.
	bus, err := testredis.FreeAddr()
	require.NoError(t, err)
	_, busPort, _ := net.SplitHostPort(bus)
	s.createQueue("cluster", `redis: {url: "`+testredis.Start(t, "--cluster-enabled", "yes", "--cluster-port", busPort).URL()+`"}`)
	s.secret("socket", "url", "unix://:"+password+"@"+t.TempDir()+"/redis.sock")
	s.createQueue("socket", `redis: {urlSecretRef: {name: socket, key: url}}`)

	assert.Contains(t, s.awaitCondition("cache", "EvictionSafe=False/MayEvict").Message, "allkeys-lru")
	s.awaitReady("cache")
	assert.Contains(t, s.awaitCondition("cluster", "Ready=False/RedisUnsupported").Message, "Cluster")
	assert.NotContains(t, s.awaitCondition("socket", "Ready=False/InvalidRedisURL").Message, password)
}

func TestAServersReplyStaysOutOfTheStatus(t *testing.T) {
	s := newSite(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.SetDeadline(time.Now().Add(time.Second))
			_, _ = conn.Write([]byte(strings.Repeat("-ERR private words\r\n", 50)))
			defer conn.Close() // Closing sooner could reset the connection before the reply is read.
		}
	}()
	s.startOperator()
	s.createQueue("mail", `redis: {url: "redis://`+listener.Addr().String()+`"}`)
	s.awaitCondition("mail", "RedisReachable=False/RedisRefused")
	s.awaitEvent("RedisRefused")
	assert.NotContains(t, fmt.Sprint(s.awaitBacklog("mail", 0).Status, s.events()), "private words")
}

func TestTenantsAreConfined(t *testing.T) {
	s := newSite(t)
	neighbour := newNamespace(t)
	neighbour.secret("theirs", "url", s.redis.URL())
	neighbour.createQueue("unwatched")
	s.startOperator(func(o *manager.Options) { o.AllowedRedisHosts = []string{"redis.example"} })
	s.createQueue("borrower", `redis: {urlSecretRef: {name: theirs, key: url}}`)
	s.createQueue("mail")

	s.awaitCondition("borrower", "Ready=False/SecretNotFound")
	s.awaitCondition("mail", "Ready=False/HostNotAllowed")
	assert.Zero(t, operatorClients(t, s.redis))
	assert.Empty(t, neighbour.awaitBacklog("unwatched", 0).Status.Conditions)
}
