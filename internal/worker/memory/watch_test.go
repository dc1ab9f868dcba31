package memory

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// container is a Watch over a usage that the test sets.
type container struct {
	*Watch
	Usage
	now time.Time
}

func newContainer(used int64) *container {
	c := &container{Usage: Usage{Used: used, Limit: 10_000}, now: time.Unix(1e9, 0)}
	c.Watch = NewWatch(func() Usage { return c.Usage })
	c.Look(c.now, 0)
	return c
}

func (c *container) run(growth int64) {
	c.Used, c.now = c.Used+growth, c.now.Add(time.Second)
	c.JobEnded()
	c.Look(c.now, 0)
}

func TestALeakOfAnySizeIsStoppedShortOfTheLimit(t *testing.T) {
	for _, leak := range []int64{1, 10, 50, 300, 700, 1500} {
		for booted := int64(500); booted < 3000; booted += 130 {
			c := newContainer(booted)
			for !c.Full() {
				c.run(leak)
				require.Less(t, c.Used, c.Limit, "a leak of %d from %d", leak, booted)
			}
			assert.Greater(t, c.Used, c.Limit*2/3)
		}
	}
}

func TestAnAppThatIsOnlyLargeIsNeverFull(t *testing.T) {
	for name, c := range map[string]struct{ booted, atFirstJob int64 }{"from its boot": {9700, 0}, "from its first job": {2000, 7700}} {
		app := newContainer(c.booted)
		app.run(c.atFirstJob)
		for i := range 100 {
			app.run(int64(1-i%2*2) * 20)
			require.False(t, app.Full(), name)
		}
	}
}

func TestAFullContainerStaysSoUntilItIsWellUnderItsLimit(t *testing.T) {
	for name, relieve := range map[string]func(*container){
		"a process has gone": func(c *container) { c.Used = 8400 }, "the pod has grown": func(c *container) { c.Limit *= 2 },
	} {
		c := newContainer(8000)
		for !c.Full() {
			c.run(10)
		}
		c.Used = 8600
		c.Look(c.now, 0)
		assert.True(t, c.Full(), name)
		relieve(c)
		c.Look(c.now, 0)
		assert.False(t, c.Full(), name)
	}
}

func TestJobsAreHeldBackOnlyWhileTheyKeepGrowingTheContainer(t *testing.T) {
	c := newContainer(5500)
	for range 5 {
		c.run(100)
	}
	assert.Equal(t, 10, c.MostJobs(c.now))
	assert.Equal(t, math.MaxInt32, c.MostJobs(c.now.Add(time.Minute)))
	for range 10 {
		c.run(0)
	}
	assert.Equal(t, math.MaxInt32, c.MostJobs(c.now))
}

func TestQuickJobsCannotFillTheContainerBetweenTwoLooks(t *testing.T) {
	c := newContainer(5500)
	for range 5 {
		c.run(100)
	}
	for range 6 {
		assert.False(t, c.Due(c.now))
		c.JobEnded()
	}
	assert.True(t, c.Due(c.now))
}

func TestALeakThatBeginsAmongQuickJobsIsSeenInTime(t *testing.T) {
	const leak, jobsBetweenLooks = 150, 24
	for _, harmless := range []int{0, 1000} {
		c := newContainer(1400)
		for job := 0; !c.Full(); job++ {
			if job >= harmless {
				c.Used += leak
			}
			require.Less(t, c.Used, c.Limit, "after %d harmless jobs", harmless)
			c.JobEnded()
			if c.now = c.now.Add(lookEvery / jobsBetweenLooks); c.Due(c.now) {
				c.Look(c.now, 0)
			}
		}
	}
}

func TestASuccessorFitsOnlyBesideWhatIsReserved(t *testing.T) {
	c := newContainer(5000)
	assert.True(t, c.Fits(3000))
	c.Look(c.now, 1000)
	assert.False(t, c.Fits(3000))
	c.Usage = Usage{}
	c.Look(c.now, 1000)
	assert.True(t, c.Fits(math.MaxInt32))
}
