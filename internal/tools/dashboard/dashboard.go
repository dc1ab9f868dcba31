package dashboard

import (
	"context"
	"embed"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/drover-queue/drover/internal/tools/signin"
)

//go:embed static
var static embed.FS

// Dashboard is the http.Handler of all the pages.
type Dashboard struct {
	http.Handler
	// gate is nil on loopback.
	gate      *signin.Gate
	access    Access
	monitor   *monitor
	questions questions
	notices   notices
	log       *slog.Logger
	// acting is held by each action until it has been recorded.
	acting sync.RWMutex
}

// New returns a Dashboard for loopback. It logs every deletion.
func New(source Source, log *slog.Logger) *Dashboard {
	return NewWithSignIn(source, nil, localAccess{}, log)
}

// NewWithSignIn returns a Dashboard that answers at any address, but only those who have passed the gate.
func NewWithSignIn(source Source, gate *signin.Gate, access Access, log *slog.Logger) *Dashboard {
	d := &Dashboard{
		gate: gate, access: access, monitor: &monitor{source: source, signIn: gate != nil}, questions: questions{maxJobs: maxCountedJobs}, log: log,
	}
	mux := http.NewServeMux()
	mux.Handle("GET /static/{file}", http.FileServerFS(static))
	mux.Handle("GET /static/uplot/{file}", http.FileServerFS(static))
	for _, route := range routes {
		mux.Handle(route.pattern, d.handler(route))
	}
	d.Handler = d.guard(mux)
	return d
}

// Run keeps each Queue's figures up to date until ctx ends.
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
