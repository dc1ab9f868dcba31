// Package examine has what `drover doctor` asks of a handler that loads an app, and the answer.
package examine

// Request is what a runner is asked.
type Request struct {
	// Classes are to be looked up.
	Classes []string `json:"classes"`
	// StandIn means that the Redis given is not the Queue's, so the app's cannot be compared with it.
	StandIn bool `json:"standIn"`
	// Native means that the stock server will run the app, so what the runner would bypass does not matter.
	Native bool `json:"native"`
}

// Report is what a runner found. Unless Loaded is set, only Findings and Failure are.
type Report struct {
	Findings []Finding `json:"findings"`
	Loaded   bool      `json:"loaded"`
	// Failure is the error that ended the boot, or where the boot was when its time ran out. It is in the app's words.
	Failure string `json:"failure"`
	// NotJobs says of each class asked for that cannot be run, why: "does not exist".
	NotJobs map[string]string `json:"notJobs"`
	// Jobs has the other classes asked for, if the app uses Sidekiq.
	Jobs map[string]Job `json:"jobs"`
	// Lists are those that the app's settings and job classes name.
	Lists      []string    `json:"lists"`
	Schedulers []Scheduler `json:"schedulers"`
}

// Job is what a class expects of its jobs.
type Job struct {
	// List is where the app would enqueue them, if that can be known.
	List    string `json:"list"`
	MinArgs int    `json:"minArgs"`
	// MaxArgs is nil if there is no limit.
	MaxArgs *int `json:"maxArgs"`
}

// Finding is the result of one of a runner's checks. A fatal one stops a worker's boot, and may have its remedy in its cause.
type Finding struct {
	Cause  string `json:"cause"`
	Remedy string `json:"remedy"`
	Fatal  bool   `json:"fatal"`
}

// Scheduler is a gem that enqueues jobs on a timer, from inside the worker.
type Scheduler struct {
	Gem string `json:"gem"`
	// Entries are those that can be known without starting it.
	Entries []Entry `json:"entries"`
}

// Entry is a job on a Scheduler's schedule.
type Entry struct {
	Name  string `json:"name"`
	Class string `json:"class"`
	Args  []any  `json:"args"`
	// EachProcess means that nothing keeps two processes from both firing it.
	EachProcess bool `json:"eachProcess"`
}
