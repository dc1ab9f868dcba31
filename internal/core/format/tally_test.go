package format

import (
	"maps"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTallyKeepsHeavyClassesAmongManyLightOnes(t *testing.T) {
	random, sum := rand.New(rand.NewPCG(1, 2)), &Tally{}
	truth, all := map[string]Use{}, Use{}
	for beat := range 40 {
		var tally Tally
		for range 2000 {
			class, use := "Small"+strconv.Itoa(random.IntN(50_000)), Use{Attempts: 1, Took: time.Millisecond}
			// The heavy ones come only once the tally has long been full.
			switch draw := random.IntN(2000); {
			case beat < 20:
			case draw < 200:
				class = "Many"
			case draw < 202:
				class, use.Took = "Slow", time.Second
			case draw < 204:
				class, use.Failures = "Failing", 1
			}
			tally.Add(class, use.Took, use.Failures > 0)
			truth[class], all = truth[class].Plus(use), all.Plus(use)
		}
		sum.Merge(&tally)
		sum = UnpackTally(string(sum.Pack()))
		require.LessOrEqual(t, max(len(sum.classes), len(tally.classes)), maxTallyClasses)
	}
	assert.Equal(t, all, sum.Use)
	listed := maps.Collect(sum.Classes())
	require.Len(t, listed, 3, "a light class is not shown as if it stood out")
	for _, class := range []string{"Many", "Slow", "Failing"} {
		assert.LessOrEqual(t, listed[class].Attempts, truth[class].Attempts, class)
		assert.InEpsilon(t, truth[class].Attempts, listed[class].Attempts, 0.02, class)
	}
}

func TestTallyIsExactForFewClasses(t *testing.T) {
	var tally Tally
	for ms := 1; ms <= 1000; ms++ {
		tally.Add("A", time.Duration(ms)*time.Millisecond, false)
	}
	tally.Add("A", time.Hour, true)
	tally.Add("", time.Second, false)
	a := maps.Collect(tally.Classes())["A"]
	assert.Equal(t, Use{1001, 1, time.Hour + 500500*time.Millisecond}, a.Use)
	assert.True(t, a.Exact())
	assert.InEpsilon(t, 950*time.Millisecond, a.P95(), 0.15)
	assert.Equal(t, 1002, tally.Attempts)
	buckets := a.sidekiqHistogram()
	assert.Equal(t, []int{19, 10, 15}, buckets[:3], "Sidekiq's first end at 20, 30 and 45 ms")
	assert.EqualValues(t, 335e6, histogramBounds[firstSidekiqBound+sidekiqBuckets-2])

	packed := string(tally.Pack())
	assert.Zero(t, UnpackTally(packed[:len(packed)-1]).Attempts, "a damaged one is empty")
}
