package health

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/config"
)

// story is a Queue with one worker of two slots, whose history is recorded as time passes.
type story struct{ Facts }

func newStory() *story {
	s := &story{Facts{Declared: Declared{Name: "shop/mail", TargetWait: 5 * time.Second, Fleet: &Fleet{Replicas: 1}}}}
	s.Now, s.Workers = time.Unix(1e9, 0), []Worker{{Name: "a", Report: &capacity.Report{Slots: capacity.Slots{Usable: 2}}}}
	return s.pass(PointEvery)
}

func (s *story) pass(span time.Duration) *story {
	s.History = slices.Insert(s.History, 0, s.Point(s.Settings, 2))
	s.Now = s.Now.Add(span)
	return s
}

func (s *story) end(succeeded, failed int64) *story {
	s.Finished, s.Failed = s.Finished+succeeded+failed, s.Failed+failed
	return s
}

func (s *story) wait(jobs int) *story {
	s.Backlog = jobs
	return s
}

func (s *story) late(by time.Duration) *story {
	s.Overdue = by
	return s
}

func (s *story) busy() *story {
	s.Workers[0].Jobs, s.JobTime = 2, time.Second
	return s
}

func (s *story) unusable(cause capacity.Cause) {
	s.Workers[0].Report.Slots = capacity.Slots{Cause: cause}
}

func TestStates(t *testing.T) {
	for name, c := range map[string]struct {
		want State
		tell func(*story)
	}{
		"idle":                             {Ready, func(*story) {}},
		"a few failures":                   {Ready, func(s *story) { s.end(0, 4) }},
		"one job fails again and again":    {Ready, func(s *story) { s.end(0, 9).Repeated = 8 }},
		"five jobs fail again and again":   {Failing, func(s *story) { s.end(0, 45).Repeated = 40 }},
		"a tenth fail":                     {Ready, func(s *story) { s.end(900, 100) }},
		"a third fail":                     {Failing, func(s *story) { s.end(20, 10) }},
		"all failed ten minutes ago":       {Failing, func(s *story) { s.end(0, 200).pass(10 * time.Minute) }},
		"all failed an hour ago":           {Ready, func(s *story) { s.end(0, 200).pass(time.Hour) }},
		"an outage begins on a busy Queue": {Failing, func(s *story) { s.end(1e6, 0).pass(PointEvery).end(0, 50) }},
		"jobs succeed again":               {Ready, func(s *story) { s.end(0, 200).pass(PointEvery).end(5, 0) }},
		"Redis has lost its totals":        {Ready, func(s *story) { s.end(9, 9).pass(time.Hour).end(-9, -9) }},

		"free slots take nothing": {Stalled, func(s *story) { s.wait(3).pass(stallAfter) }},
		"a slow rate": {Behind, func(s *story) {
			s.Settings.Limits.Rate = config.Rate{Jobs: 1, Per: time.Minute}
			s.wait(3).pass(time.Minute)
		}},
		"a concurrency limit": {Behind, func(s *story) {
			s.Settings.Limits.Concurrency, s.Workers[0].Jobs = 1, 1
			s.wait(3).pass(time.Minute)
		}},
		"just resumed": {Behind, func(s *story) {
			s.Settings.Paused = true
			s.wait(3).pass(time.Hour).Settings.Paused = false
		}},
		"every slot is busy": {Behind, func(s *story) { s.busy().wait(3).pass(30 * time.Second) }},
		"every slot hangs":   {Stalled, func(s *story) { s.busy().wait(3).pass(busyPatience) }},
		"a pod boots": {WorkersStarting, func(s *story) {
			s.Workers[0].Booting = true
			s.wait(3).pass(time.Minute)
		}},
		"a pod never boots": {Stalled, func(s *story) {
			s.Workers, s.Fleet.Starting = nil, 1
			s.wait(3).pass(startPatience)
		}},
		"nothing scales it": {NoWorkers, func(s *story) { s.wait(1).Workers, s.Fleet = nil, nil }},

		"a stock poller takes its time":      {Ready, func(s *story) { s.late(10 * time.Second).pass(30 * time.Second).late(40 * time.Second) }},
		"nothing moves due jobs":             {Stalled, func(s *story) { s.late(10 * time.Second).pass(time.Minute).late(70 * time.Second) }},
		"jobs fell due while Redis was away": {Ready, func(s *story) { s.pass(time.Hour).late(time.Hour).pass(time.Second) }},
		"the pod with the poller boots": {WorkersStarting, func(s *story) {
			s.Workers[0].Booting = true
			s.late(10 * time.Second).pass(time.Minute).late(70 * time.Second)
		}},

		"the only worker is quiet": {NoUsableSlots, func(s *story) { s.unusable(capacity.Quiet) }},
		"the last worker drains":   {Ready, func(s *story) { s.unusable(capacity.Quiet); s.Fleet.Replicas = 0 }},
		"Resque's own pause":       {Paused, func(s *story) { s.unusable(capacity.StockPause); s.wait(3).pass(time.Hour) }},
		"a dead worker's jobs":     {WorkersLost, func(s *story) { s.busy().Workers[0].Lapsed = time.Minute }},
		"the operator is silent": {OperatorDown, func(s *story) {
			s.Fleet.Signs, s.Fleet.Problem = true, &Finding{State: "CrashLooping"}
		}},
		"a cache fills Redis": {Ready, func(s *story) { s.Keyspace.Memory = Memory{Used: 100, Limit: 100, Evicts: true} }},
		"jobs fill Redis":     {RedisFull, func(s *story) { s.Keyspace.Memory = Memory{Used: 99, Limit: 100} }},
	} {
		s := newStory()
		c.tell(s)
		verdict := Judge(s.Facts)
		assert.Equal(t, c.want, verdict.State, name)
		assert.Equal(t, c.want == Ready || c.want == Behind, verdict.Serving, name)
		assert.Nil(t, verdict.Blocker, name)
	}
}

