package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/drover-queue/drover/internal/core/text"
)

// A worker may be older than whoever configures it. It refuses what it does not
// know, since running without a setting could pass a limit or lose a job.

// ErrNotUnderstood is wrapped by the error for such a setting.
var ErrNotUnderstood = errors.New("this release of Drover does not understand all of it, and may be too old")

// maxQuoted bounds what an error quotes of its input.
const maxQuoted = 200

// Level is that of this release's workers. Those of 0.1.0, level 1, ignore what they do not know.
const Level = 2

// Level returns the lowest level of worker that honours all of the settings.
func (s Settings) Level() int {
	if s.UsesLanes() || s.ListPatterns || len(s.Withheld) > 0 || s.Policy.DeadJobs != (DeadJobs{}) || s.Policy.HasTimeouts() {
		return 2
	}
	return 1
}

// ParseSettings reads Settings from JSON, and fails unless it understands all of it.
func ParseSettings(source string) (*Settings, error) {
	var settings Settings
	if err := parse(source, &settings); err != nil {
		return nil, err
	}
	return &settings, nil
}

func parse(source string, into interface{ check() error }) error {
	decoder := json.NewDecoder(strings.NewReader(source))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil {
		err = into.check()
	}
	if err != nil {
		return fmt.Errorf("%w: %s", ErrNotUnderstood, text.Clip(err.Error(), maxQuoted))
	}
	return nil
}

func (s *Settings) check() error {
	for _, rule := range s.Policy.Rules {
		if !slices.Contains([]Action{"", Retry, Dead, Discard}, rule.Action) {
			return fmt.Errorf("unknown action %q", rule.Action)
		}
	}
	return nil
}

func (w *Worker) check() error {
	if !w.Queue.Format.IsKnown() {
		return fmt.Errorf("unknown format %q", w.Queue.Format)
	}
	if w.Settings != nil {
		return w.Settings.check()
	}
	return nil
}
