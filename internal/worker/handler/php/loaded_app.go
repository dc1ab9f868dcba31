package php

import (
	"context"

	"github.com/drover-queue/drover/internal/worker/handler/resident"
)

// loadedApp is a slot's process.
type loadedApp struct {
	*resident.Process[reply]
	forks bool
	// dirtyExit is the library's class for a job that died, and empty if the app has no library.
	dirtyExit string
}

func (r *Runner) start(ctx context.Context) (*loadedApp, error) {
	php, err := resident.Start[reply](ctx, r.life, r.launch)
	return &loadedApp{Process: php}, err
}

// serve returns once the process can run jobs.
func (r *loadedApp) serve(ctx context.Context) error {
	ready, err := r.Await(ctx, request{Do: doServe}, resident.EventReady)
	r.forks, r.dirtyExit = ready.Forks, ready.Class
	r.Stderr.Take()
	return err
}

// alive may be called on nil.
func (r *loadedApp) alive() bool { return r != nil && r.Alive() }
