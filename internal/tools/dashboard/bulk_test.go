package dashboard_test

import (
	"encoding/json"
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
)

var answerForm = regexp.MustCompile(`action="([^"]*token=\w+)"`)

// answerIn returns where a page's question is answered.
func answerIn(tb testing.TB, page string) string {
	tb.Helper()
	form := answerForm.FindStringSubmatch(page)
	require.NotNil(tb, form, page)
	return html.UnescapeString(form[1])
}

func lastFrame(tb testing.TB, frames string) (frame string) {
	tb.Helper()
	for line := range strings.Lines(frames) {
		require.NoError(tb, json.Unmarshal([]byte(line), &frame))
	}
	return frame
}

func (r *rig) ask(path string) (answer string) {
	r.Helper()
	_, _, frames := r.request(http.MethodGet, path, "Accept", "application/x-ndjson")
	return answerIn(r, lastFrame(r, frames))
}

func TestAnAnswerTouchesOnlyWhatWasCountedAndOnlyOnce(t *testing.T) {
	t.Parallel()
	for _, f := range []config.Format{config.Sidekiq, config.Resque} {
		r := newRig(t)
		mail := r.addQueue("mail", f)
		schedule := func() {
			_, err := mail.Enqueue(t.Context(), format.Spec{List: "mail", Class: "Report", Args: "[]", At: time.Now().Add(30 * time.Hour)})
			require.NoError(t, err)
		}
		post := func(path string) string {
			_, _, page := r.request(http.MethodPost, path)
			return page
		}
		r.serve()

		schedule()
		run := r.ask("/queues/shop/mail/jobs/retry?state=scheduled")
		schedule()
		schedule()
		for _, other := range []string{strings.Replace(run, "/retry", "/delete", 1), run + "&class=Report", run + "X"} {
			assert.Contains(t, post(other), "this answer changed nothing")
		}
		assert.Contains(t, post(run), "Enqueued 1 scheduled job")

		again := post(run)
		assert.Contains(t, again, "this answer changed nothing")
		assert.Contains(t, again, "Run 2 scheduled jobs?")
		assert.Equal(t, 1, r.overview(mail).Backlog)

		remove := r.ask("/queues/shop/mail/jobs/delete?state=scheduled")
		assert.Empty(t, r.log.String())
		assert.Contains(t, post(answerIn(t, again)), "Enqueued 2 scheduled jobs")
		schedule()
		assert.Regexp(t, `(?s)Deleted 0 scheduled jobs.*2 jobs had already moved on`, post(remove))

		assert.Contains(t, post(r.ask("/queues/shop/mail/jobs/delete?state=waiting")), "Deleted 3 waiting jobs")
		assert.Contains(t, r.log.String(), `"deleted by hand" jobs=3 state=waiting queue=shop/mail lists=mail classes=Report`)
		assert.Equal(t, 1, r.overview(mail).Scheduled.Jobs)
	}
}
