package main

import (
	"github.com/drover-queue/drover/test/chaos/workflow"
	"github.com/drover-queue/drover/worker"
)

// handleWorkflows has a file of its own, which is replaced in the build of a release that has no batches.
func handleWorkflows(w *worker.Worker, ledger string) error {
	diary, err := workflow.OpenDiary(ledger)
	if err != nil {
		return err
	}
	return workflow.Handle(w, diary)
}