func TestARolloutHoldsBackDeployToolsAndHidesNoAlarm(t *testing.T) {
	s := newStory()
	s.Fleet.Problem = &Finding{State: RolloutInProgress}
	assert.Equal(t, Verdict{Finding: *s.Fleet.Problem, Serving: true, Blocker: s.Fleet.Problem}, Judge(s.Facts))
	assert.Equal(t, Verdict{Finding: jobsFail, Blocker: s.Fleet.Problem}, Judge(s.end(0, 9).Facts))
}

func TestTheWaitOfJobsWithNoTimeIsWhatTheHistoryProves(t *testing.T) {
	s := newStory().wait(10).pass(time.Minute).end(6, 0).pass(time.Second)
	wait, exact := s.Wait()
	assert.Equal(t, []any{61 * time.Second, false}, []any{wait, exact})
	wait, _ = s.end(4, 0).Wait()
	assert.Equal(t, time.Second, wait, "the first ten have all started")
}

func TestTheLaterClaimOfAnotherNamespaceIsWithheld(t *testing.T) {
	claim := func(queue, list string, since int64, shared ...string) Claim {
		return Claim{Queue: config.Queue{Name: queue, Lists: []config.List{{Name: list}}}, Since: map[string]int64{list: since}, Shared: shared}
	}
	overlaps := NewClaims([]Claim{
		claim("shop/z", "mail", 1), claim("shop/a", "mail", 2), claim("blog/all", "*", 3), claim("blog/meant", "mail", 4, "mail"),
	}).Overlaps()
	assert.Empty(t, overlaps["blog/meant"])
	assert.Len(t, overlaps["shop/z"], 2)
	for queue, withheld := range map[string]bool{"shop/z": false, "shop/a": false, "blog/all": true} {
		assert.Equal(t, withheld, overlaps[queue][0].Withholds(queue), queue)
		assert.Equal(t, "mail", overlaps[queue][0].List)
	}
}

func TestAListThatFitsTwoPatternsIsAnOverlapUnlessOneCoversTheOther(t *testing.T) {
	for pattern, want := range map[string][]string{"*_mail": {"eu_mail", "eu_old_mail"}, "*": {"eu_*"}, "us_*": nil} {
		claims := NewClaims([]Claim{
			{Queue: config.Queue{Name: "a/first", Lists: []config.List{{Name: "eu_*"}}}},
			{Queue: config.Queue{Name: "b/later", Lists: []config.List{{Name: pattern}}}},
		})
		var lists []string
		for _, overlap := range claims.Overlaps("eu_mail", "eu_old_mail", "eu_sms", "us_mail")["b/later"] {
			lists = append(lists, overlap.List)
		}
		assert.Equal(t, want, lists, pattern)
	}
}
