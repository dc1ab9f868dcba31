package format_test

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
	"github.com/drover-queue/drover/internal/core/retry"
)

var (
	laravel    = format.For(config.Keyspace{Format: config.Laravel, Prefix: "shop_database_"})
	laravelNow = time.Unix(1_800_000_000, 0)
)

func laravelJob(t testing.TB, payload string) *format.Job {
	job := &format.Job{Payload: payload, List: "{mail}"}
	require.NoError(t, laravel.Parse(job, ""), payload)
	return job
}

func stringJob(fields string) string { return `{"uuid":"u","job":"App\\Mail@send",` + fields + `}` }

func commandJob(serialized string) string {
	return `{"job":"Illuminate\\Queue\\CallQueuedHandler@call","data":{"commandName":"A","command":` + string(gjson.AppendJSONString(nil, serialized)) + `}}`
}

func php(t *testing.T, code string, args ...string) string {
	out, err := exec.CommandContext(t.Context(), "php", append([]string{"-r", code, "--"}, args...)...).CombinedOutput()
	require.NoError(t, err, string(out))
	return string(out)
}

func TestLaravelsKeysHaveThePrefixAsItIs(t *testing.T) {
	assert.Equal(t, []format.Write{
		{"RPUSH", "shop_database_queues:{mail}", "a", "b"},
		{"SADD", "shop_database_drover:v1:laravel:lists", "{mail}"},
		{"RPUSH", "shop_database_queues:{mail}:notify", "1", "1"},
	}, laravel.Keys().Push("{mail}", "a", "b"))
	for prefix, want := range map[string]string{"": "queues:a:delayed", "shop:": "shop:queues:a:delayed"} {
		assert.Equal(t, want, format.For(config.Keyspace{Format: config.Laravel, Prefix: prefix}).Keys().ScheduledOf("a").Key)
	}
}

func TestAStringJobsDataIsItsArguments(t *testing.T) {
	for data, want := range map[string]string{`[1,"a"]`: `[1,"a"]`, `{"to":5}`: `[{"to":5}]`, `"x"`: `["x"]`, `0`: `[0]`, `""`: `[]`, `{}`: `[]`, `null`: `[]`} {
		job := laravelJob(t, stringJob(`"data":`+data))
		assert.Equal(t, []string{"u", `App\Mail`, want}, []string{job.ID, job.Class, job.Args})
	}
	for _, payload := range []string{`{"class":"A"}`, `[1]`, `{"job":5}`, `{"job":"A"`} {
		assert.Error(t, laravel.Parse(&format.Job{Payload: payload}, ""), payload)
	}
}

func TestACommandsPropertiesAreItsArgument(t *testing.T) {
	serialized := php(t, `
		enum Tone { case Warm; }
		class User { public $id = 7; }
		class Mail {
			public $user, $again, $text = "é\"};\0", $tone = Tone::Warm, $list = [1, -2.5, true, null, []], $gaps = [0 => 'a', 2 => [0 => 1, 'k' => INF]];
			public $queue = null, $chained = [], $delay = 5, $note = null;
			protected $tenant = 'acme';
			private $count = 3;
		}
		$mail = new Mail;
		$mail->user = $mail->again = new User;
		echo serialize($mail);`)
	assert.JSONEq(t, `[{"user":{"@class":"User","id":7},"again":"(a reference)","text":"é\"};\u0000","tone":"Tone:Warm","list":[1,-2.5,true,null,[]],
		"gaps":{"0":"a","2":{"0":1,"k":"INF"}},"delay":5,"note":null,"tenant":"acme","count":3}]`, laravelJob(t, commandJob(serialized)).Args)

	deep := `O:1:"A":1:{s:1:"a";` + strings.Repeat("a:1:{i:0;", 100_000)
	for _, other := range []string{"eyJpdiI6", serialized[:len(serialized)-1], `O:1:"A":999999999999:{`, deep} {
		assert.Equal(t, other, gjson.Get(laravelJob(t, commandJob(other)).Args, "0.command").Str)
	}

	rapid.Check(t, func(rt *rapid.T) {
		at := rapid.IntRange(0, len(serialized)-1).Draw(rt, "at")
		damaged := serialized[:at] + rapid.StringMatching(`[aOCsi:;"{}0-9-]{0,4}`).Draw(rt, "text") + serialized[at+1:]
		assert.True(rt, gjson.Valid(laravelJob(t, commandJob(damaged)).Args), damaged)
	})
}

func TestPHPReadsTheCommandsThatDroverMakes(t *testing.T) {
	properties := `{"id":9007199254740993,"text":"é\"","all":[1.5,true,null,{"k":[]}]}`
	spec := format.Spec{List: "a", Class: `\App\Report`, Args: "[" + properties + "]", MaxRetries: new(2)}
	require.NoError(t, laravel.CheckSpec(spec))
	job := laravelJob(t, laravel.New(spec, laravelNow).Payload)
	assert.Equal(t, []any{`App\Report`, spec.Args, laravelNow, int64(3)}, []any{job.Class, job.Args, job.EnqueuedAt, gjson.Get(job.Payload, "maxTries").Int()})
	assert.Equal(t, properties, php(t, `namespace App; class Report { public $id, $text, $all; }
		echo json_encode(unserialize(json_decode($argv[1])->data->command), JSON_UNESCAPED_UNICODE);`, job.Payload))

	for want, spec := range map[string]format.Spec{
		"constructor":        {Class: `App\Report`, Args: `[5]`},
		`App\Report@handle`:  {Class: `App\Report`, Args: `[{}]`, FollowUp: true},
		"not the name":       {Class: `App\Re"port`, Args: `[]`},
		`for the list "low"`: {Class: "Report", Args: `[]`, List: "low:delayed"},
	} {
		assert.ErrorContains(t, laravel.CheckSpec(spec), want)
	}
}

