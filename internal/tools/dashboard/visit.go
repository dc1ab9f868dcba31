package dashboard

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"iter"
	"net/http"
	"net/url"
	"slices"

	"github.com/drover-queue/drover/internal/redis/store"
)

// framesType is what app.js asks for to follow a long answer: lines of JSON, each the HTML of the result so far.
const framesType = "application/x-ndjson"

// visit is one request.
type visit struct {
	w       http.ResponseWriter
	r       *http.Request
	query   url.Values
	monitor *monitor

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

// notices are what a page says after a redirect. The address only picks one, so a link cannot put words on the page.
var notices = map[string]string{
	"retry": "The job is back in its list.", "delete": "The job has been deleted.",
}

// Notice reports the action that led here.
func (v *visit) Notice() string { return notices[v.query.Get("done")] }

// Recovers reports whether an error page should keep asking, since its cause may pass.
func (v *visit) Recovers() bool {
	return v.r.Method == http.MethodGet && v.Queue == nil && v.Body != errNoPage
}

func (v *visit) listQueues() ([]watched, error) {
	queues, err := v.monitor.watched(v.r.Context())
	if err != nil {
		return nil, &problem{http.StatusBadGateway, "The Queues cannot be listed", sentence(err.Error())}
	}
	return queues, nil
}

func (v *visit) findQueue() error {
	queues, err := v.listQueues()
	if err != nil {
		return err
	}
	name := v.r.PathValue("namespace") + "/" + v.r.PathValue("name")
	i := slices.IndexFunc(queues, func(w watched) bool { return w.Name == name })
	if i < 0 {
		return &problem{http.StatusNotFound, "There is no such Queue", "It may have been deleted, or be in a namespace that this dashboard does not show."}
	}
	freshen(v.r.Context(), queues[i])
	v.watched, v.Queue = queues[i], queues[i].view()
	return nil
}

func (v *visit) wantsFrames() bool { return v.r.Header.Get("Accept") == framesType }

// render sends a whole page, or its "result" as one frame.
func (v *visit) render(status int, page string, body any) error {
	v.Body = body
	part, kind := "layout", "text/html; charset=utf-8"
	if v.wantsFrames() {
		part, kind = "result", framesType
	}
	var html bytes.Buffer
	if err := pages[page].ExecuteTemplate(&html, part, v); err != nil {
		return &problem{http.StatusInternalServerError, "The page cannot be drawn", sentence(err.Error())}
	}
	v.w.Header().Set("Content-Type", kind)
	// A write fails only when the browser has left, which also ends the request's context.
	if v.wantsFrames() {
		_ = json.NewEncoder(v.w).Encode(html.String())
		_ = http.NewResponseController(v.w).Flush()
	} else {
		v.w.WriteHeader(status)
		_, _ = html.WriteTo(v.w)
	}
	return nil
}

// follow answers with work that takes a while. A page shows the first result
// at once, and then asks for frames. A plain form post waits for the last result.
func follow[T any](v *visit, page string, results iter.Seq2[T, error]) error {
	var last T
	for result, err := range results {
		switch last = result; {
		case err != nil:
			return err
		case v.wantsFrames():
			if err := v.render(http.StatusOK, page, result); err != nil {
				return err
			}
		case v.r.Method != http.MethodPost:
			return v.render(http.StatusOK, page, result)
		}
	}
	if v.wantsFrames() {
		return nil
	}
	return v.render(http.StatusOK, page, last)
}

func (v *visit) redirect(address string) error {
	http.Redirect(v.w, v.r, address, http.StatusSeeOther)
	return nil
}

func (v *visit) fail(err error) {
	p, known := errors.AsType[*problem](err)
	if !known {
		p = &problem{http.StatusBadGateway, "Redis cannot be used", sentence(store.Diagnose(err).Message)}
	}
	if err := v.render(p.status, "problem", p); err != nil {
		http.Error(v.w, cmp.Or(p.Detail, p.Title), p.status)
	}
}
