package signin

import (
	"encoding/json"
	"html"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/testing/testsignin"
)

const frames = "application/x-ndjson"

var (
	link = regexp.MustCompile(`<a [^>]*href="(/[^"]*)"`)
	form = regexp.MustCompile(`<form [^>]*method="post" action="(/[^"]*)"`)
	// passing are the parts of an address that only say how one came to a page.
	passing = regexp.MustCompile(`&(list|row|token)=[^&]*`)
)

// addressesIn takes a page, or frames.
func addressesIn(t *testing.T, body string) (links, forms []string) {
	if strings.HasPrefix(body, `"`) {
		lines := strings.Split(strings.TrimSpace(body), "\n")
		require.NoError(t, json.Unmarshal([]byte(lines[len(lines)-1]), &body))
	}
	find := func(pattern *regexp.Regexp) (found []string) {
		for _, match := range pattern.FindAllStringSubmatch(body, -1) {
			found = append(found, html.UnescapeString(match[1]))
		}
		return found
	}
	return find(link), find(form)
}

// tour is all that a person reaches by links from the first page, so a page that is added later is tested too.
type tour struct {
	pages map[string]string
	forms map[string]bool
}

func takeTour(t *testing.T, v *testsignin.Visitor) tour {
	seen := tour{map[string]string{}, map[string]bool{}}
	for next := []string{"/"}; len(next) > 0; next = next[1:] {
		address := passing.ReplaceAllString(next[0], "")
		if _, visited := seen.pages[address]; visited {
			continue
		}
		require.Less(t, len(seen.pages), 1000, "the tour has no end")
		answer := v.Get(address)
		require.Contains(t, []int{http.StatusOK, http.StatusSeeOther}, answer.Status, "a link to %s is shown:\n%s", address, answer.Body)
		bodies := []string{answer.Body}
		if strings.Contains(answer.Body, "data-follow>") {
			bodies = append(bodies, v.Get(address, "Accept", frames).Body)
		}
		seen.pages[address] = strings.Join(bodies, "")
		for _, body := range bodies {
			links, forms := addressesIn(t, body)
			next = append(next, links...)
			for _, action := range forms {
				seen.forms[action] = true
			}
		}
	}
	delete(seen.forms, "/sign-out")
	return seen
}

func (tr tour) text() string { return strings.Join(slices.Collect(maps.Values(tr.pages)), "") }

func (r *rig) showsEachRoleItsPages(t *testing.T) {
	own := r.addBatch(testsignin.ShopArgument, map[string]string{"shop": testsignin.ShopArgument})
	foreign := r.addBatch(testsignin.BankArgument, map[string]string{"bank": testsignin.BankArgument})
	mixed := r.addBatch("Both", map[string]string{"shop": testsignin.ShopArgument, "bank": testsignin.BankArgument})
	viewer, reader := r.SignedIn(t, person("viewer")), r.SignedIn(t, person("anyone").With("groups", []string{"readers"}))
	editor, stranger, anonymous := r.SignedIn(t, person("editor")), r.SignedIn(t, person("stranger")), r.Visitor(t)
	editor.Await(shop, http.StatusOK, `Dead</span><strong>2<`)
	viewed, read, edited := takeTour(t, viewer), takeTour(t, reader), takeTour(t, editor)

	assert.Contains(t, viewed.pages, shop)
	assert.NotContains(t, viewed.text(), testsignin.ShopArgument)
	assert.Contains(t, read.text(), testsignin.ShopArgument)
	assert.Empty(t, viewed.forms)
	assert.Empty(t, read.forms)
	assert.Contains(t, edited.forms, shop+"/pause")
	assert.Contains(t, edited.forms, shop+"/batch/cancel?id="+own)
	assert.NotContains(t, edited.text(), testsignin.BankArgument)
	assert.Equal(t, http.StatusNotFound, editor.Get(shop+"/batch?id="+foreign).Status)
	assert.Equal(t, http.StatusNotFound, editor.Post(shop+"/batch/cancel?id="+foreign).Status)
	assert.Equal(t, http.StatusForbidden, editor.Post(shop+"/batch/cancel?id="+mixed).Status)

	for address := range edited.pages {
		for v, allowed := range map[*testsignin.Visitor]tour{viewer: viewed, reader: read} {
			// A viewer may see a batch to which only a job's page links.
			if _, shown := allowed.pages[address]; !shown && !strings.HasPrefix(address, shop+"/batch?") {
				assert.Equal(t, http.StatusForbidden, v.Get(address).Status, address)
			}
		}
		assert.NotContains(t, viewer.Get(address).Body+viewer.Get(address, "Accept", frames).Body, testsignin.ShopArgument, address)
		assert.Equal(t, http.StatusUnauthorized, anonymous.Get(address).Status, address)
		if strings.HasPrefix(address, shop) {
			assert.Equal(t, http.StatusNotFound, stranger.Get(address).Status, address)
		}
	}
	for action := range edited.forms {
		for v, status := range map[*testsignin.Visitor]int{
			viewer: http.StatusForbidden, reader: http.StatusForbidden, stranger: http.StatusNotFound, anonymous: http.StatusUnauthorized,
		} {
			assert.Equal(t, status, v.Post(action).Status, action)
		}
	}
}

func (r *rig) confinesNamespaces(t *testing.T) {
	// The first takes all lists but bank's, the second asks for bank's, and no operator has seen the third.
	r.apply(r.namespace("blog"), binding("blog", "drover-dashboard-editor", "User", "blogger@example.com"),
		r.queue("blog", "all", "*", config.Settings{Withheld: []string{"bank", "shop"}}),
		r.queue("blog", "greedy", "bank", config.Settings{Withheld: []string{"bank"}}))
	require.NoError(t, r.conn.Client.Do(t.Context(), "ZADD", "dead", 1, "{unreadable "+testsignin.BankArgument).Err())
	r.fail("dead", "posts", "draft")
	r.signClaims()
	v := r.SignedIn(t, person("blogger"))
	v.Await("/queues/blog/all", http.StatusOK, `Dead</span><strong>2<`)
	r.signClaims()
	v.Await("/queues/blog/greedy", http.StatusOK, "A Queue of another namespace already serves")

	seen := takeTour(t, v).text()
	assert.Contains(t, seen, "draft")
	for _, foreign := range []string{testsignin.BankArgument, testsignin.ShopArgument, "bank/", "shop", "bankdead"} {
		assert.NotContains(t, seen, foreign)
	}
	assert.Equal(t, http.StatusNotFound, v.Get("/queues/blog/greedy/job/payload?id=bankdead0").Status)
	assert.Contains(t, v.Post("/queues/blog/all/jobs/delete?state=dead&error=iban").Body, "There is nothing to delete")
	assert.Equal(t, http.StatusNotFound, v.Get("/queues/blog%2F..%2Fbank/default").Status)

	r.apply(queueManifest("blog", "new", "bank", ""))
	v.Await("/queues/blog/new/jobs?state=dead", http.StatusBadGateway, "has yet to say which lists")

	r.kubectl("delete", "queues", "--all", "--namespace=blog")
	require.NoError(t, r.conn.Client.Do(t.Context(), "SADD", "queues", "ledger").Err())
	require.NoError(t, r.conn.Client.Do(t.Context(), "LPUSH", "queue:ledger", "{}").Err())
	r.claims = r.claims[:2]
	r.signClaims()
	assert.NotContains(t, r.SignedIn(t, person("editor")).Await("/", http.StatusOK, "that no Queue or worker serves").Body, "ledger")
}
