package dashboard

import (
	"net/http"
	"net/url"
	"strings"
)

func (v *visit) queues() error {
	queues, err := v.listQueues()
	if err != nil {
		return err
	}
	freshen(v.r.Context(), queues...)
	var body struct {
		Queues    []*queueView
		Troubled  int
		Estimated bool
	}
	for _, w := range queues {
		view := w.view()
		body.Queues, body.Estimated = append(body.Queues, view), body.Estimated || view.Estimated()
		if view.Health().Detail != "" {
			body.Troubled++
		}
	}
	return v.render(http.StatusOK, "queues", body)
}

func (v *visit) overview() error {
	v.Tab = "overview"
	return v.render(http.StatusOK, "overview", v.watched.workerRows(v.r.Context()))
}

func (v *visit) setPaused(paused bool) error {
	if err := v.monitor.source.SetPaused(v.r.Context(), v.Queue.Name, paused); err != nil {
		return &problem{http.StatusBadGateway, "The Queue cannot be changed", sentence(err.Error())}
	}
	v.monitor.queues.expire()
	v.watched.changed()

	back := v.Queue.URL("")
	if from, err := url.Parse(v.r.Referer()); err == nil && strings.HasPrefix(from.Path, back+"/") {
		back = from.RequestURI()
	}
	return v.redirect(back)
}
