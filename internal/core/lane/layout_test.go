package lane_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/lane"
)

var queue = config.Queue{Lists: []config.List{{Name: "mail"}}}

func parse(t *testing.T, payload string) *format.Job {
	job := &format.Job{Payload: payload}
	require.NoError(t, format.For(config.Keyspace{}).Parse(job, ""))
	return job
}

func TestAKeyIsReadFromTheJobsOwnArguments(t *testing.T) {
	const (
		plain     = `{"class":"A","args":[42,{"shop":"a.b","a*":1,"ab":2,"none":null}],"tenant":{"id":"t"}}`
		activeJob = `{"class":"Sidekiq::ActiveJob::Wrapper","wrapped":"A","args":[{"job_class":"A","arguments":[{"_aj_globalid":"gid://app/Shop/7"},{"shop":"42"},{"_aj_serialized":"Symbol","value":"eu"}]}]}`
		lookalike = `{"class":"A","args":[{"job_class":"B"}]}`
	)
	for _, c := range []struct{ payload, path, key string }{
		{plain, "args.0", "42"}, {plain, "args.1.shop", "a.b"}, {plain, "tenant.id", "t"}, {plain, "tenant", `{"id":"t"}`},
		{plain, "args.1.a*", "1"}, {plain, "args.#", ""}, {plain, "args.1.none", ""}, {plain, "args.5", ""}, {plain, "class", "A"},
		{activeJob, "args.0", "gid://app/Shop/7"}, {activeJob, "args.1.shop", "42"}, {activeJob, "args.2", "eu"},
		{lookalike, "args.0.job_class", "B"}, {lookalike, "args", `[{"job_class":"B"}]`},
	} {
		layout := lane.NewLayout(config.Settings{Fairness: config.Fairness{Key: c.path}}, queue)
		assert.Equal(t, c.key, layout.FairKeyOf(parse(t, c.payload)), c.path)
	}
}

func TestALaneIsShortTextWhateverItsKey(t *testing.T) {
	layout := lane.NewLayout(config.Settings{
		Fairness: config.Fairness{Key: "args.0"}, Limits: config.Limits{Rules: []config.LimitRule{{Key: "args.0", Concurrency: 2}}},
	}, queue)
	lanes := map[lane.Lane]bool{}
	for _, key := range []string{"", " ", "a b", "\x00", "é", strings.Repeat("x", 1<<20), strings.Repeat("x", 1<<20) + "y"} {
		quoted, err := json.Marshal(key)
		require.NoError(t, err)
		in := layout.LanesOf("mail")(parse(t, `{"class":"A","args":[`+string(quoted)+`]}`))
		assert.Regexp(t, `^[-_a-zA-Z0-9]{41}$`, in)
		lanes[in] = true
	}
	assert.Len(t, lanes, 7)
}

func TestTheVersionChangesOnlyWithWhatSortsJobs(t *testing.T) {
	version := func(change func(*config.Settings)) string {
		settings := config.Settings{Fairness: config.Fairness{Key: "args.0"}}
		change(&settings)
		return lane.NewLayout(settings, queue).Version
	}
	first := version(func(*config.Settings) {})
	assert.Equal(t, first, version(func(s *config.Settings) {
		s.Paused, s.Limits.Concurrency, s.Fairness.Weights, s.Limits.Rules = true, 3, map[string]int{"a": 2}, []config.LimitRule{}
	}))
	assert.NotEqual(t, first, version(func(s *config.Settings) { s.Fairness.Key = "args.1" }))
	assert.NotEqual(t, first, version(func(s *config.Settings) { s.SortedLists = queue.Lists }))
	assert.NotEqual(t, first, version(func(s *config.Settings) { s.Withheld = []string{"mail"} }))
	assert.Nil(t, lane.NewLayout(config.Settings{Limits: config.Limits{Concurrency: 3}}, queue))
}

func TestARuleMatchesAClassHoweverItsNameStarts(t *testing.T) {
	layout := lane.NewLayout(config.Settings{Limits: config.Limits{Rules: []config.LimitRule{{Classes: []string{`App\Sync`, "::Export"}, Concurrency: 1}}}}, queue)
	for _, class := range []string{`\\App\\Sync`, `App\\Sync`, "Export", "::Export"} {
		assert.True(t, layout.KeepsOrder(parse(t, `{"class":"`+class+`"}`)), class)
	}
}
