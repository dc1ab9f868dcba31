package dashboard

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

func (r *request) queues() error {
	queues, err := r.listQueues()
	if err != nil {
		return err
	}
	name := strings.ToLower(r.Search())
	queues = slices.DeleteFunc(queues, func(w watched) bool { return !strings.Contains(w.Name, name) })
	freshen(r.http.Context(), queues...)
	body := make(queuesBody, len(queues))
	for i, w := range queues {
		body[i] = w.view()
	}
	return r.render(http.StatusOK, "queues", body)
}

func (r *request) overview() (err error) {
	r.Tab = "overview"
	if r.Queue.Past, err = r.readPast(); err != nil {
		return err
	}
	if r.Queue.MayRead() {
		r.Queue.BusiestKeys = r.watched.busiestKeys(r.http.Context())
	}
	return r.render(http.StatusOK, "overview", r.watched.workerTable(r.http.Context()))
}

func (r *request) setPaused(paused bool) error {
	reason, news := "Resumed", notice{Tone: "good", Text: "Resumed " + r.Queue.Name + ".", Focus: "resume"}
	if paused {
		reason, news.Text, news.Focus = "Paused", "Paused "+r.Queue.Name+". Jobs that are running will finish.", "pause"
	}
	deed := strings.ToLower(reason) + " the Queue"
	if err := r.monitor.source.SetPaused(r.http.Context(), r.Queue.Name, paused); err != nil {
		news.Tone, news.Text = "bad", "The "+news.Focus+" is not known to be in force. "+sentence(err.Error())
		deed += unconfirmed
	}
	r.record(r.Queue.Name, reason, deed)
	r.monitor.queues.expire()
	return r.showChange(news)
}

func (r *request) closeBreaker() error {
	queue, err := r.watched.store()
	if err != nil {
		return err
	}
	const reason, deed = "BreakerClosed", "closed the circuit breaker"
	if _, err := queue.CloseBreaker(r.http.Context()); err != nil {
		r.record(r.Queue.Name, reason, deed+unconfirmed)
		return err
	}
	r.record(r.Queue.Name, reason, deed)
	return r.showChange(notice{Tone: "good", Text: "Closed the circuit breaker of " + r.Queue.Name + ".", Focus: "pause"})
}

// showChange goes back to the page whose heading had the button.
func (r *request) showChange(news notice) error {
	r.watched.changed()
	back := r.Queue.URL("")
	if from, err := url.Parse(r.http.Referer()); err == nil && strings.HasPrefix(from.Path, back+"/") {
		back = from.RequestURI()
	}
	return r.tell(back, news)
}
