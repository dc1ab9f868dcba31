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

// serve returns once the process can run jobs.
func (a *loadedApp) serve(ctx context.Context) error {
	ready, err := a.Await(ctx, request{Do: doServe}, resident.EventReady)
	a.forks, a.dirtyExit = ready.Forks, ready.Class
	a.Stderr.Take()
	return err
}

// alive may be called on nil.
func (a *loadedApp) alive() bool { return a != nil && a.Alive() }

// start gives the slot a new process, and does not wait for it to load the app.
func (r *Runner) start(ctx context.Context, slot int) (*loadedApp, error) {
	started, err := resident.Start[reply](ctx, r.life, r.launch)
	if err != nil {
		return nil, err
	}
	php := &loadedApp{Process: started}
	r.residents[slot].Store(php)
	return php, nil
}

func (r *Runner) bootSlot(ctx context.Context, slot int) (*loadedApp, error) {
	php, err := r.start(ctx, slot)
	if err != nil {
		return nil, err
	}
	return php, php.serve(ctx)
}

// PID implements handler.Resident.
func (r *Runner) PID(slot int) int {
	if php := r.residents[slot].Load(); php.alive() {
		return php.PID
	}
	return 0
}

// Stop implements handler.Resident.
func (r *Runner) Stop(slot int) {
	if php := r.residents[slot].Load(); php != nil {
		php.Stop()
	}
}
