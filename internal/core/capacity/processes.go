package capacity

// Processes is what a worker that forks its app says of all its processes together.
type Processes struct {
	// Wanted is the number that the worker is keeping to: the last that it was given, within its bounds.
	Wanted int `json:"wanted"`
	// Existing counts those that are starting, serving or finishing their jobs, but not their parent.
	// A pod can give up the resources for more than n only once both numbers are n or less.
	Existing int `json:"existing"`
	// MemoryBytes is what they and their parent use together, rounded up.
	MemoryBytes int64 `json:"memoryBytes,omitempty"`
}

// ProcessState is what a process is doing.
type ProcessState string

// The states of a process.
const (
	Starting ProcessState = "starting"
	Serving  ProcessState = "serving"
	// Finishing processes take no more jobs, and exit once theirs have ended.
	Finishing ProcessState = "finishing"
	// Parent is the process that has booted the app and forks the others. It runs no job.
	Parent ProcessState = "parent"
)

// Process is one of a handler's resident processes.
type Process struct {
	PID   int          `json:"pid"`
	State ProcessState `json:"state"`
	// MemoryBytes counts each page that it shares in proportion, so a worker's processes add up to what they use.
	MemoryBytes int64 `json:"memoryBytes"`
}
