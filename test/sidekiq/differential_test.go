package sidekiq_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/testing/testruby"
)

// scenario has each job, the first Sidekiq that runs it as today's does, and its number of attempts.
var scenario = []struct {
	push, since string
	attempts    int
}{
	{`push(Succeeds, "plain", 1, 1.0, 2**70, "é", nil, {"a" => [true]})`, "6.4", 1},
	{`push(Succeeds, "halted", halt: true)`, "6.4", 1},
	{`push(Enqueues, "parent")`, "6.4", 1},
	{`"the parent pushes the child"`, "6.4", 3},
	{`push(Fails, "default limit", 130775545883395173, custom: {"kept" => 1.0})`, "6.4", 3},
	{`push(Fails, "own limit", retry: 1)`, "6.4", 2},
	{`push(Fails, "zero", retry: 0)`, "6.4", 1},
	{`push(Fails, "not dead", retry: 1, dead: false)`, "6.4", 2},
	{`push(Fails, "moves", retry_queue: "low")`, "6.4", 3},
	{`push(Fails, "backtrace", retry: 0, backtrace: 1)`, "6.4", 1},
	{`push(FailsOnce, "recovers")`, "6.4", 2},
	{`push(Exits, "exits", retry: 0)`, "6.4", 1},
	{`push(NeverRetried, "never")`, "6.4", 1},
	{`push(Patient, "patient")`, "6.4", 3},
	{`push(BrokenHook, "broken hook", retry: 0)`, "6.4", 1},
	{`push("Missing", "unknown class", retry: 1)`, "6.4", 2},
	{`push(Killed, "killed")`, "6.5.2", 1},
	{`push(Discarded, "discarded")`, "8.0.7", 1},
	{`push(DiscardedWhenExhausted, "discarded late", retry: 0)`, "8.0.7", 1},
}

// history is everything observable about one run of the scenario.
type history struct {
	// Rounds has the sets and counters after each attempt of every job.
	Rounds []any
	Traces map[string][]string
}

func runScenario(s *site, start func(*site) *server) history {
	const rounds = 3
	var due [rounds]int
	for _, job := range scenario {
		if s.sidekiqFrom(job.since) {
			s.eval(job.push)
			for round := range job.attempts {
				due[round]++
			}
		}
	}

	h, attempts := history{Traces: map[string][]string{}}, 0
	for round := range rounds {
		running := start(s)
		attempts += due[round]
		s.awaitTrace("attempts", attempts)
		s.awaitTrace("heartbeat", round+1)
		running.stop()

		var state any
		const look = `stats = Sidekiq::Stats.new; [leftovers, stats.processed, stats.failed, stats.queues, stats.processes_size]`
		require.NoError(s.t, json.Unmarshal([]byte(s.eval(look)), &state))
		h.Rounds = append(h.Rounds, state)
		s.eval(`Sidekiq::RetrySet.new.each(&:add_to_queue)`)
	}
	for _, key := range s.redis.Client.Keys(s.t.Context(), "trace:*").Val() {
		if name := strings.TrimPrefix(key, "trace:"); name != "attempts" {
			h.Traces[name] = s.trace(name)
		}
	}
	return h
}

func TestHooksAndRedisMatchStockSidekiq(t *testing.T) {
	t.Parallel()
	testruby.ForEach(t, func(t *testing.T, ruby testruby.Ruby) {
		stock := runScenario(newSite(t, ruby), (*site).startStock)
		drover := runScenario(newSite(t, ruby), func(s *site) *server { return s.startDrover() })

		assert.Contains(t, stock.Traces["patient"], "retry_in 1 ArgumentError", "the scenario ran")
		assert.Empty(t, cmp.Diff(stock, drover), "-stock +drover")
	})
}
