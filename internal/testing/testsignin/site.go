// Package testsignin visits a dashboard with sign-in, whose provider is the one in test/signin/provider.
package testsignin

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const patience, pollEvery = time.Minute, 100 * time.Millisecond

// Site ends TLS in front of the dashboard, and rewrites Host, as an Ingress may.
type Site struct {
	URL string
	// Issuer is the provider's URL, and Provider the address on loopback at which it is reached.
	Issuer, Provider string

	backend atomic.Pointer[url.URL]
	// callback and page are the latest requests of their kind.
	callback, page atomic.Pointer[http.Request]
}

// NewSite returns one that lasts as long as the test.
func NewSite(t *testing.T) *Site {
	s := &Site{}
	proxy := httptest.NewTLSServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(s.backend.Load())
			r.SetXForwarded()
			if r.In.URL.Path == "/sign-in/callback" {
				s.callback.Store(r.In)
			} else if r.In.Header.Get("Sec-Fetch-Dest") == "document" {
				s.page.Store(r.In)
			}
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, err.Error(), http.StatusBadGateway)
		},
	})
	t.Cleanup(proxy.Close)
	s.URL = proxy.URL
	return s
}

// RouteTo names the dashboard's address.
func (s *Site) RouteTo(address string) { s.backend.Store(&url.URL{Scheme: "http", Host: address}) }

// Claims are what the provider is to say of a person.
type Claims map[string]any

// Person has the verified email NAME@example.com.
func Person(name string) Claims {
	return Claims{"email": name + "@example.com", "email_verified": true}
}

// With returns the claims with one more.
func (c Claims) With(name string, value any) Claims {
	c[name] = value
	return c
}

func (c Claims) String() string {
	text, _ := json.Marshal(c) // Plain data cannot fail to encode.
	return string(text)
}

// Visitor makes requests with cookies of its own, and follows no redirect.
type Visitor struct {
	t      *testing.T
	site   *Site
	client *http.Client
}

// Visitor returns one that has not signed in.
func (s *Site) Visitor(t *testing.T) *Visitor {
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	transport := &http.Transport{
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if "https://"+address == s.Issuer {
				address = s.Provider
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		},
	}
	t.Cleanup(transport.CloseIdleConnections)
	return &Visitor{t, s, &http.Client{
		Jar: jar, Transport: transport, Timeout: patience,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// SignedIn returns a Visitor with a session.
func (s *Site) SignedIn(t *testing.T, claims Claims) *Visitor {
	t.Helper()
	v := s.Visitor(t)
	answer := v.Get(v.LogIn(v.Get("/sign-in").Location, claims))
	require.Equal(t, http.StatusSeeOther, answer.Status, answer.Body)
	return v
}

// Answer is a whole response.
type Answer struct {
	Status         int
	Header         http.Header
	Location, Body string
}

// Get takes a path of the site or a URL, and headers in pairs.
func (v *Visitor) Get(address string, headers ...string) Answer {
	v.t.Helper()
	return v.do(http.MethodGet, address, "", headers)
}

// Post is like Get.
func (v *Visitor) Post(address string, headers ...string) Answer {
	v.t.Helper()
	return v.do(http.MethodPost, address, "", headers)
}

func (v *Visitor) do(method, address, body string, headers []string) Answer {
	v.t.Helper()
	if strings.HasPrefix(address, "/") {
		address = v.site.URL + address
	}
	require.True(v.t, strings.HasPrefix(address, v.site.URL+"/") || strings.HasPrefix(address, v.site.Issuer+"/"), "%q leads elsewhere", address)
	request, err := http.NewRequestWithContext(v.t.Context(), method, address, strings.NewReader(body))
	require.NoError(v.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := v.client.Do(request)
	require.NoError(v.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(v.t, err)
	answer := Answer{Status: response.StatusCode, Header: response.Header, Body: string(text)}
	if location, err := response.Location(); err == nil {
		answer.Location = location.String()
	}
	return answer
}

// LogIn takes a request for the provider through its form, and returns the callback, which it has not followed.
func (v *Visitor) LogIn(authorization string, claims Claims) string {
	v.t.Helper()
	form := v.Get(authorization).Location
	require.Contains(v.t, form, "/interaction/")
	return v.Get(v.do(http.MethodPost, form, url.Values{"claims": {claims.String()}}.Encode(), nil).Location).Location
}

// Await returns the first answer that has the status and the text.
func (v *Visitor) Await(address string, status int, text string) Answer {
	v.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(pollEvery) {
		answer := v.Get(address)
		if answer.Status == status && strings.Contains(answer.Body, text) {
			return answer
		}
		require.True(v.t, time.Now().Before(deadline), "%s never gave %d and %q, but %d:\n%s", address, status, text, answer.Status, answer.Body)
	}
}
