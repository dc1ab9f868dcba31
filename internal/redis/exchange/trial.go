package exchange

// earlyTrial is a new worker's right to one trial without waiting, if it finds
// the breaker open. It may be of the release that mends the jobs.
type earlyTrial uint8

const (
	earlyTrialDue earlyTrial = iota
	earlyTrialRunning
	earlyTrialOver
)

func (e earlyTrial) after(result TrialResult) earlyTrial {
	switch {
	case e != earlyTrialRunning || result == "":
		return e
	case result == Void:
		return earlyTrialDue
	default:
		return earlyTrialOver
	}
}

func (e earlyTrial) given(reply *Reply) earlyTrial {
	switch {
	case !reply.BreakerOpen:
		return earlyTrialOver
	case e == earlyTrialDue && reply.Trial != "":
		return earlyTrialRunning
	default:
		return e
	}
}
