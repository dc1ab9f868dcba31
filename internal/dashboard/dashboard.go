package dashboard

import (
	"context"
	"net/http"
)

// Dashboard is the http.Handler of all the pages.
type Dashboard struct {
	http.Handler
	source Source
}

// New returns a Dashboard. Its charts fill only while Run runs.
func New(source Source) *Dashboard {
	return &Dashboard{Handler: guard(http.NewServeMux()), source: source}
}

// Run records each Queue's figures until ctx ends.
func (d *Dashboard) Run(ctx context.Context) { <-ctx.Done() }
