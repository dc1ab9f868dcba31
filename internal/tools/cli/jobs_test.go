package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/exchange"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

var twoQueues = queueWith("mail", "true", "queues: [{name: mail}, {name: bulk}]") + queueWith("pay", "true")

// addDead adds a dead job as stock Sidekiq writes one.
func addDead(t *testing.T, server *testredis.Server, id, list, class, message string) {
	payload, err := json.Marshal(map[string]any{
		"jid": id, "queue": list, "class": class, "args": []string{message}, "retry_count": 24,
		"error_class": "Boom", "error_message": message, "failed_at": time.Now().Unix(),
	})
	require.NoError(t, err)
	require.NoError(t, server.Client.ZAdd(t.Context(), "dead", redis.Z{Score: float64(time.Now().Unix()), Member: payload}).Err())
}

func TestEnqueue(t *testing.T) {
	t.Parallel()
	all, server := withFiles(t, twoQueues)
	u := all.with("-q", "mail")
	u.ok("enqueue", "Send", `[12345678901234567890, 1.0, "é"]`, "--retries", "0")
	payload := server.Client.RPop(t.Context(), "queue:mail").Val()
	assert.Regexp(t, `"args":\[12345678901234567890, ?1.0, ?"é"\]`, payload)
	assert.Contains(t, payload, `"retry":0`)

	r := u.typing("\ufeff[1]\r\n\r\n[\r\n 2\r\n]", "enqueue", "Send", "-", "--list", "bulk", "--count", "2")
	assert.Equal(t, strings.Fields(r.out), u.ids("waiting"))
	assert.EqualValues(t, 4, server.Client.LLen(t.Context(), "queue:bulk").Val())

	u.ok("enqueue", "Send", "--at", "2100-01-01T00:00:00Z")
	assert.Contains(t, u.ok("jobs", "scheduled", "-o", "json"), `"dueAt": "2100-01-01T00:00:00Z"`)

	assert.Contains(t, u.typing("[1]\n[2", "enqueue", "Send", "-").err, "the arguments of job 2 must be a JSON array")
	for want, args := range map[string][]string{
		"must be a JSON array":    {"42"},
		"does not take jobs":      {"--list", "pay"},
		"at most 1000000 jobs":    {"--count", "9000000000"},
		"--count must be":         {"--count", "0"},
		`for "--in" flag`:         {"--in", "soon"},
		"accepts between 1 and 2": {"[]", "[]"},
	} {
		assert.Contains(t, u.fails(append([]string{"enqueue", "Send"}, args...)...), want)
	}
	assert.Contains(t, all.fails("enqueue", "Send"), "choose one of mail, pay with --queue")
	assert.Len(t, u.ids(), 5, "a refused command pushes nothing")
}

func TestJobsFiltersAndLimits(t *testing.T) {
	t.Parallel()
	u, server := withFiles(t, twoQueues)
	addDead(t, server, "a1", "mail", "Mail::Send", "timed out")
	addDead(t, server, "a2", "bulk", "Digest", "refused")
	addDead(t, server, "b1", "pay", "Charge", "timed out")
	addDead(t, server, "c1", "other", "Charge", "timed out")

	assert.ElementsMatch(t, []string{"a1", "a2", "b1"}, u.ids())
	assert.ElementsMatch(t, []string{"a1", "b1"}, u.ids("dead", "--error", "Timed"))
	assert.Equal(t, []string{"a1"}, u.ids("--class", "Mail::*"))
	assert.Equal(t, []string{"a2"}, u.ids("--grep", "refused"))
	assert.Equal(t, []string{"b1"}, u.ids("-q", "default/pay"))

	limited := u.typing("", "jobs", "--limit", "2", "-o", "json")
	var views []jobView
	require.NoError(t, json.Unmarshal([]byte(limited.out), &views))
	assert.Len(t, views, 2)
	assert.Contains(t, limited.err, "more than these 2")
	assert.Empty(t, u.typing("", "jobs", "--limit", "3").err)

	assert.Equal(t, "[]\n", u.ok("jobs", "waiting", "-o", "yaml"))
	none := u.typing("", "jobs", "waiting")
	assert.Equal(t, result{err: none.err}, none)
	assert.Contains(t, none.err, "No jobs found")
	assert.Contains(t, u.fails("jobs", "failed"), "waiting, held, running, orphaned, scheduled, retrying, dead")
	assert.Contains(t, u.fails("jobs", "-o", "xml"), "json, yaml, wide, name")
	assert.Contains(t, u.fails("explain", "a"), "several jobs match")
	assert.Contains(t, u.ok("explain", "b1"), "attempt 25 failed, as a stock worker recorded")
}

