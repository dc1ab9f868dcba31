package handler

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/drover-queue/drover/internal/core/text"
)

// maxFact is far above any real id or name, and far below the limits on headers and the environment.
const maxFact = 1000

// Facts are what a command or an endpoint is told about a job beside its
// payload. They hold no control character, so they are safe in a header or a variable.
type Facts struct {
	ID, Class, List, Attempt string
}

// Facts returns the job's facts.
func (j *Job) Facts() Facts {
	return Facts{ID: plain(j.ID), Class: plain(j.Class), List: plain(j.List), Attempt: strconv.Itoa(j.Attempt())}
}

func plain(fact string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text.Cut(fact, maxFact))
}
