package config

// KeepFinished is what a Queue keeps of a job that has finished. It raises no Level, since a worker that ignores it keeps nothing.
type KeepFinished string

// The choices.
const (
	// KeepSummary is all but the arguments.
	KeepSummary   KeepFinished = ""
	KeepArguments KeepFinished = "Arguments"
	KeepNone      KeepFinished = "None"
)
