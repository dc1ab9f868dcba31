package testsignin

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/testing/testbrowser"
)

// The arguments of the jobs that a Story needs.
const (
	ShopArgument = "card-4242"
	BankArgument = "iban-9999"
)

// Story is a team's day on the dashboard, in Chromium.
type Story struct {
	*Site
	// Shop and Bank are namespaces on one keyspace. Each has a Queue "default", with two dead jobs that have its argument.
	Shop, Bank string
	// Kubectl runs as the cluster's administrator.
	Kubectl func(args ...string) string
	// Restart replaces the dashboard by one whose sessions last so long.
	Restart func(sessionLife time.Duration)
}

// Browser is a tab in which people sign in.
type Browser struct {
	*testbrowser.Tab
	site *Site
}

// Browser starts one that reaches the provider, and takes the tests' certificates.
func (s *Site) Browser(t *testing.T) Browser {
	return Browser{testbrowser.NewTab(testbrowser.Start(t, chromedp.IgnoreCertErrors,
		chromedp.Flag("host-resolver-rules", "MAP "+strings.TrimPrefix(s.Issuer, "https://")+" "+s.Provider)), t), s}
}

// SignIn starts from a page that asks for it.
func (b Browser) SignIn(claims Claims) {
	b.leaveBy("#sign-in", "Sign in")
	b.Until(`document.querySelector("[name=claims]") && (document.querySelector("[name=claims]").value = %q)`, claims.String())
	b.leaveBy("button", "Log in")
	b.Until(`location.origin === %q`, b.site.URL)
}

// leaveBy clicks what leads to another site, where Click could not tell that it had hit.
func (b Browser) leaveBy(selector, text string) {
	b.See(selector, text)
	b.read(fmt.Sprintf(`document.querySelector(%q).click(), ""`, selector))
}

// SignOut ends at the page that asks to sign in.
func (b Browser) SignOut() {
	b.Click("#sign-out", "Sign out")
	b.See("h2", "You are not signed in")
}

// request is made by the page, with the browser's cookies. It returns the status and the body.
func (b Browser) request(method, address string) string {
	b.Until(`(window.answer = "", fetch(%q, {method: %q}).then(async (r) => window.answer = r.status + " " + await r.text()))`, address, method)
	b.Until(`window.answer`)
	return b.read(`window.answer`)
}

func (b Browser) read(expression string) string {
	value, err := chromedp.Run(b.Browser, chromedp.Evaluate[string](expression))
	if err != nil {
		return err.Error()
	}
	return value
}

