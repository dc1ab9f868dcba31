package dashboard

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/internal/tools/inspect"
)

func TestQuestionsAreBoundedInNumberSizeAndAge(t *testing.T) {
	now, one := time.Now(), new(inspect.FoundJob).BulkOfOne(inspect.Delete)
	for name, c := range map[string]struct {
		maxJobs, later int
		age            time.Duration
		open           bool
	}{
		"within the bounds": {maxCountedJobs, maxQuestions - 1, questionLife, true},
		"too many":          {maxCountedJobs, maxQuestions, 0, false},
		"too large":         {3, 3, 0, false},
		"too old":           {maxCountedJobs, 0, questionLife + time.Second, false},
	} {
		asked := questions{maxJobs: c.maxJobs}
		token := asked.add("/a", one, now)
		for range c.later {
			asked.add("/a", one, now)
		}
		assert.Equal(t, c.open, asked.answer("/a", token, now.Add(c.age)) != nil, name)
	}
}
