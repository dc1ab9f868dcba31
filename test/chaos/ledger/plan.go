package ledger

// The job classes of the test worker.
const (
	// PlannedClass takes a Plan's fields as its arguments.
	PlannedClass = "Planned"
	// EmptyClass does nothing, and leaves no entry.
	EmptyClass = "Empty"
)

// Plan says what a job does, so that its right end is known beforehand.
type Plan struct {
	ID int
	// Millis is how long each attempt takes.
	Millis int
	// Failures is how many attempts fail before the one that meets the Ending.
	Failures int
	Ending   Ending
}

// Ending is what a job's last attempt does.
type Ending int

// The endings.
const (
	Succeed Ending = iota
	// Refuse returns a permanent error.
	Refuse
	// Vanish returns a GoneError, which a rule discards.
	Vanish
	// Poison kills the worker.
	Poison
	// Stick waits to be interrupted in its first run on the first worker, and otherwise succeeds.
	Stick
)

// GoneError is the error of a job that ends with Vanish.
type GoneError struct{}

func (GoneError) Error() string { return "the record is gone" }
