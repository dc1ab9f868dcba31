package rollout

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// counted has one period in which the old revision and the new ran so many jobs of a class, and failed so many.
func counted(old, fresh Count) Outcomes {
	return Outcomes{Runs: map[Run]int{
		{Class: "Charge"}: old.Ran - old.Failed, {Class: "Charge", Error: "Old"}: old.Failed,
		{Class: "Charge", New: true}: fresh.Ran - fresh.Failed, {Class: "Charge", New: true, Error: "Boom"}: fresh.Failed,
	}}
}

func TestDecide(t *testing.T) {
	for name, tc := range map[string]struct {
		old, fresh Count
		// want is the verdict early in the trial, at its end, and at the longest.
		want [3]Verdict
	}{
		"no job comes":                 {want: [3]Verdict{Continue, Promote, Promote}},
		"only the new one fails":       {Count{100, 0}, Count{4, 4}, [3]Verdict{Halt, Halt, Halt}},
		"both fail":                    {Count{100, 100}, Count{9, 9}, [3]Verdict{Continue, Promote, Promote}},
		"only the old one fails":       {Count{100, 100}, Count{50, 0}, [3]Verdict{Continue, Promote, Promote}},
		"too few fail to tell":         {Count{100, 0}, Count{3, 3}, [3]Verdict{Continue, Continue, Promote}},
		"no old pod has had a job":     {Count{}, Count{4, 4}, [3]Verdict{Continue, Continue, Halt}},
		"a few fail among thousands":   {Count{90_000, 0}, Count{9000, 8}, [3]Verdict{Continue, Promote, Promote}},
		"the counts are beyond reason": {Count{4e9, 1e9}, Count{4e9, 4e9}, [3]Verdict{Halt, Halt, Halt}},
	} {
		for i, elapsed := range []time.Duration{time.Second, trial, Longest(trial)} {
			outcomes := counted(tc.old, tc.fresh)
			decision := Decide(Input{Trial: trial, Elapsed: elapsed, Earlier: outcomes, Latest: outcomes})
			assert.Equal(t, tc.want[i], decision.Verdict, "%s, after %s", name, elapsed)
			if decision.Verdict == Halt {
				assert.Equal(t, []string{"Charge", "Boom"}, []string{decision.Cause.Name, decision.Cause.Error}, name)
			}
		}
	}
}

func TestOneReadingAloneNeitherHaltsNorPromotes(t *testing.T) {
	in := Input{Trial: trial, Elapsed: trial, Earlier: counted(Count{100, 0}, Count{}), Latest: counted(Count{100, 0}, Count{9, 9})}
	assert.Equal(t, Continue, Decide(in).Verdict)
}

func TestABadPodFailsFewJobsInAnHourWithNoOperator(t *testing.T) {
	var throttle Throttle
	failed, start := 0, time.Unix(1e9, 0)
	for now := start; now.Sub(start) < time.Hour; now = now.Add(100 * time.Millisecond) {
		if throttle.Slots(now) > 0 && throttle.Admit("Charge", false, now) {
			throttle.Failed("Charge", now)
			failed++
		}
	}
	assert.LessOrEqual(t, failed, 25)
}

func TestJobsThatHangOnlyInTheNewRevisionHaltIt(t *testing.T) {
	// Failed stands for unfinished here.
	for name, tc := range map[string]struct {
		old, fresh Count
		// want is the verdict at the trial's end, and at the longest.
		want [2]Verdict
	}{
		"every one hangs":           {Count{100, 0}, Count{3, 3}, [2]Verdict{Continue, Halt}},
		"some hang":                 {Count{300, 0}, Count{20, 5}, [2]Verdict{Continue, Halt}},
		"they are long under both":  {Count{30, 20}, Count{6, 5}, [2]Verdict{Promote, Promote}},
		"no old pod has had one":    {Count{}, Count{5, 5}, [2]Verdict{Promote, Promote}},
		"one is long by chance":     {Count{100, 0}, Count{50, 1}, [2]Verdict{Promote, Promote}},
		"they hang in the old only": {Count{5, 5}, Count{50, 0}, [2]Verdict{Promote, Promote}},
	} {
		outcomes := Outcomes{Runs: map[Run]int{
			{Class: "Charge"}: tc.old.Ran - tc.old.Failed, {Class: "Charge", Unfinished: true}: tc.old.Failed,
			{Class: "Charge", New: true}: tc.fresh.Ran - tc.fresh.Failed, {Class: "Charge", New: true, Unfinished: true}: tc.fresh.Failed,
		}}
		for i, elapsed := range []time.Duration{trial, Longest(trial)} {
			decision := Decide(Input{Trial: trial, Elapsed: elapsed, Earlier: outcomes, Latest: outcomes})
			assert.Equal(t, tc.want[i], decision.Verdict, "%s, after %s", name, elapsed)
		}
	}
}
