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
	access    Access
	monitor   *monitor
	questions questions
	notices   notices
	log       *slog.Logger
}

// New returns a Dashboard. Its charts fill only while Run runs, and it logs every deletion.
func New(source Source, log *slog.Logger) *Dashboard {
	d := &Dashboard{access: localAccess{}, monitor: &monitor{source: source}, questions: questions{maxJobs: maxCountedJobs}, log: log}
	mux := http.NewServeMux()
	mux.Handle("GET /static/{file}", http.FileServerFS(static))
	mux.Handle("GET /static/uplot/{file}", http.FileServerFS(static))
	for _, route := range routes {
		mux.Handle(route.pattern, d.handler(route))
	}
	d.Handler = guard(mux)
	return d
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
