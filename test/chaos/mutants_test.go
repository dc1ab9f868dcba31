//go:build chaos

package chaos_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A mutant is the worker with one safeguard cut out of a copy of a file under internal.
type mutant struct {
	file, old, new string
	// test must then fail, with the symptom.
	test, symptom string
}

// faultMutants each have a scenario that is meant to catch them.
var faultMutants = map[string]mutant{
	"no fencing of outcomes": {
		"redis/exchange/lua/exchange.lua", "local ours = redis.call('HEXISTS', keys.held, tag) == 1", "local ours = true",
		"^TestFaults$/^frozen$", "repeated without cause",
	},
	"no fencing of leases": {
		"redis/exchange/lua/join.lua", "if record[2] or redis.call('ZSCORE', keys.recovered, lease) then", "last_seen = 0 if false then",
		"^TestFaults$/^frozen$", "the stale runs are stopped",
	},
	"no exchange numbers": {
		"redis/exchange/lua/exchange.lua", "tonumber(number) - tonumber(record[1])", "1",
		"^TestFaults$/^lost_replies$", "stranded",
	},
	"no refusal of late requests": {
		"redis/exchange/lua/exchange.lua", "return {'late'}", "step, number = 1, record[1]",
		"^TestFaults$/^late_requests$", "stranded|was lost|repeated without cause",
	},
	"no grace after an outage": {
		"redis/store/lua/lapsed.lua", "if now - since < tonumber(ARGV[1]) then", "if false then",
		"^TestFaults$/^outage$", "repeated without cause",
	},
	"a rule's permit is not freed": {
		"redis/lanes/lua/counts.lua", "function counts.release(tags, first, last)", "function counts.release(tags, first, last) do return end",
		"^TestFaults$/^keys,_restarts$", "waited in vain until (jobs run|the lanes keep nothing)|stranded",
	},
	"a batch keeps a plain counter": {
		"redis/script/batches.lua", "local removed = redis.call('SREM', batch.key .. ':' .. set, ...)",
		"local removed = math.max(redis.call('SREM', batch.key .. ':' .. set, ...), set == 'jobs:unrun' and number(batch, 'jobs:failing') == 0 and select('#', ...) or 0)",
		"^TestFaults$/^batches,_killed$", "called back early",
	},
	"a killed job's child stays open": {
		"redis/script/batches.lua", "if not batch or number(batch, 'opened') == 0 then", "if true then",
		"^TestFaults$/^batches,_(killed|restarts)$", "is stuck before",
	},
	"a recovered job goes to the back of its lane": {
		"redis/store/recover.go", "ID: lane.TicketOf(taken.Tag).Job()", "ID: lane.TicketOf(taken.Tag).Job()[:0]",
		"^TestFaults$/^keys,_killed$", "ran out of order",
	},
}

// combinationMutants have no scenario: the cases that are drawn have to come across them.
var combinationMutants = map[string]mutant{
	"an unstarted job keeps its trial": {
		"worker/engine/permits.go", "p.refund(job, now)", "p.refund(job, now); return",
		"^TestCombinations$", "(?s)stranded.*open_until",
	},
	"an absent endpoint fails jobs": {
		"worker/handler/http/http.go", "return away(err)", "return &retry.Failure{Class: unreachableClass}",
		"^TestCombinations$", "charged an attempt that it did not fail|died without cause",
	},
	"a job that aborts Ruby is returned": {
		"worker/handler/ruby/runner/runner.rb", `job.outcome = "interrupted"`, `job.outcome = "returned"`,
		"^TestCombinations$", "crashes its process is never charged",
	},
}

// TestMutants shows that the suite can fail. It runs itself against each mutant.
func TestMutants(t *testing.T) {
	var running sync.WaitGroup
	for name, m := range faultMutants {
		running.Go(func() { t.Run(name, func(t *testing.T) { m.check(t) }) })
	}
	running.Wait()
	// These keep every core busy.
	for name, m := range combinationMutants {
		t.Run(name, func(t *testing.T) {
			m.check(t, "-test.failfast", "-combinations", "1000", "-at-once", fmt.Sprint(*atOnce))
		})
	}
}

func (m mutant) check(t *testing.T, args ...string) {
	args = append(args, "-test.run", m.test, "-seed", fmt.Sprint(*seed), "-overlay", m.overlay(t))
	output, err := exec.CommandContext(t.Context(), os.Args[0], args...).CombinedOutput()
	require.Error(t, err, "the suite did not notice")
	assert.Regexp(t, m.symptom, string(output))
	t.Logf("%s", regexp.MustCompile(`--- FAIL: \S+/\S+`).FindAll(output, -1))
}

func (m mutant) overlay(t *testing.T) string {
	original, err := filepath.Abs("../../internal/" + m.file)
	require.NoError(t, err)
	source, err := os.ReadFile(original)
	require.NoError(t, err)
	require.Equal(t, 1, strings.Count(string(source), m.old), "the file has changed; update the mutant")

	mutated, file := filepath.Join(t.TempDir(), filepath.Base(m.file)), filepath.Join(t.TempDir(), "overlay.json")
	require.NoError(t, os.WriteFile(mutated, []byte(strings.Replace(string(source), m.old, m.new, 1)), 0o600))
	replace, err := json.Marshal(map[string]any{"Replace": map[string]string{original: mutated}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(file, replace, 0o600))
	return file
}
