//go:build chaos

package chaos_test

import (
	"flag"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/testing/testredis"
)

var soakFor = flag.Duration("soak", 20*time.Minute, "how long TestSoak runs")

// TestSoak watches one worker that lives through it all, while the network
// misbehaves and the workers around it are killed and replaced.
func TestSoak(t *testing.T) {
	runAll(t, map[string]scenario{"soak": func(r *rig) {
		r.startRedis()
		r.cfg.Concurrency = 10
		address, err := testredis.FreeAddr()
		require.NoError(r, err)
		r.cfg.Listen = address
		veteran := r.spawn()
		r.cfg.Listen = ""
		neighbour := r.spawn()
		r.startLoad(traffic{perSecond: 300, slowPercent: 5})

		readings := map[string][]float64{}
		for round, began := 0, time.Now(); time.Since(began) < *soakFor; round++ {
			r.reset(veteran)
			r.spoil(veteran, []mishap{loseReply, delayRequest}[round%2])
			[]func(*worker){r.kill, r.terminate}[round%2](neighbour)
			neighbour = r.spawn()
			r.healing.Wait()
			time.Sleep(5 * time.Second) // Readings are of a fleet at ease.
			for name, value := range r.gauges(address) {
				readings[name] = append(readings[name], value)
			}
		}

		for _, name := range slices.Sorted(maps.Keys(readings)) {
			quarter := len(readings[name]) / 4
			var medians [4]float64
			for i := range medians {
				medians[i] = median(readings[name][i*quarter : (i+1)*quarter])
			}
			r.Logf("%-24s by quarter: %.1f", name, medians)
			// Sidekiq's Metrics page gets a few keys each minute, which expire.
			if name != expiringKeys {
				assert.LessOrEqual(r, medians[3], medians[1]*1.1+2, "%s grows", name)
			}
		}
	}})
}

const expiringKeys = "Redis keys that expire"

func (r *rig) gauges(address string) map[string]float64 {
	response, err := http.Get("http://" + address + "/metrics")
	require.NoError(r, err)
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	require.NoError(r, err)
	text := string(metrics) + r.redis().Info(r.Context()).Val()
	return map[string]float64{
		"resident MB":          r.numberAfter("\nprocess_resident_memory_bytes ", text) / 1e6,
		"goroutines":           r.numberAfter("\ngo_goroutines ", text),
		"open files":           r.numberAfter("\nprocess_open_fds ", text),
		"Redis connections":    r.numberAfter("\nconnected_clients:", text),
		"Redis keys that stay": r.numberAfter("db0:keys=", text) - r.numberAfter(",expires=", text),
		expiringKeys:           r.numberAfter(",expires=", text),
	}
}

func (r *rig) numberAfter(label, text string) float64 {
	match := regexp.MustCompile(label + `([\d.e+]+)`).FindStringSubmatch(text)
	require.NotNil(r, match, "no %q", label)
	number, err := strconv.ParseFloat(match[1], 64)
	require.NoError(r, err)
	return number
}
