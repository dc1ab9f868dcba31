package ledger

// The job classes of the test worker.
const (
	// PlannedClass takes a Plan's fields as its arguments.
	PlannedClass = "Planned"
	// PatientClass is PlannedClass under a name for which a rule can allow more retries.
	PatientClass = "Patient"
	// FollowUpClass takes a dead job as its argument.
	FollowUpClass = "FollowUp"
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
	// Manner, if set, is the order by which a directed job fails or crashes.
	Manner string
	// Padding is the length of a further argument.
	Padding int
}

// End returns how an attempt ends if it is left alone.
func (p Plan) End(attempt int) Event {
	switch {
	case attempt <= p.Failures:
		return Failed
	case p.Ending == Refuse:
		return Refused
	case p.Ending == Vanish:
		return Discarded
	case p.Ending == Poison:
		return Crashed
	}
	return Succeeded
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
	// Poison kills the process that it shares with other jobs.
	Poison
	// Stick waits to be interrupted in its first run on the first worker, and otherwise succeeds.
	// A directed job waits for the next fault to pass instead.
	Stick
	// Gather is for directed jobs, and waits for as many others as may run at once.
	Gather
)

// GoneError is the error of a job that ends with Vanish.
type GoneError struct{}

func (GoneError) Error() string { return "the record is gone" }
