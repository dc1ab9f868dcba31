package dashboard

import (
	"context"
	"embed"
	"net/http"
	"time"
)

//go:embed static
var static embed.FS

// Dashboard is the http.Handler of all the pages.
type Dashboard struct {
	http.Handler
	monitor *monitor
}

// New returns a Dashboard. Its charts fill only while Run runs.
func New(source Source) *Dashboard {
	d := &Dashboard{monitor: &monitor{source: source}}
	mux := http.NewServeMux()
	mux.Handle("GET /static/{file}", http.FileServerFS(static))
	mux.Handle("GET /static/uplot/{file}", http.FileServerFS(static))
	mux.Handle("GET /{$}", d.page((*visit).queues))
	mux.Handle("GET /", d.page(func(*visit) error { return errNoPage }))

	const queue = "/queues/{namespace}/{name}"
	for pattern, handle := range map[string]func(*visit) error{
		"GET " + queue:                     (*visit).overview,
		"POST " + queue + "/pause":         func(v *visit) error { return v.setPaused(true) },
		"POST " + queue + "/resume":        func(v *visit) error { return v.setPaused(false) },
		"GET " + queue + "/failures":       (*visit).failures,
		"GET " + queue + "/jobs":           (*visit).jobs,
		"GET " + queue + "/jobs/{action}":  (*visit).bulk,
		"POST " + queue + "/jobs/{action}": (*visit).bulk,
		"GET " + queue + "/job":            (*visit).job,
		"GET " + queue + "/job/payload":    (*visit).payload,
		"POST " + queue + "/job/{action}":  (*visit).apply,
	} {
		mux.Handle(pattern, d.page(func(v *visit) error {
			if err := v.findQueue(); err != nil {
				return err
			}
			return handle(v)
		}))
	}
	d.Handler = guard(mux)
	return d
}

func (d *Dashboard) page(handle func(*visit) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := &visit{w: w, r: r, query: r.URL.Query(), monitor: d.monitor}
		if err := handle(v); err != nil {
			v.fail(err)
		}
	})
}

// Run records each Queue's figures until ctx ends.
func (d *Dashboard) Run(ctx context.Context) {
	ticker := time.NewTicker(sampleEvery)
	defer ticker.Stop()
	for {
		d.monitor.sample(ctx)
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}