func TestALaravelJobHasATimeOnlyWhileThatIsTrue(t *testing.T) {
	stamped := laravel.Stamp(stringJob(`"createdAt":1700000000,"attempts":1`), laravelNow)
	for payload, want := range map[string]time.Time{
		stringJob(`"attempts":0`):                                   {},
		stringJob(`"createdAt":1799999940,"delay":60,"attempts":0`): laravelNow,
		stringJob(`"createdAt":1700000000,"attempts":1`):            {},
		stringJob(`"createdAt":1700000000,"drover_dead":{}`):        {},
		stamped: laravelNow,
		strings.Replace(stamped, `"attempts":1`, `"attempts":2`, 1): {},
	} {
		assert.Equal(t, want, laravelJob(t, payload).EnqueuedAt, payload)
	}
}

// failUntilDead fails a job a second after each retry is due, and returns the delays in seconds.
func failUntilDead(t *testing.T, payload string, policy config.Policy) (delays []int, stored []string) {
	decider := outcome.Decider{Format: laravel, Policy: &policy, Retries: laravel.Defaults().Retries}
	for now := laravelNow; len(delays) < 6; {
		job := laravelJob(t, payload)
		report := decider.Decide(job, retry.Failure{Class: "Boom"}, now, now)
		payload, _ = laravel.Fail(job, *report)
		if stored = append(stored, payload); report.Action != config.Retry {
			break
		}
		delays, now = append(delays, int(report.Delay().Seconds())), report.Due().Add(time.Second)
	}
	return delays, stored
}

func TestAPolicyAppliesToLaravelJobsInTheDocumentedOrder(t *testing.T) {
	retries := func(n int, delay time.Duration) config.Retries {
		return config.Retries{MaxRetries: &n, Backoff: &config.Backoff{Constant: &delay}}
	}
	none, policy := config.Policy{}, config.Policy{Retries: retries(3, 7*time.Second)}
	ruled := config.Policy{Retries: policy.Retries, Rules: []config.Rule{{Errors: []string{"Boom"}, Retries: retries(4, 9*time.Second)}}}
	for _, c := range []struct {
		fields string
		policy config.Policy
		want   []int
	}{
		{`"maxTries":null`, none, nil},
		{`"maxTries":-1`, none, nil},
		{`"maxTries":3`, none, []int{0, 0}},
		{`"maxTries":0`, none, []int{0, 0, 0, 0, 0, 0}},
		{`"maxTries":5,"backoff":"1,5,10"`, none, []int{1, 5, 10, 10}},
		{`"maxTries":2,"backoff":null,"delay":30`, none, []int{30}},
		{`"maxTries":1,"backoff":"4","retryUntil":1800000010`, none, []int{4, 4}},
		{`"maxTries":null`, policy, []int{7, 7, 7}},
		{`"maxTries":2`, policy, []int{7}},
		{`"backoff":"2"`, policy, []int{2, 2, 2}},
		{`"timeoutAt":1800000035`, policy, []int{7, 7, 7, 7, 7}},
		{`"maxTries":2,"backoff":"2"`, ruled, []int{9, 9, 9, 9}},
		{`"retryUntil":1800000010`, ruled, []int{9}},
		{`"maxTries":1`, ruled, nil},
	} {
		delays, stored := failUntilDead(t, stringJob(c.fields), c.policy)
		assert.Equal(t, c.want, delays, c.fields)
		for i, payload := range stored {
			read := gjson.GetMany(payload, "attempts", "maxTries", "retryUntil", "timeoutAt")
			assert.Equal(t, int64(i+1), read[0].Int())
			if hasDeadline := read[2].Exists() || read[3].Exists(); i < len(delays) && !hasDeadline && read[1].Raw != "0" {
				assert.Greater(t, read[1].Int(), read[0].Int(), "a stock worker would not run %s", payload)
			}
		}
	}
}

func TestADeadLaravelJobStartsAfreshWhenItIsRetried(t *testing.T) {
	policy := config.Policy{Rules: []config.Rule{{Errors: []string{"Boom"}, Retries: config.Retries{MaxRetries: new(2)}}}}
	_, stored := failUntilDead(t, stringJob(`"maxTries":2,"data":[1.10]`), policy)
	entry, err := laravel.Open(laravel.Keys().Dead, stored[2], "")
	require.NoError(t, err)
	assert.Equal(t, []any{"{mail}", "Boom", 3}, []any{entry.List, entry.Failure.Class, entry.Failures})

	again := laravelJob(t, laravel.Requeue(&entry.Job, laravelNow))
	assert.Equal(t, []any{0, "[1.10]", laravelNow, "2"}, []any{again.Failures, again.Args, again.EnqueuedAt, gjson.Get(again.Payload, "maxTries").Raw})
	assert.Equal(t, 1, laravelJob(t, laravel.Requeue(laravelJob(t, stored[0]), laravelNow)).Failures, "a retry that is run early keeps its count")
	assert.Contains(t, laravel.Requeue(laravelJob(t, stringJob(`"retryUntil":1700000000`)), laravelNow), `"retryUntil":null`)
}
