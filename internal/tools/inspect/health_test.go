package inspect_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/internal/core/capacity"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

func TestTheMostPressingTroubleIsTheStatus(t *testing.T) {
	away := store.Worker{Capacity: capacity.Report{Slots: capacity.Slots{Cause: capacity.HandlerAway}}}
	partly := store.Worker{Capacity: capacity.Report{Slots: capacity.Slots{Usable: 1, Cause: capacity.Restarting}}}
	quiet := store.Worker{Process: format.Process{Quiet: true}}

	facts := inspect.HealthFacts{FleetProblem: "Pods keep exiting.", ReadErr: assert.AnError}
	facts.SettingsErr, facts.Paused, facts.BreakerOpen, facts.Backlog = assert.AnError, true, true, 1
	facts.Workers = []store.Worker{quiet, away}
	for _, step := range []struct {
		want inspect.Status
		mend func()
	}{
		{inspect.NotReady, func() { facts.FleetProblem = "" }},
		{inspect.Unknown, func() { facts.ReadErr = nil }},
		{inspect.UnreadableSettings, func() { facts.SettingsErr = nil }},
		{inspect.Paused, func() { facts.Paused = false }},
		{inspect.NoUsableSlots, func() { facts.Workers = []store.Worker{quiet} }},
		{inspect.CircuitOpen, func() { facts.BreakerOpen = false }},
		{inspect.NoWorkers, func() { facts.WorkerExpected = true }},
		{inspect.Ready, func() { facts.WorkerExpected, facts.Workers = false, []store.Worker{away, partly} }},
		{inspect.Ready, func() {}},
	} {
		status, reason := facts.Judge()
		assert.Equal(t, step.want, status)
		assert.Equal(t, status == inspect.Ready, reason == "", status)
		step.mend()
	}
}
