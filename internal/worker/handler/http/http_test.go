package http_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/worker/handler"
	httphandler "github.com/drover-queue/drover/internal/worker/handler/http"
)

func newRunner(t *testing.T, url string) *httphandler.Runner {
	runner, err := httphandler.New(url, 1)
	require.NoError(t, err)
	return runner
}

func post(t *testing.T, job format.Job, serve http.HandlerFunc) error {
	server := httptest.NewServer(serve)
	defer server.Close()
	return newRunner(t, server.URL+"/jobs").Run(t.Context(), &handler.Job{Job: job})
}

func TestThePayloadIsPostedAndJobTextAddsNoHeader(t *testing.T) {
	job := format.Job{Payload: `{"args":[1.0]}`, ID: "abc", Class: "A\r\nX-Admin: 1", List: "mail"}
	require.NoError(t, post(t, job, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.Equal(t, "POST /jobs "+job.Payload, r.Method+" "+r.URL.Path+" "+string(body))
		for header, want := range map[string]string{
			"Drover-Job-Id": "abc", "Drover-Job-Class": "A\ufffd\ufffdX-Admin: 1", "Drover-Queue": "mail", "Drover-Attempt": "1", "X-Admin": "",
		} {
			assert.Equal(t, want, r.Header.Get(header))
		}
		w.WriteHeader(http.StatusAccepted)
	}))
}

func TestStatusesBecomeFailures(t *testing.T) {
	answer := func(status int, retryAfter string) error {
		return post(t, format.Job{}, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", retryAfter)
			w.Header().Set("Location", "/login")
			http.Error(w, "why", status)
		})
	}
	invalid := handler.Describe(answer(http.StatusUnprocessableEntity, "soon"))
	assert.True(t, invalid.Permanent)
	assert.Equal(t, "422 Unprocessable Entity: why", invalid.Message)
	assert.Nil(t, invalid.Delay)

	assert.Equal(t, "Drover::HTTP302", handler.Describe(answer(http.StatusFound, "")).Class, "a redirect is no success")
	assert.Equal(t, new(7*time.Second), handler.Describe(answer(http.StatusTooManyRequests, "7")).Delay)
	dated := handler.Describe(answer(http.StatusServiceUnavailable, time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)))
	assert.InDelta(t, time.Hour, *dated.Delay, float64(time.Minute))
}
