package engine

import (
	"fmt"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
)

// When a process that jobs share dies, be it the worker or a handler's, nothing says which job killed it,
// if any did. So each gets a mark and spends no attempt, and the marks set the jobs apart until one is left.
const (
	// suspectAfter crashes, a job never runs beside another suspect. Its neighbours so stop gaining marks.
	suspectAfter = 3
	// culpritAfter more as the suspect, the last of them alone, it is dead.
	culpritAfter = 2
	// After maxHookCrashes, a job ends without its failure hooks, which may be what crashes.
	maxHookCrashes = 2
)

func isSuspect(marks format.Marks) bool { return marks.Crashes >= suspectAfter || mustRunAlone(marks) }

// mustRunAlone holds for a suspect that another crash could kill, lest it be blamed for a newcomer.
func mustRunAlone(marks format.Marks) bool { return marks.SuspectCrashes >= culpritAfter-1 }

func isCulprit(marks format.Marks) bool {
	return marks.SuspectCrashes >= culpritAfter && marks.Crashes >= suspectAfter+culpritAfter
}

func crashFailure(marks format.Marks) *retry.Failure {
	return &retry.Failure{
		Class: retry.ClassCrashed, Unrun: true,
		Message: fmt.Sprintf("%d processes died running the job, %d of them with no other suspect", marks.Crashes, marks.SuspectCrashes),
	}
}
