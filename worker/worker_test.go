package worker_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/client"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/worker"
)

// serve runs w as the operator would, and returns a client that jobs could use too.
func serve(t *testing.T, w *worker.Worker) *client.Client {
	server.Client.FlushAll(t.Context())
	exited := make(chan error)
	go func() { exited <- w.Run(t.Context()) }()
	t.Cleanup(func() { require.NoError(t, <-exited) })

	c, err := client.FromWorker()
	require.NoError(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func report[A any](got chan<- any) func(context.Context, *worker.Job, A) error {
	return func(_ context.Context, _ *worker.Job, args A) error {
		got <- args
		return nil
	}
}

func TestArgumentsArriveTyped(t *testing.T) {
	type mail struct {
		ID      int64
		To      string
		Options map[string]bool
	}
	var w worker.Worker
	got := make(chan any)
	worker.Handle(&w, "Struct", report[mail](got))
	worker.Handle(&w, "Slice", report[[]int](got))
	worker.Handle(&w, "Map", report[map[string]int](got))
	worker.Handle(&w, "Time", report[time.Time](got))
	worker.Handle(&w, "None", report[struct{}](got))
	c := serve(t, &w)

	noon := time.Date(2026, 3, 5, 12, 0, 0, 0, time.UTC)
	for _, example := range []struct {
		job  client.Job
		want any
	}{
		{client.Job{Class: "Struct", Args: []any{130775545883395173, "é<\"", map[string]bool{"html": true}, "extra"}}, mail{130775545883395173, "é<\"", map[string]bool{"html": true}}},
		{client.Job{Class: "Struct", Args: []any{7, nil}}, mail{ID: 7}},
		{client.Job{Class: "Slice", Args: []any{1, 2}}, []int{1, 2}},
		{client.Job{Class: "Map", Args: []any{map[string]int{"a": 1}}}, map[string]int{"a": 1}},
		{client.Job{Class: "Time", Args: []any{noon}}, noon},
		{client.Job{Class: "None"}, struct{}{}},
	} {
		_, err := c.Enqueue(t.Context(), example.job)
		require.NoError(t, err)
		assert.Equal(t, example.want, <-got)
	}
}

func TestMiddlewareWrapsInOrder(t *testing.T) {
	var w worker.Worker
	steps := make(chan string, 5)
	for _, name := range []string{"outer", "inner"} {
		w.Use(func(next worker.Handler) worker.Handler {
			return func(ctx context.Context, job *worker.Job) error {
				steps <- name
				defer func() { steps <- "/" + name }()
				return next(ctx, job)
			}
		})
	}
	worker.Handle(&w, "A", func(_ context.Context, job *worker.Job, _ struct{}) error {
		steps <- fmt.Sprint(job.ID, job.Queue, job.Attempt, gjson.GetBytes(job.Payload(), "class").Str)
		return nil
	})
	c := serve(t, &w)
	id, err := c.Enqueue(t.Context(), client.Job{Class: "A"})
	require.NoError(t, err)
	for _, want := range []string{"outer", "inner", id + "default1A", "/inner", "/outer"} {
		assert.Equal(t, want, <-steps)
	}
}

func TestErrorsDecideWhereAJobGoes(t *testing.T) {
	var w worker.Worker
	_, missing := os.Open("/no/such/file")
	for class, err := range map[string]error{
		"Plain":     errors.New("boom"),
		"Typed":     fmt.Errorf("reading: %w", missing),
		"Permanent": fmt.Errorf("giving up: %w", worker.Permanent(errors.New("boom"))),
		"Later":     worker.RetryAfter(time.Hour, errors.New("boom")),
	} {
		worker.Handle(&w, class, func(context.Context, *worker.Job, struct{ N int }) error { return err })
	}
	worker.Handle(&w, "Panic", func(context.Context, *worker.Job, struct{}) error { panic("boom") })
	worker.Handle(&w, "Goexit", func(context.Context, *worker.Job, struct{}) error { runtime.Goexit(); return nil })
	t.Setenv("GODEBUG", "panicnil=1")
	worker.Handle(&w, "PanicNil", func(context.Context, *worker.Job, struct{}) error { panic(nil) })
	c := serve(t, &w)

	for _, example := range []struct {
		job       client.Job
		set, want string
	}{
		{client.Job{Class: "Plain"}, "retry", "Error: boom"},
		{client.Job{Class: "Typed"}, "retry", "fs.PathError: reading: open"},
		{client.Job{Class: "Permanent"}, "dead", "Error: giving up: boom"},
		{client.Job{Class: "Later"}, "retry", "Error: boom, in 1h0m0s"},
		{client.Job{Class: "Panic"}, "retry", "Drover::Panic: boom"},
		{client.Job{Class: "PanicNil"}, "retry", "Drover::Panic: <nil>"},
		{client.Job{Class: "Goexit"}, "retry", "Drover::Panic: the job called runtime.Goexit"},
		{client.Job{Class: "Plain", Args: []any{"one"}}, "retry", "Drover::ArgumentError: argument 1 (N)"},
		{client.Job{Class: "Plain", Args: []any{1.5}}, "retry", "Drover::ArgumentError: argument 1 (N)"},
		{client.Job{Class: "V1::Plain"}, "retry", `Drover::UnknownClass: this worker has no handler for class "V1::Plain"`},
		{client.Job{Class: "Plain", MaxRetries: new(0)}, "dead", "Error: boom"},
	} {
		_, err := c.Enqueue(t.Context(), example.job)
		require.NoError(t, err)
		failed := gjson.Parse(server.Client.BZPopMin(t.Context(), time.Minute, example.set).Val().Member.(string))
		delay := time.Duration(failed.Get("drover.history.0.backoff_ns").Int())
		assert.Contains(t, fmt.Sprintf("%s: %s, in %s", failed.Get("error_class"), failed.Get("error_message"), delay), example.want)
	}
}

func TestMisuseIsReportedAtOnce(t *testing.T) {
	var w worker.Worker
	worker.Handle(&w, "A", report[int](nil))
	assert.PanicsWithValue(t, `worker: class "A" is registered twice`, func() { worker.Handle(&w, "A", report[int](nil)) })
	t.Setenv(config.EnvConfig, "")
	require.ErrorContains(t, w.Run(t.Context()), "drover work -f")
}
