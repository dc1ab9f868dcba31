package ruby_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheRefusalOfSidekiqThrottledHasTheRulesToWrite(t *testing.T) {
	t.Parallel()
	forEachSidekiq(t, func(t *testing.T, h *harness) {
		h.cfg.Handler.Ruby.Require = "testdata/throttled.rb"
		err := h.boot()
		require.ErrorContains(t, err, `
limits:
  rules:
    - {classes: ["Export", "Import"], concurrency: 4}
    - {classes: ["Mail"], key: args.N, concurrency: 1}  # Fill in N: key_suffix is a proc at testdata/throttled.rb:39
    - {classes: ["Shop::FullSync", "Shop::Sync"], rate: {jobs: 2, per: 0.5s}}
    - {classes: ["Shop::FullSync", "Shop::Sync"], rate: {jobs: 1000, per: 3600s}}
`)
		assert.NotContains(t, err.Error(), "retrieve_work", "the gem's patch is no second finding")
	})
}

func TestTheRefusalOfLimitFetchSaysWhatToWrite(t *testing.T) {
	t.Parallel()
	h := prepare(t)
	h.cfg.Handler.Ruby.ConfigFile = writeFile(t, "sidekiq.yml", ":limits: {exports: 3}\n:process_limits: {video: 1}\n")
	h.cfg.Handler.Ruby.Require = writeFile(t, "app.rb", `module Sidekiq::LimitFetch; end
		class Export; include Sidekiq::Job; sidekiq_options queue: "exports"; def perform = nil; end`)
	assert.ErrorContains(t, h.boot(), "Give the list exports a Queue of its own, with `limits: {concurrency: 3}`."+`
Or keep one Queue, and limit the classes that use those lists:
limits:
  rules:
    - {classes: ["Export"], concurrency: 3}
For its process limit, give the list video a Queue of its own, with `+"`worker.concurrency: 1`.")
}