func TestBulkActionsTouchOnlyWhatWasAskedFor(t *testing.T) {
	t.Parallel()
	u, server := withFiles(t, twoQueues)
	for i := range 250 {
		addDead(t, server, fmt.Sprint("m", i), "mail", []string{"Send", "Digest"}[i%2], "timed out")
	}
	addDead(t, server, "p", "pay", "Send", "timed out")
	addDead(t, server, "o", "other", "Send", "timed out")
	dead := func() int64 { return server.Client.ZCard(t.Context(), "dead").Val() }

	assert.Contains(t, u.fails("retry", "dead"), "or say --all")
	assert.Contains(t, u.fails("delete", "dead", "--all", "--yes", "--queue", ""), `no Queue ""`)
	assert.Contains(t, u.fails("delete", "dead", "--error", "timed", "--yes", "--class", ""), "--class is empty")
	assert.Contains(t, u.fails("retry", "waiting", "--all"), "cannot retry a job that is waiting")
	assert.Contains(t, u.fails("retry", "p", "--class", "Send"), "apply to states")
	assert.Contains(t, u.fails("retry", "p", "absent"), `no job "absent"`)
	assert.Contains(t, u.fails("delete", "dead", "--all"), "in a script, use --yes")
	assert.Contains(t, u.fails("delete", "p"), "in a script, use --yes")
	refused := u.typing("no\n", "delete", "dead", "--all")
	assert.Contains(t, refused.err, "Really delete 251 jobs")
	assert.Equal(t, 1, refused.code)
	assert.Equal(t, "mail: 125 jobs deleted (dry run)\npay: 1 job deleted (dry run)\n", u.ok("delete", "dead", "--class", "Send", "--dry-run"))
	assert.Equal(t, "job p retried (dry run)\n", u.ok("retry", "p", "--dry-run"))
	require.EqualValues(t, 252, dead())

	assert.Equal(t, "mail: 125 jobs retried\n", u.ok("retry", "dead", "--class", "Send", "-q", "mail"))
	assert.EqualValues(t, 125, server.Client.LLen(t.Context(), "queue:mail").Val())
	assert.Equal(t, "job p deleted\n", u.typing("Y\r\n", "delete", "p", "p").out)
	assert.Equal(t, "mail: 125 jobs deleted\npay: 0 jobs deleted\n", u.typing("yes\n", "delete", "dead", "--all").out)
	assert.EqualValues(t, 1, dead(), "the job of another Queue is left")
}

// slowAnswer says yes, after something has happened meanwhile.
type slowAnswer func()

func (meanwhile slowAnswer) Read(p []byte) (int, error) {
	meanwhile()
	return copy(p, "y\n"), nil
}

func TestDeleteSparesJobsThatArriveAfterTheCount(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"Sidekiq", "Resque"} {
		u, _ := withFiles(t, queueWith("mail", "true", "format: "+format))
		enqueue := func(class string) []string {
			return strings.Fields(u.ok("enqueue", class, "--count", "2") + u.ok("enqueue", class, "--in", "1h"))
		}
		old := enqueue("Old")
		var late []string
		var log bytes.Buffer
		args := append([]string{"drover", "delete", "scheduled", "waiting", "--all"}, u.flags...)
		require.Zero(t, Run(t.Context(), args, Streams{slowAnswer(func() { late = enqueue("Late") }), io.Discard, &log}))
		assert.Equal(t, late, u.ids())
		assert.Contains(t, log.String(), `"deleted by hand" jobs=2 state=waiting queue=default/mail lists=mail classes=Old`+"\n")
		assert.Contains(t, log.String(), `"deleted by hand" jobs=1 state=scheduled queue=default/mail lists=mail classes=Old id=`+old[2])
	}
}

func TestAHugeCellPadsNoOtherRow(t *testing.T) {
	t.Parallel()
	u, _ := withFiles(t, queueWith("mail", "true"))
	u.ok("enqueue", "Huge", `["`+strings.Repeat("x", 100_000)+`"]`)
	u.ok("enqueue", "Small", "--count", "100")
	assert.Less(t, len(u.ok("jobs", "-o", "wide")), 200_000)
}

func TestExplainSaysWhatAJobsMarksMean(t *testing.T) {
	t.Parallel()
	u, server := withFiles(t, queueWith("mail", "true"))
	const marked = `{"class":"A","args":[],"jid":"a","drover":{"crashes":4,"suspect_crashes":1,"hook_crashes":2,"started":true,"follow_up":true}}`
	require.NoError(t, server.Client.LPush(t.Context(), "queue:mail", marked).Err())
	assert.Regexp(t, `(?s)Note: +onExhausted enqueued.*died, 4 times.*suspect running in 1 crash,.*hooks .* 2 times.*started in time`, u.ok("explain", "a"))
}

