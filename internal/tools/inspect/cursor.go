package inspect

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/redis/scan"
)

// Cursor is a place in a Queue's jobs. The zero value is the start.
type Cursor struct {
	state format.State
	// part is a list's name, a bucket's second or a worker's id, and empty in a shared collection.
	part string
	scan.Position
}

// IsZero reports whether the cursor names no place.
func (c Cursor) IsZero() bool { return c.state == "" }

// State is that of the jobs at the place.
func (c Cursor) State() format.State { return c.state }

// String returns what ParseCursor reads.
func (c Cursor) String() string {
	if c.IsZero() {
		return ""
	}
	return strings.Join([]string{string(c.state), c.Score, strconv.Itoa(c.Offset), c.part}, "_")
}

// ParseCursor is the inverse of Cursor.String.
func ParseCursor(text string) (Cursor, error) {
	if text == "" {
		return Cursor{}, nil
	}
	if fields := strings.SplitN(text, "_", 4); len(fields) == 4 {
		state, score := format.State(fields[0]), fields[1]
		seconds, scoreErr := strconv.ParseFloat(score, 64)
		offset, offsetErr := strconv.ParseUint(fields[2], 10, 31)
		if slices.Contains(States, state) && offsetErr == nil && (score == "" || scoreErr == nil && !math.IsNaN(seconds)) {
			return Cursor{state, fields[3], scan.Position{Score: score, Offset: int(offset)}}, nil
		}
	}
	return Cursor{}, errors.New("the place in the list is not one that Drover wrote")
}
