// Package http runs each job as a POST of its payload.
package http

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/handler/process"
)

const (
	// errorClass is the ancestor of Drover::HTTP503 and the like.
	errorClass = "Drover::HTTPError"
	// unreachableClass is for a request that got no answer.
	unreachableClass = "Drover::HTTPUnreachable"
	// maxDiscarded bytes of an answer are read to keep its connection.
	maxDiscarded = 1 << 20
	dialEvery    = 50 * time.Millisecond
)

// Runner is the `http` handler.
type Runner struct {
	url       *url.URL
	transport *http.Transport
	log       *slog.Logger
}

// New returns a Runner that keeps a connection for each slot.
func New(address string, slots int, log *slog.Logger) (*Runner, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("the http handler's url must look like http://host:port/path")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost, transport.DisableCompression = slots, slots, true
	// Servers drop idle connections after as little as two seconds, and a POST that meets one is not resent.
	transport.IdleConnTimeout = time.Second
	return &Runner{url: parsed, transport: transport, log: log}, nil
}

// Boot waits until the endpoint accepts connections, so that its start-up costs no job an attempt.
func (r *Runner) Boot(ctx context.Context) error {
	target := r.url
	if proxy, _ := r.transport.Proxy(&http.Request{URL: r.url}); proxy != nil {
		target = proxy
	}
	address := net.JoinHostPort(target.Hostname(), cmp.Or(target.Port(), target.Scheme))
	for tries := 0; ; tries++ {
		conn, err := r.transport.DialContext(ctx, "tcp", address)
		if err == nil {
			return conn.Close()
		}
		if tries%200 == 20 {
			r.log.Warn("waiting for the http handler's endpoint", "error", err)
		}
		select {
		case <-time.After(dialEvery):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Run implements handler.Runner. It follows no redirect, which would turn the POST into a GET.
func (r *Runner) Run(ctx context.Context, job *handler.Job) error {
	facts := job.Facts()
	request := (&http.Request{
		Method: http.MethodPost, URL: r.url,
		Body: io.NopCloser(strings.NewReader(job.Payload)), ContentLength: int64(len(job.Payload)),
		Header: http.Header{
			"Content-Type": {"application/json"}, "User-Agent": {"drover"},
			"Drover-Job-Id": {facts.ID}, "Drover-Job-Class": {facts.Class}, "Drover-Queue": {facts.List}, "Drover-Attempt": {facts.Attempt},
		},
	}).WithContext(ctx)
	// This lets the transport resend a request of which nothing was written.
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(job.Payload)), nil }
	if user := r.url.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}

	response, err := r.transport.RoundTrip(request)
	if err != nil {
		return &retry.Failure{Class: unreachableClass, Ancestors: []string{errorClass}, Message: err.Error()}
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return failure(response)
	}
	if response.ContentLength != 0 {
		_, _ = io.CopyN(io.Discard, response.Body, maxDiscarded) // The status has said it all.
	}
	return nil
}

// Close implements io.Closer.
func (r *Runner) Close() error {
	r.transport.CloseIdleConnections()
	return nil
}

func failure(response *http.Response) *retry.Failure {
	body, _ := io.ReadAll(io.LimitReader(response.Body, process.TailBytes)) // Show what could be read.
	return &retry.Failure{
		Class: "Drover::HTTP" + strconv.Itoa(response.StatusCode), Ancestors: []string{errorClass},
		Message:   strings.TrimSuffix(fmt.Sprintf("%s: %s", response.Status, strings.TrimSpace(string(body))), ": "),
		Permanent: response.StatusCode == http.StatusUnprocessableEntity,
		Delay:     retryAfter(response.Header.Get("Retry-After")),
	}
}

// retryAfter reads a number of seconds or a date.
func retryAfter(header string) *time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return new(time.Duration(seconds) * time.Second)
	}
	if date, err := http.ParseTime(header); err == nil {
		return new(max(0, time.Until(date)))
	}
	return nil
}