func TestJobTextStaysText(t *testing.T) {
	t.Parallel()
	const hostile = "a\x1b]0;title\a\x1b[2J\rb\nforged\trow\u009b31m\u202e\x7f\U000e0041 <b> é 👩‍💻"
	u, server := withFiles(t, queueWith("mail", "true"))
	const id = "id" + hostile
	addDead(t, server, id, "mail", hostile, hostile)
	require.NoError(t, server.Client.LPush(t.Context(), "queue:mail", "\x1b[2J\xff not JSON", `{"class":"A","args":[],"jid":"late","enqueued_at":1e18}`).Err())

	for _, args := range [][]string{
		{"jobs"}, {"jobs", "-o", "wide"}, {"jobs", "-o", "name"}, {"jobs", "-o", "json"}, {"jobs", "-o", "yaml"},
		{"explain", id}, {"explain", id, "-o", "json"}, {"explain", u.ids("waiting")[0]}, {"explain", "late", "-o", "json"}, {"retry", id, "--dry-run"},
	} {
		out := u.ok(args...)
		assert.NotEmpty(t, out, args)
		assert.False(t, strings.ContainsFunc(out, func(r rune) bool { return !unicode.IsGraphic(r) && r != '\n' && r != '\u200d' }), "%v: %q", args, out)
	}
	assert.NotContains(t, u.fails("delete", id)+u.fails("delete", "id"), "\x1b")
	assert.Equal(t, 2, strings.Count(u.ok("jobs", "dead", "-o", "wide"), "\n"))
	for format, decode := range map[string]func([]byte, any) error{"json": json.Unmarshal, "yaml": utilyaml.Unmarshal} {
		var views []jobView
		require.NoError(t, decode([]byte(u.ok("jobs", "dead", "-o", format)), &views))
		assert.Equal(t, hostile, views[0].ErrorMessage, "structured output loses nothing")
	}
	log := u.typing("", "delete", id, "--yes").err
	assert.Contains(t, log, "deleted by hand")
	assert.False(t, strings.ContainsFunc(strings.TrimSpace(log), func(r rune) bool { return !unicode.IsGraphic(r) }), "%q", log)
}

func TestAnIDThatHasGoneNamesNoOtherJob(t *testing.T) {
	t.Parallel()
	u, server := withFiles(t, queueWith("mail", "true"))
	addDead(t, server, "41", "mail", "Send", "refused")
	addDead(t, server, "412", "mail", "Send", "refused")
	u.ok("delete", "41", "--yes")
	for _, args := range [][]string{{"delete", "41", "--yes"}, {"retry", "41"}, {"explain", "41"}} {
		assert.Contains(t, u.fails(args...), `no job has the id "41"`)
	}
	assert.Equal(t, []string{"412"}, u.ids("dead"))
}

func TestRetrySkipsWhatResqueHasRetried(t *testing.T) {
	t.Parallel()
	u, server := withFiles(t, queueWith("mail", "true", "format: Resque"))
	require.NoError(t, server.Client.RPush(t.Context(), "resque:failed",
		`{"payload":{"class":"A","id":"new"},"queue":"mail"}`,
		`{"payload":{"class":"A","id":"old"},"queue":"mail","retried_at":"2026/01/01 00:00:00"}`).Err())
	assert.Contains(t, u.ok("explain", "old"), "has already retried this job")
	assert.Contains(t, u.fails("retry", "old"), "say --again")
	assert.Contains(t, u.ok("retry", "dead", "--all"), "1 job retried, 1 skipped as already retried")
	assert.Equal(t, []string{"new"}, u.ids("waiting"))
	assert.Equal(t, "mail: 1 job retried\n", u.ok("retry", "dead", "--all", "--again"))
}

func TestWideOutputNamesTheWorker(t *testing.T) {
	t.Parallel()
	u, server := withFiles(t, queueWith("mail", "true"))
	u.ok("enqueue", "Send", "--in", "1h")
	assert.Equal(t, "mail: 1 job enqueued\n", u.ok("retry", "scheduled", "--all"))
	conn, err := store.Dial(server.Config(), store.Options{})
	require.NoError(t, err)
	defer conn.Close()
	queue := conn.Queue(config.Queue{Name: "default/mail", Lists: []config.List{{Name: "mail"}}})
	require.NoError(t, queue.Publish(t.Context(), config.Settings{}))
	session := exchange.NewSession(queue, format.Process{Name: "pod-a", Concurrency: 1})
	for want := range 2 { // The first exchange reads the settings.
		_, err = session.Exchange(t.Context(), &exchange.Request{Want: want})
		require.NoError(t, err)
	}
	assert.Regexp(t, `WORKER\n.* running .* pod-a\n`, u.ok("jobs", "running", "-o", "wide"))
}

func TestJobsOfASharedListAreListedAndCountedOnce(t *testing.T) {
	t.Parallel()
	u, server := withFiles(t, queueWith("mail", "true")+queueWith("pay", "true", "queues: [{name: pay}, {name: mail}]"))
	addDead(t, server, "m", "mail", "Send", "refused")
	addDead(t, server, "p", "pay", "Charge", "refused")
	assert.Equal(t, []string{"m", "p"}, u.ids())
	assert.ElementsMatch(t, []string{"m", "p"}, u.ids("-q", "pay"))
	assert.Equal(t, "mail: 1 job retried\npay: 1 job retried\n", u.ok("retry", "dead", "--all"))
}
