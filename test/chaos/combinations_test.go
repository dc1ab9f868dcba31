package chaos_test

import (
	"flag"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/test/chaos/ledger"
)

var combinations = flag.Int("combinations", 40, "how many cases TestCombinations draws, with one seed each from -seed on")

// TestCombinations draws Queues, jobs and faults at random, and checks safety and progress.
func TestCombinations(t *testing.T) {
	var cases errgroup.Group
	cases.SetLimit(*atOnce)
	for i := range uint64(*combinations) {
		cases.Go(func() error {
			t.Run(strconv.FormatUint(*seed+i, 10), func(t *testing.T) { drawCombination(t, *seed+i).play() })
			return nil
		})
	}
	require.NoError(t, cases.Wait())
}

// combination is one case.
type combination struct {
	*rig
	handler handlerKind
	workers int
	// drawn names the features, misbehaviours and faults.
	drawn []string
	// waves of jobs are pushed before and during the steps. The faults of one step overlap.
	waves [][]pushed
	steps [][]fault

	batch    oneBatch
	laravel  *config.LaravelApp
	director director
	pods     []*pod
	// causes counts the runs and faults that could make a breaker wait, and excused those that have done so.
	causes  atomic.Int64
	excused int64
}

// An option is something that a case may draw, if it fits what has been drawn before.
type option[T any] struct {
	name string
	fits func(*combination) bool
	use  T
}

func draw[T any](c *combination, options []option[T], percent int) (drawn []T) {
	for _, option := range options {
		if c.random.IntN(100) < percent && (option.fits == nil || option.fits(c)) {
			c.drawn, drawn = append(c.drawn, option.name), append(drawn, option.use)
		}
	}
	return drawn
}

func oneOf[T any](c *combination, values ...T) T { return values[c.random.IntN(len(values))] }

func shuffle[T any](c *combination, values []T) {
	c.random.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
}

func drawCombination(t *testing.T, seed uint64) *combination {
	// Taking the handlers in turn puts each into even the shortest run.
	c := &combination{rig: newRig(t, config.Resque), handler: handlerKinds[seed%uint64(len(handlerKinds))]}
	c.random = rand.New(rand.NewPCG(seed, 0))
	c.cfg.Queue.Format = oneOf(c, c.handler.formats...)
	c.cfg.Queue.Lists = []config.List{{Name: lists[0]}, {Name: lists[1]}}
	c.workers, c.cfg.Concurrency = oneOf(c, 1, 2), oneOf(c, 1, 2, 3)
	// The test publishes the settings, as the operator would.
	c.cfg.Settings, c.command = nil, c.startPod
	c.settings.Policy = config.Policy{Retries: config.Retries{
		MaxRetries: new(oneOf(c, 0, 1, 2)), Backoff: &config.Backoff{Constant: new(20 * time.Millisecond)},
	}}
	for _, turnOn := range draw(c, features, 50) {
		turnOn(c)
	}
	c.drawSteps()
	c.drawWaves()

	queue := store.ToJSON(c.settings)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("To run this case again: go test ./test/chaos -run Combinations -seed %d -combinations 1\n%d %s workers with %q\nworker: %s\nsettings: %s",
				seed, c.workers, c.handler.name, c.drawn, c.cfg.JSON(), queue)
		}
	})
	return c
}

func (c *combination) drawSteps() {
	drawn := draw(c, faults, 30)
	shuffle(c, drawn)
	for len(drawn) > 0 {
		n := min(len(drawn), oneOf(c, 1, 1, 2))
		c.steps, drawn = append(c.steps, drawn[:n]), drawn[n:]
	}
}

func (c *combination) drawWaves() {
	c.waves = make([][]pushed, 2*len(c.steps)+1)
	var jobs []pushed
	for range 3 * len(c.waves) {
		jobs = append(jobs, pushed{Plan: ledger.Plan{Millis: c.random.IntN(60)}})
	}
	for _, misbehave := range draw(c, misbehaviours, 50) {
		jobs = append(jobs, misbehave(c)...)
	}
	shuffle(c, jobs)
	for i, job := range jobs {
		c.waves[i%len(c.waves)] = append(c.waves[i%len(c.waves)], job)
	}
}

func (c *combination) play() {
	c.startRedis(durable...)
	c.do("SADD", c.keys.Lists, lists[0], lists[1])
	c.publish()
	c.expectLimits(c.settings.Limits)
	c.expectRules(c.settings.Limits.Rules)
	c.openBatch()
	c.startFleet(c.workers)

	for _, step := range c.steps {
		c.director.hold(ledger.Stick)
		c.pushWave()
		c.pass(c.between(0, 3*pollEvery))
		c.inject(step)
		c.director.release(ledger.Stick)
		c.tend()
	}
	c.pushWave()

	c.checkProgress()
	c.finish()
	c.auditBatch()
}

// inject starts each fault within the one before, and pushes a wave while all of them last.
func (c *combination) inject(step []fault) {
	if len(step) == 0 {
		c.pushWave()
		time.Sleep(c.between(pollEvery, 4*pollEvery))
		return
	}
	step[0](c, func() { c.inject(step[1:]) })
	c.causes.Add(1)
}

// publish stores the settings, as the operator does when they change.
func (c *combination) publish() { require.NoError(c, c.queue.Publish(c.Context(), *c.settings)) }
