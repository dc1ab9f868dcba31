// Package chaos_test is the fault suite. It runs real worker processes against a
// real Redis, breaks things, and audits a ledger of every run: each job ends done,
// dead or discarded by rule, and only a job that was in flight at a fault runs again.
package chaos_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/drover-queue/drover/internal/core/config"
)

var (
	seed    = flag.Uint64("seed", 1, "chooses the jobs, the faults and their victims")
	atOnce  = flag.Int("at-once", 20, "how many scenarios or combinations run at a time")
	overlay = flag.String("overlay", "", "a `go build -overlay` file with which to build the workers")

	// programs is the directory of the programs that the tests run.
	programs string
)

func TestMain(m *testing.M) {
	flag.Parse()
	if err := withPrograms(m); err != nil {
		fmt.Fprintln(os.Stderr, "building the workers:", err)
		os.Exit(1)
	}
}

func withPrograms(m *testing.M) (err error) {
	if programs, err = os.MkdirTemp("", "chaos"); err != nil {
		return err
	}
	defer os.RemoveAll(programs)
	build := exec.Command("go", "build", "-overlay", *overlay, "-o", programs, "./worker", "./directed", "../../cmd/drover-worker")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	m.Run()
	return nil
}

func program(name string) string { return filepath.Join(programs, name) }

var allFormats = []config.Format{config.Sidekiq, config.Resque, config.Laravel}

// A scenario arranges a rig, loads it and breaks it. The audit follows.
type scenario func(r *rig)

// runAll runs every scenario in every format. They mostly wait for leases, so -parallel would
// be too low a limit. They need one, since a scenario's load does not slow down on a busy machine.
func runAll(t *testing.T, scenarios map[string]scenario) { runInFormats(t, allFormats, scenarios) }

func runInFormats(t *testing.T, formats []config.Format, scenarios map[string]scenario) {
	var running errgroup.Group
	running.SetLimit(*atOnce)
	for _, name := range slices.Sorted(maps.Keys(scenarios)) {
		for _, format := range formats {
			if !plays(format, name) {
				continue
			}
			running.Go(func() error {
				t.Run(name+"/"+string(format), func(t *testing.T) {
					r := newRig(t, format)
					scenarios[name](r)
					r.finish()
				})
				return nil
			})
		}
	}
	require.NoError(t, running.Wait())
}

// thorough is set under `make chaos`.
var thorough bool

// plays keeps `make test` short: it gives Laravel only the scenarios in which its keys could matter. Laravel has batches of its own.
func plays(format config.Format, scenario string) bool {
	ownKeys := []string{"killed", "cancelled, killed", "lost replies", "restarts", "wrong types", "documented acl", "keys, killed", "keys, changing"}
	return format != config.Laravel || slices.Contains(ownKeys, scenario) || thorough && !strings.HasPrefix(scenario, "batches")
}

func TestFaults(t *testing.T) {
	t.Parallel()
	runAll(t, map[string]scenario{
		"killed":             killedWorkers,
		"cancelled, killed":  cancelsAmidKills,
		"frozen":             frozenWorker,
		"terminated":         terminatedWorkers,
		"drain timeout":      drainTimeoutPasses,
		"poison":             poisonJobs,
		"suspect":            suspectBesidePoison,
		"lost replies":       spoiledCalls(loseReply),
		"late requests":      spoiledCalls(delayRequest),
		"brief partitions":   briefPartitions,
		"long partition":     longPartition,
		"restarts":           redisRestarts,
		"comes back empty":   emptyRedis,
		"outage":             outagePastTheLease,
		"maxmemory":          fullRedis,
		"wrong types":        wrongTypes,
		"wrong type at exit": wrongTypeAtExit,
		"clock ahead":        clockAhead,
		"clock steps back":   clockStepsBack,
		"master killed":      sentinelFailover(syscall.SIGKILL),
		"master frozen":      sentinelFailover(syscall.SIGSTOP),
		"demoted master":     demotedMaster,
		"rotated password":   rotatedPassword,
		"tls":                overTLS,
		"documented acl":     documentedACL,

		"keys, killed":         withKeys(killedWorkers),
		"keys, cancelled":      withKeys(cancelsAmidKills),
		"keys, poison":         withKeys(poisonJobs),
		"keys, lost replies":   withKeys(spoiledCalls(loseReply)),
		"keys, cut off":        withKeys(cutOffWorkers),
		"keys, restarts":       withKeys(redisRestarts),
		"keys, master killed":  withKeys(sentinelFailover(syscall.SIGKILL)),
		"keys, changing":       changingRules,
		"keys, documented acl": withKeys(documentedACL),

		"batches, killed":         withBatches(killedWorkers),
		"batches, cut off":        withBatches(cutOffWorkers),
		"batches, restarts":       withBatches(redisRestarts),
		"batches, documented acl": withBatches(documentedACL),
	})
}
