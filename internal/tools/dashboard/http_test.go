package dashboard_test

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/health"
	"github.com/drover-queue/drover/internal/testing/testredis"
	"github.com/drover-queue/drover/internal/tools/dashboard"
)

// request takes headers in pairs, and follows redirects.
func (r *rig) request(method, path string, headers ...string) (status int, header http.Header, body string) {
	r.Helper()
	request, err := http.NewRequestWithContext(r.Context(), method, r.url+path, nil)
	require.NoError(r, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	require.NoError(r, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(r, err)
	return response.StatusCode, response.Header, string(text)
}

func (r *rig) awaitPage(path, text string) {
	r.Helper()
	require.Eventually(r, func() bool {
		_, _, body := r.request(http.MethodGet, path)
		return strings.Contains(body, text)
	}, patience, pollEvery, "%s never said %q", path, text)
}

func TestListensOnlyOnLoopback(t *testing.T) {
	t.Parallel()
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "127.0.0.1", "localhost.invalid:0", ""} {
		_, err := dashboard.Listen(t.Context(), address)
		assert.ErrorContains(t, err, "only on a loopback address", address)
	}
	listener, err := dashboard.Listen(t.Context(), "localhost:0")
	require.NoError(t, err)
	assert.NoError(t, listener.Close())
}

func TestRefusesOtherHostsAndOrigins(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	mail := r.addQueue("mail", config.Sidekiq)
	r.enqueue(mail, 1, "Keep", "[]")
	r.serve()

	const wipe = "/queues/shop/mail/jobs/delete?state=waiting"
	for _, headers := range [][]string{
		{"Host", "rebound.invalid"},
		{"Host", "127.0.0.1.invalid:80"},
		{"Origin", "http://other.invalid"},
		{"Origin", "http://127.0.0.1:1"},
		{"Origin", "null"},
		{"Sec-Fetch-Site", "cross-site"},
		{"Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "iframe"},
	} {
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			status, _, _ := r.request(method, wipe, headers...)
			assert.Equal(t, http.StatusForbidden, status, "%s with %q", method, headers)
		}
	}
	link := []string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"}
	status, _, _ := r.request(http.MethodPost, wipe, link...)
	assert.Equal(t, http.StatusForbidden, status, "another site's form")
	status, header, _ := r.request(http.MethodGet, wipe, link...)
	assert.Equal(t, http.StatusOK, status, "a link from another site")
	assert.Contains(t, header.Get("Content-Security-Policy"), "default-src 'none'")
	assert.Equal(t, 1, r.overview(mail).Backlog)

	for _, host := range []string{"localhost:7878", "[::1]:7878", "127.0.0.1"} {
		status, _, _ = r.request(http.MethodGet, "/", "Host", host)
		assert.Equal(t, http.StatusOK, status, host)
	}
	_, _, body := r.request(http.MethodPost, r.ask(wipe), "Origin", r.url)
	assert.Contains(t, body, "Deleted 1 waiting job")
	assert.Zero(t, r.overview(mail).Backlog)
}

func TestBadAddressesSayWhatIsWrong(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	mail := r.addQueue("mail", config.Sidekiq)
	id := r.enqueue(mail, 1, "Keep", "[]")[0]
	r.serve()
	for _, c := range []struct {
		method, path string
		status       int
		text         string
	}{
		{"GET", "/nowhere", 404, "no such page"},
		{"GET", "/queues/shop/post", 404, "no such Queue"},
		{"GET", "/queues/shop/mail/jobs?state=lost", 400, "The state of a job is one of"},
		{"GET", "/queues/shop/mail/jobs?from=dead_NaN_0_", 400, "place in the list"},
		{"GET", "/queues/shop/mail/job?id=", 404, "no longer here"},
		{"POST", "/queues/shop/mail/jobs/shred?state=dead", 404, "no such page"},
		{"POST", "/queues/shop/mail/jobs/delete", 400, "Choose the state"},
		{"POST", "/queues/shop/mail/jobs/delete?state=running", 400, "Cannot delete a job that is running"},
		{"POST", "/queues/shop/mail/job/delete?at=waiting__0_mail&id=" + id, 200, "Nothing was changed"},
	} {
		status, _, body := r.request(c.method, c.path)
		assert.Equal(t, c.status, status, c.path)
		assert.Contains(t, body, c.text, c.path)
	}
	assert.Equal(t, 1, r.overview(mail).Backlog)
}

func TestAHugeJobMakesASmallPage(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	args := `["` + strings.Repeat("é", 1<<20) + `"]`
	id := r.enqueue(r.addQueue("mail", config.Sidekiq), 1, "Huge", args)[0]
	r.serve()
	for _, path := range []string{"/jobs", "/job?id=" + id} {
		r.awaitPage("/queues/shop/mail"+path, "éé…")
		_, _, body := r.request(http.MethodGet, "/queues/shop/mail"+path)
		assert.Less(t, len(body), 200<<10, path)
	}
	_, header, body := r.request(http.MethodGet, "/queues/shop/mail/job/payload?id="+id)
	assert.Equal(t, "application/octet-stream", header.Get("Content-Type"))
	assert.True(t, strings.Contains(body, args), "the download is whole")
}

func TestFramesEndWithTheWholeResult(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	mail := r.addQueue("mail", config.Sidekiq)
	id := r.enqueue(mail, 1, "Needle", `["line\nbreak"]`)[0]
	r.enqueue(mail, 5000, "Hay", "[]")
	r.serve()
	_, _, body := r.request(http.MethodGet, "/queues/shop/mail/jobs?q=needle", "Accept", "application/x-ndjson")
	frame := lastFrame(t, body)
	assert.Contains(t, frame, id)
	assert.NotContains(t, frame, "<progress")
}

func TestAHungRedisHoldsUpNoOtherQueue(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	mail, hung := r.addQueue("mail", config.Sidekiq), testredis.Start(t)
	r.queues = append(r.queues,
		dashboard.Queue{Declared: health.Declared{Name: "shop/hung"}, Store: dial(t, hung).Queue(mail.Config)},
		dashboard.Queue{Declared: health.Declared{Name: "shop/unset"}, Err: errors.New("the Secret is missing")})
	require.NoError(t, hung.Signal(syscall.SIGSTOP))
	r.enqueue(mail, 1234, "Job", "[]")
	r.serve()
	r.awaitPage("/", "1,234")
	r.awaitPage("/", "The Secret is missing.")
	r.awaitPage("/", "Redis did not answer in time.")
	require.NoError(t, hung.Signal(syscall.SIGCONT))
	r.awaitPage("/queues/shop/hung", "No workers are running")
}
