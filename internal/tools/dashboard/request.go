package dashboard

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strings"

	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/signin"
)

// framesType is what app.js asks for to follow a long answer: lines of JSON, each the HTML of the result so far.
const framesType = "application/x-ndjson"

// request is one HTTP request, and the data of the page that answers it.
type request struct {
	*Dashboard
	w     http.ResponseWriter
	http  *http.Request
	query url.Values
	// needs is that of the route.
	needs  Permission
	Person signin.Person

	// watched and Queue are set on a Queue's own pages.
	watched watched
	Queue   *queueView
	// Tab names the part of the Queue that the page belongs to.
	Tab string
	// Body is the page's own data.
	Body any
}

// problem is an error that is fit to be a page.
type problem struct {
	status        int
	Title, Detail string
}

func (p *problem) Error() string { return p.Title + ": " + p.Detail }

var errNoPage = &problem{http.StatusNotFound, "There is no such page", "Check the address, or start from the list of Queues."}

func badRequest(err error) error {
	return &problem{http.StatusBadRequest, "That cannot be done", sentence(err.Error())}
}

// tell leads to a page that shows the notice.
func (r *request) tell(address string, news notice) error {
	separator := "?"
	if strings.Contains(address, "?") {
		separator = "&"
	}
	return r.redirect(address + separator + "notice=" + r.notices.add(news))
}

// Notice reports the action that led here.
func (r *request) Notice() *notice { return r.notices.take(r.query.Get("notice")) }

// Search is the text that the address looks for.
func (r *request) Search() string { return strings.TrimSpace(r.query.Get("q")) }

// Still reports whether the page's own content is read once, so that no row moves under a click.
func (r *request) Still() bool { return r.Queue != nil && r.Tab != "overview" }

// Poll is the address from which the page's live regions are updated, if it has any.
func (r *request) Poll() string {
	switch {
	case r.Still():
		return r.Queue.URL("/heading")
	case r.Body == errNoPage || r.Anonymous() || r.http.Method != http.MethodGet:
		return ""
	default:
		return r.http.URL.RequestURI()
	}
}

// Anonymous reports whether the page is one of signing in.
func (r *request) Anonymous() bool {
	_, signingIn := r.Body.(signInBody)
	return signingIn
}

// Recovers reports whether an error page should keep asking, since its cause may pass.
func (r *request) Recovers() bool {
	_, failed := r.Body.(*problem)
	return failed && r.Queue == nil
}

func (r *request) wantsFrames() bool { return r.http.Header.Get("Accept") == framesType }

// render sends a whole page, or its "result" as one frame.
func (r *request) render(status int, page string, body any) error {
	r.Body = body
	part, kind := "layout", "text/html; charset=utf-8"
	if r.wantsFrames() {
		part, kind = "result", framesType
	}
	var html bytes.Buffer
	if err := pages[page].ExecuteTemplate(&html, part, r); err != nil {
		return &problem{http.StatusInternalServerError, "The page cannot be drawn", sentence(err.Error())}
	}
	r.w.Header().Set("Content-Type", kind)
	// A write fails only when the browser has left, which also ends the request's context.
	if r.wantsFrames() {
		_ = json.NewEncoder(r.w).Encode(escapeInvisible(html.String()))
		_ = http.NewResponseController(r.w).Flush()
	} else {
		r.w.WriteHeader(status)
		_, _ = io.WriteString(r.w, escapeInvisible(html.String()))
	}
	return nil
}

// follow answers with work that takes a while. A page shows the first result
// at once, and then asks for frames. A plain form post waits for the last result.
func follow[T any](r *request, page string, results iter.Seq2[T, error]) error {
	var last T
	for result, err := range results {
		last = result
		switch {
		case err != nil:
			return err
		case r.wantsFrames():
			if err := r.render(http.StatusOK, page, result); err != nil {
				return err
			}
		case r.http.Method != http.MethodPost:
			return r.render(http.StatusOK, page, result)
		}
	}
	if r.wantsFrames() {
		return nil
	}
	return r.render(http.StatusOK, page, last)
}

func (r *request) redirect(address string) error {
	http.Redirect(r.w, r.http, address, http.StatusSeeOther)
	return nil
}

func (r *request) fail(err error) {
	p, known := errors.AsType[*problem](err)
	if !known {
		p = &problem{http.StatusBadGateway, "Redis cannot be used", sentence(store.Diagnose(err).Message)}
	}
	if err := r.render(p.status, "problem", p); err != nil {
		http.Error(r.w, cmp.Or(p.Detail, p.Title), p.status)
	}
}
