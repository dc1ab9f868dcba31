package dashboard

import (
	"context"
	"embed"
	"log/slog"
	"net/http"
	"time"
)

//go:embed static
var static embed.FS

// Dashboard is the http.Handler of all the pages.
type Dashboard struct {
	http.Handler
	monitor   *monitor
	questions questions
	notices   notices
	log       *slog.Logger
}

// New returns a Dashboard. Its charts fill only while Run runs, and it logs every deletion.
func New(source Source, log *slog.Logger) *Dashboard {
	d := &Dashboard{monitor: &monitor{source: source}, questions: questions{maxJobs: maxCountedJobs}, log: log}
	mux := http.NewServeMux()
	mux.Handle("GET /static/{file}", http.FileServerFS(static))
	mux.Handle("GET /static/uplot/{file}", http.FileServerFS(static))
	mux.Handle("GET /{$}", d.page((*request).queues))
	mux.Handle("GET /", d.page(func(*request) error { return errNoPage }))

	const queue = "/queues/{namespace}/{name}"
	for pattern, handle := range map[string]func(*request) error{
		"GET " + queue:                     (*request).overview,
		"GET " + queue + "/heading":        func(r *request) error { return r.render(http.StatusOK, "heading", nil) },
		"POST " + queue + "/pause":         func(r *request) error { return r.setPaused(true) },
		"POST " + queue + "/resume":        func(r *request) error { return r.setPaused(false) },
		"POST " + queue + "/close-breaker": (*request).closeBreaker,
		"GET " + queue + "/failures":       (*request).failures,
		"GET " + queue + "/jobs":           (*request).jobs,
		"GET " + queue + "/jobs/{action}":  (*request).bulk,
		"POST " + queue + "/jobs/{action}": (*request).bulk,
		"GET " + queue + "/job":            (*request).job,
		"GET " + queue + "/job/payload":    (*request).payload,
		"POST " + queue + "/job/{action}":  (*request).apply,
	} {
		mux.Handle(pattern, d.page(func(r *request) error {
			if err := r.findQueue(); err != nil {
				return err
			}
			return handle(r)
		}))
	}
	d.Handler = guard(mux)
	return d
}

func (d *Dashboard) page(handle func(*request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, incoming *http.Request) {
		r := &request{w: w, http: incoming, query: incoming.URL.Query(), Dashboard: d}
		if err := handle(r); err != nil {
			r.fail(err)
		}
	})
}

// Run records each Queue's figures until ctx ends.
func (d *Dashboard) Run(ctx context.Context) {
	ticker := time.NewTicker(sampleEvery)
	defer ticker.Stop()
	for {
		d.monitor.sample(ctx)
		d.questions.expire(time.Now())
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}
