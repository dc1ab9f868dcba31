// Package http runs each job as a POST of its payload.
package http

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/handler/process"
)

const (
	// errorClass is the ancestor of Drover::HTTP503 and the like.
	errorClass = "Drover::HTTPError"
	// unreachableClass is for a request that got no whole answer from an endpoint that is still there.
	unreachableClass = "Drover::HTTPUnreachable"

	connectTimeout = 10 * time.Second
	maxHeaderBytes = 1 << 20
)

// Runner is the `http` handler.
type Runner struct {
	url *url.URL
	// pooled keeps its connections, and fresh uses each once.
	pooled, fresh *http.Transport
	proxied       bool
	// goneChecks lets the jobs that one crash has cut off share one check.
	goneChecks singleflight.Group
	lastGone   atomic.Pointer[absence]
}

// New returns a Runner that keeps a connection for each slot.
func New(address string, slots int) (*Runner, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("the http handler's url must look like http://host:port/path")
	}
	r := &Runner{url: parsed, fresh: newTransport(func() {})}
	// An endpoint can die and be back before a request has failed, so the check starts at the first sign.
	r.pooled = newTransport(r.checkGone)
	r.pooled.MaxIdleConns, r.pooled.MaxIdleConnsPerHost = slots, slots
	// Servers drop idle connections after as little as two seconds, and it is best not to meet one.
	r.pooled.IdleConnTimeout = time.Second
	r.fresh.DisableKeepAlives = true
	proxy, _ := r.pooled.Proxy(&http.Request{URL: parsed}) // Connecting reports a bad one.
	r.proxied = proxy != nil
	return r, nil
}

func newTransport(onHangUp func()) *http.Transport {
	return &http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			return dial(ctx, network, address, onHangUp)
		},
		Proxy: http.ProxyFromEnvironment, TLSHandshakeTimeout: connectTimeout,
		ForceAttemptHTTP2: true, DisableCompression: true, MaxResponseHeaderBytes: maxHeaderBytes,
	}
}

// Run implements handler.Runner. It follows no redirect, which would turn the POST into a GET.
func (r *Runner) Run(ctx context.Context, job *handler.Job) error {
	var sent delivery
	response, err := r.pooled.RoundTrip(r.request(sent.trace(ctx), job))
	// Under TLS, a stale connection is a guess, which must not hide a crash.
	mayHaveRun := false
	if err != nil && ctx.Err() == nil && sent.metStaleConnection() {
		mayHaveRun = sent.tls
		response, err = r.fresh.RoundTrip(r.request(sent.trace(ctx), job))
	}
	switch {
	case err != nil && sent.neverConnected(err) && !mayHaveRun:
		return away(err)
	case err != nil:
		return r.lost(ctx, sent.began, err)
	}
	defer response.Body.Close()
	switch {
	case r.proxied && response.StatusCode == http.StatusProxyAuthRequired:
		return away(errors.New("the proxy asks for authentication"))
	case response.StatusCode/100 != 2:
		return failure(response)
	}
	// The endpoint may be at work for as long as it writes.
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return r.lost(ctx, sent.began, fmt.Errorf("the answer broke off: %w", err))
	}
	return nil
}

func (r *Runner) request(ctx context.Context, job *handler.Job) *http.Request {
	facts, payload := job.Facts(), job.Payload
	request := (&http.Request{
		Method: http.MethodPost, URL: r.url,
		Body: io.NopCloser(strings.NewReader(payload)), ContentLength: int64(len(payload)),
		Header: http.Header{
			"Content-Type": {"application/json"}, "User-Agent": {"drover"},
			"Drover-Job-Id": {facts.ID}, "Drover-Job-Class": {facts.Class}, "Drover-Queue": {facts.List}, "Drover-Attempt": {facts.Attempt},
		},
	}).WithContext(ctx)
	// This lets the transport resend a request that it knows was not handled.
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(payload)), nil }
	if user := r.url.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	return request
}

// lost says who is to blame for a connection that ended before the answer did.
func (r *Runner) lost(ctx context.Context, began time.Time, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if gone := r.goneSince(began); gone != nil {
		crash := away(gone)
		crash.Crashed = true
		return crash
	}
	return &retry.Failure{Class: unreachableClass, Ancestors: []string{errorClass}, Message: err.Error()}
}

// Close implements io.Closer.
func (r *Runner) Close() error {
	r.pooled.CloseIdleConnections()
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
