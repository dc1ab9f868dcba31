package sidekiq_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/client"
	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/testing/testruby"
)

const batchApp = "testdata/batches/app.rb"

// minitest runs one of the suites in testdata/batches.
func (s *site) minitest(name string, env ...string) {
	cmd := s.ruby.Cmd(s.t, s.redis.URL(), "testdata/batches/"+name+"_test.rb", "--seed=1")
	cmd.Env = append(cmd.Env, env...)
	out, err := cmd.CombinedOutput()
	require.NoError(s.t, err, string(out))
	assert.Regexp(s.t, `[1-9]\d* runs.* 0 skips`, string(out))
}

func withBatchApp(cfg *config.Worker) {
	cfg.Handler.Ruby.Require, cfg.Queue.StockPromotion = batchApp, false
}

func TestTheGemsAPI(t *testing.T) {
	t.Parallel()
	testruby.ForEach(t, func(t *testing.T, ruby testruby.Ruby) {
		(&site{t: t, ruby: ruby, redis: testredis.Start(t)}).minitest("api")
	})
}

func TestTheGemsBatchesUnderTheWorker(t *testing.T) {
	t.Parallel()
	testruby.ForEach(t, func(t *testing.T, ruby testruby.Ruby) {
		s := &site{t: t, ruby: ruby, redis: testredis.Start(t)}
		// The Sidekiq that has namespaces is tried with one.
		var prefix string
		var env []string
		if ruby.Run(t, "", "-rsidekiq/version", "-e", "print Sidekiq::VERSION") < "7" {
			prefix, env = "shop", []string{"NAMESPACE=shop"}
		}
		defer s.startDrover(withBatchApp, func(cfg *config.Worker) { cfg.Queue.Prefix = prefix }).stop()
		s.minitest("worker", env...)
	})
}

func TestABatchFromGoHasTheGemsJobs(t *testing.T) {
	t.Parallel()
	s := &site{t: t, ruby: testruby.Default(), redis: testredis.Start(t)}
	defer s.startDrover(withBatchApp).stop()
	producer, err := client.New(client.Options{URL: s.redis.URL()})
	require.NoError(t, err)
	defer producer.Close()

	batch, err := producer.NewBatch(t.Context(), client.BatchOptions{Description: "go", OnSuccess: &client.Job{Class: "PlainCallback"}})
	require.NoError(t, err)
	_, err = batch.Add(t.Context(), client.Job{Class: "Spawns"}, client.Job{Class: "Retries", Args: []any{"IOError", 1}})
	require.NoError(t, err)
	require.NoError(t, batch.Close(t.Context()))

	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.ElementsMatch(c, []string{"outside", "inside in go", "active in go", "plain 3"}, s.redis.Client.LRange(t.Context(), "notes", 0, -1).Val())
	}, patience, interval)
}

func TestTheBuiltGemHasAllThatItNeeds(t *testing.T) {
	t.Parallel()
	dir, redis := t.TempDir(), testredis.Start(t)
	built := filepath.Join(dir, "drover.gem")
	for _, args := range [][]string{
		{"build", "-C", "../..", "drover.gemspec", "--output", built},
		{"install", "--local", "--ignore-dependencies", "--no-document", "--install-dir", dir, built},
	} {
		out, err := exec.CommandContext(t.Context(), "gem", args...).CombinedOutput()
		require.NoError(t, err, string(out))
	}
	run := func(code string) string {
		cmd := exec.CommandContext(t.Context(), "ruby", "-e", code)
		cmd.Env = append(os.Environ(), "GEM_HOME="+dir, "REDIS_URL="+redis.URL())
		out, _ := cmd.CombinedOutput() // The output says more.
		return string(out)
	}
	assert.Contains(t, run(`require "drover"; batch = Drover::Batch.new; batch.jobs {}; p [batch.status.state, defined?(Sidekiq::Batch)]`), `["succeeded", nil]`)
	assert.Contains(t, run(`module Sidekiq; Batch = Class.new; end; require "drover/sidekiq_batch"`), "has a Sidekiq::Batch of its own")
	assert.Contains(t, run(`require "drover"; require "sidekiq/testing"; class Job; include Sidekiq::Job; end
		Drover::Batch.new.jobs { Job.perform_async }; p [Job.jobs.size, Drover::BatchSet.new.size]`), "[1, 0]")
}
