//go:build chaos

package chaos_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A mutant is the worker with one safeguard cut out of a copy of a script.
type mutant struct {
	script, old, new string
	// scenario must then fail, with the symptom.
	scenario, symptom string
}

var mutants = map[string]mutant{
	"no fencing of outcomes": {
		"exchange/lua/exchange.lua", "local ours = redis.call('HEXISTS', keys.held, tag) == 1", "local ours = true",
		"frozen", "repeated without cause",
	},
	"no fencing of leases": {
		"exchange/lua/exchange.lua", "return {'fenced'}", "record[1] = tonumber(number) - 1",
		"frozen", "the stale runs are stopped",
	},
	"no exchange numbers": {
		"exchange/lua/exchange.lua", "local step = tonumber(number) - tonumber(record[1])", "local step = 1",
		"lost_replies", "stranded",
	},
	"no refusal of late requests": {
		"exchange/lua/exchange.lua", "return {'late'}", "step, number = 1, record[1]",
		"late_requests", "stranded|was lost|repeated without cause",
	},
	"no grace after an outage": {
		"store/lua/lapsed.lua", "if now - since < tonumber(ARGV[1]) then", "if false then",
		"outage", "repeated without cause",
	},
}

// TestMutants shows that the suite can fail. It runs itself against each mutant.
func TestMutants(t *testing.T) {
	var running sync.WaitGroup
	for name, m := range mutants {
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				output, err := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^TestFaults$/^"+m.scenario+"$", "-overlay", m.overlay(t)).CombinedOutput()
				require.Error(t, err, "the suite did not notice")
				assert.Regexp(t, m.symptom, string(output))
			})
		})
	}
	running.Wait()
}

func (m mutant) overlay(t *testing.T) string {
	original, err := filepath.Abs("../../internal/redis/" + m.script)
	require.NoError(t, err)
	source, err := os.ReadFile(original)
	require.NoError(t, err)
	require.Equal(t, 1, strings.Count(string(source), m.old), "the script has changed; update the mutant")

	mutated, file := filepath.Join(t.TempDir(), filepath.Base(m.script)), filepath.Join(t.TempDir(), "overlay.json")
	require.NoError(t, os.WriteFile(mutated, []byte(strings.Replace(string(source), m.old, m.new, 1)), 0o600))
	replace, err := json.Marshal(map[string]any{"Replace": map[string]string{original: mutated}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(file, replace, 0o600))
	return file
}