// Run tells it.
func (s Story) Run(t *testing.T) {
	for name, role := range map[string]string{"vic": "viewer", "eve": "editor"} {
		s.Kubectl("create", "rolebinding", name, "--namespace", s.Shop, "--clusterrole", "drover-dashboard-"+role, "--user", name+"@example.com")
	}
	s.Kubectl("create", "rolebinding", "bob", "--namespace", s.Bank, "--clusterrole", "drover-dashboard-editor", "--user", "bob@example.com")
	b, shop, bank := s.Browser(t), "/queues/"+s.Shop+"/default", "/queues/"+s.Bank+"/default"

	banksJob, _ := s.openDeadJob(b, "bob", bank, BankArgument)
	b.SignOut()
	shopsJob, retry := s.openDeadJob(b, "eve", shop, ShopArgument)

	t.Log("an editor of one namespace sees nothing of another")
	for _, page := range []string{"/", shop, shop + "/jobs", shop + "/jobs?q=iban", shop + "/failures?state=dead", shop + "/job?" + banksJob} {
		answer := b.request("GET", page)
		assert.NotContains(t, answer, s.Bank, page)
		assert.NotContains(t, answer, BankArgument, page)
	}
	assert.Regexp(t, "^404 ", b.request("GET", shop+"/job/payload?"+banksJob))
	assert.Regexp(t, "^404 ", b.request("POST", bank+"/pause"))
	assert.Equal(t, strings.ReplaceAll(b.request("GET", "/queues/nowhere/default"), "nowhere", s.Bank), b.request("GET", bank))

	t.Log("a signed-out session and a replayed code are refused")
	callback, copied := s.callback.Load(), s.page.Load().Header.Get("Cookie")
	require.Equal(t, http.StatusOK, s.Visitor(t).Get("/", "Cookie", copied).Status)
	b.SignOut()
	assert.Equal(t, http.StatusUnauthorized, s.Visitor(t).Get("/", "Cookie", copied).Status)
	assert.Equal(t, http.StatusForbidden, s.Visitor(t).Get(callback.URL.RequestURI(), "Cookie", callback.Header.Get("Cookie")).Status)
	b.Visit(s.URL + callback.URL.RequestURI())
	b.See("h2", "That sign-in was refused")

	t.Log("a token for another client is refused")
	b.SignIn(Person("eve").With("wrong", Claims{"aud": "other"}))
	b.See(".sign-in", "The provider did not confirm who you are")
	assert.Regexp(t, "^401 ", b.request("GET", shop))

	t.Log("a viewer can neither act nor read arguments")
	b.SignIn(Person("vic"))
	b.Click("a.row", "default")
	b.See(".counts .dead", "2")
	assert.Equal(t, "sign-out", b.read(`[...document.querySelectorAll("form button, form input")].map((e) => e.id).join()`))
	assert.Empty(t, b.read(`[...document.querySelectorAll("a[href*='/job'], a[href*='/failures']")].join()`))
	for method, pages := range map[string][]string{
		"GET":  {shop + "/jobs?q=card", shop + "/failures?state=dead", shop + "/job?" + shopsJob, shop + "/job/payload?" + shopsJob},
		"POST": {shop + "/pause", shop + "/resume", shop + "/close-breaker", shop + "/jobs/delete?state=dead", retry},
	} {
		for _, page := range pages {
			answer := b.request(method, page)
			assert.Regexp(t, "^403 ", answer, page)
			assert.NotContains(t, answer, ShopArgument, page)
		}
	}
	b.SignOut()

	t.Log("an action is an event that names the person")
	s.openDeadJob(b, "eve", shop, ShopArgument)
	b.Click("#delete", "Delete")
	b.Click("#ask-delete .primary", "Delete the job")
	b.See("#notice", "Deleted")
	events := s.Kubectl("events", "--namespace", s.Shop, "--for", "queue/default")
	assert.Regexp(t, `DeleteJobs .* eve@example.com deleted \w+ job \w+`, events)
	assert.NotContains(t, events, "vic@")

	t.Log("a revoked role takes effect within a minute")
	revoked := time.Now()
	s.Kubectl("delete", "rolebinding", "eve", "--namespace", s.Shop)
	b.See("#offline", "There is no such Queue")
	assert.Regexp(t, "^404 ", b.request("POST", shop+"/pause"))
	assert.Less(t, time.Since(revoked), time.Minute)
	t.Log("it took", time.Since(revoked).Round(time.Second))

	t.Log("a restart ends every session, and a session expires")
	const life = 10 * time.Second
	s.Restart(life)
	b.See("h2", "You are not signed in")
	started := time.Now()
	b.SignIn(Person("vic"))
	b.See(".person", "Sign out")
	copied = s.page.Load().Header.Get("Cookie")
	require.Contains(t, copied, "drover-session")
	b.See("h2", "You are not signed in")
	assert.GreaterOrEqual(t, time.Since(started), life)
	assert.Equal(t, http.StatusUnauthorized, s.Visitor(t).Get("/", "Cookie", copied).Status)
}

// openDeadJob follows a link while signed out. It returns the query that names the job, and the address that retries it.
func (s Story) openDeadJob(b Browser, name, queue, argument string) (job, retry string) {
	b.Visit(fmt.Sprint(s.URL, queue, "/jobs?state=dead"))
	b.SignIn(Person(name))
	b.See(".person", name+"@example.com")
	b.See(".jobs", argument)
	b.Click("a.row", "")
	b.See("#arguments", argument)
	return b.read(`location.search.slice(1)`), b.read(`document.getElementById("retry").form.action`)
}
