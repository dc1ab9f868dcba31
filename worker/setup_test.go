package worker_test

import (
	"context"
	"log"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/drover-queue/drover/client"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

var server *testredis.Server

// TestMain stands in for the operator: it starts a Redis and points this process at it.
func TestMain(m *testing.M) {
	server = must(testredis.Run(os.TempDir()))
	defer server.Close()
	cfg := config.Worker{
		Queue: config.Queue{Name: "shop/mail", Lists: []config.List{{Name: "default"}}},
		Redis: server.Config(), Concurrency: 1, DrainTimeout: time.Minute, Settings: &config.Settings{},
	}
	for _, variable := range append(cfg.Environ(), config.EnvLogLevel+"=error") {
		name, value, _ := strings.Cut(variable, "=")
		must(0, os.Setenv(name, value))
	}
	m.Run()
}

// queueWith leaves only these jobs in Redis, and returns a context with which to stop the worker.
func queueWith(jobs ...client.Job) (context.Context, context.CancelFunc) {
	server.Client.FlushAll(context.Background())
	c := must(client.FromWorker())
	defer c.Close()
	must(c.EnqueueBulk(context.Background(), jobs))
	return context.WithCancel(context.Background())
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
