package finished

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
)

var noon = time.UnixMilli(1_800_000_000_000)

func runOf(class string, n int) *Run {
	job := &format.Job{ID: fmt.Sprint("id", n), Class: class, List: "mail", Args: `["secret"]`, EnqueuedAt: noon.Add(-time.Minute)}
	return &Run{Job: job, Started: noon.UnixMicro() + int64(n), Took: time.Second, HasRun: true}
}

func unpackAll(entries []Entry) (parts [Parts][]Job) {
	for _, entry := range entries {
		parts[entry.Part] = append(parts[entry.Part], Unpack(string(entry.Packed))...)
	}
	return parts
}

func TestJobsComeBackAsTheyWerePacked(t *testing.T) {
	p := Packer{Worker: "pod-a"}
	var want []Job
	for n := range 3000 {
		run := runOf(fmt.Sprint("Class", n%40), n)
		p.Add(run)
		started := time.UnixMicro(run.Started)
		want = append(want, Job{
			ID: run.Job.ID, Class: run.Job.Class, List: "mail", Worker: "pod-a", Enqueued: run.Job.EnqueuedAt, Started: started, Ended: started.Add(time.Second),
		})
	}
	entries := p.Take()
	assert.Greater(t, len(entries), 1, "an entry is bounded")
	assert.Equal(t, want, unpackAll(entries)[Main])
	assert.NotContains(t, string(entries[0].Packed), "secret")
	assert.Empty(t, p.Take())
}

func TestOneJobIsBoundedAndDamageIsHarmless(t *testing.T) {
	long := strings.Repeat("é", 100_000)
	run := runOf(long, 0)
	run.Job.ID, run.Job.Args, run.Result, run.Report = long, long, Discarded, &format.Report{Failure: retry.Failure{Class: "Gone", Message: long}}
	var p Packer
	p.Keep(config.KeepArguments)
	p.Add(run)
	packed := string(p.Take()[0].Packed)
	assert.Less(t, len(packed), 4<<10)
	job := Unpack(packed)[0]
	assert.Equal(t, []any{Discarded, 1, "Gone", long[:2*maxArgs] + "…"}, []any{job.Result, job.Failures, job.History()[0].ErrorClass, job.Args})
	for cut := range len(packed) {
		require.Empty(t, Unpack(packed[:cut]))
	}

	p.Keep(config.KeepNone)
	p.Add(run)
	assert.Empty(t, p.Take())
}

func TestAFloodIsKeptApart(t *testing.T) {
	var p Packer
	for n := range 5000 {
		run := runOf("Flood", n)
		switch n % 100 {
		case 50:
			run.Job.Class = "Rare"
		case 99:
			run.Job.Failures = 1
		}
		p.Add(run)
	}
	parts := unpackAll(p.Take())
	assert.Len(t, parts[Main], 100+floodLead)
	assert.Len(t, parts[Flood], 4900-floodLead)
}

func TestPackingAJobAllocatesNothing(t *testing.T) {
	var p Packer
	run := runOf("A", 0)
	assert.Zero(t, testing.AllocsPerRun(10_000, func() { p.Add(run) }))
}
