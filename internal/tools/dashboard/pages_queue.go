package dashboard

import (
	"net/http"
	"net/url"
	"strings"
)

func (r *request) queues() error {
	queues, err := r.listQueues()
	if err != nil {
		return err
	}
	freshen(r.http.Context(), queues...)
	var body struct {
		Queues        []*queueView
		NeedAttention int
		Estimated     bool
	}
	for _, w := range queues {
		view := w.view()
		body.Queues, body.Estimated = append(body.Queues, view), body.Estimated || view.Estimated()
		if view.Health().Detail != "" {
			body.NeedAttention++
		}
	}
	return r.render(http.StatusOK, "queues", body)
}

func (r *request) overview() error {
	r.Tab = "overview"
	return r.render(http.StatusOK, "overview", r.watched.workerRows(r.http.Context()))
}

func (r *request) setPaused(paused bool) error {
	if err := r.monitor.source.SetPaused(r.http.Context(), r.Queue.Name, paused); err != nil {
		return &problem{http.StatusBadGateway, "The Queue cannot be changed", sentence(err.Error())}
	}
	r.monitor.queues.expire()
	return r.showChange()
}

func (r *request) closeBreaker() error {
	queue, err := r.watched.store()
	if err != nil {
		return err
	}
	if _, err := queue.CloseBreaker(r.http.Context()); err != nil {
		return err
	}
	return r.showChange()
}

// showChange goes back to the page whose heading had the button.
func (r *request) showChange() error {
	r.watched.changed()
	back := r.Queue.URL("")
	if from, err := url.Parse(r.http.Referer()); err == nil && strings.HasPrefix(from.Path, back+"/") {
		back = from.RequestURI()
	}
	return r.redirect(back)
}
