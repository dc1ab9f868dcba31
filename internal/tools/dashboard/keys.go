package dashboard

import (
	"context"

	"github.com/drover-queue/drover/internal/tools/inspect"
)

// busiestKeys returns none while they are not known. A Queue without lanes is not asked.
func (w watched) busiestKeys(ctx context.Context) []inspect.BusyKey {
	if vitals := w.vitals.get(); !vitals.Known() || !vitals.Value.Settings.UsesLanes() {
		return nil
	}
	await(ctx, w.patienceFor(w.keys.get().Known()), w.keys.refresh(ctx, pageAge, w.readKeys))
	if keys := w.keys.get(); keys.Known() {
		return keys.Value
	}
	return nil
}

func (w watched) readKeys(ctx context.Context) ([]inspect.BusyKey, error) {
	inspector, err := w.inspector()
	if err != nil {
		return nil, err
	}
	return inspector.BusiestKeys(ctx)
}
