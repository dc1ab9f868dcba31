package laravel_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/retry"
	"github.com/drover-queue/drover/internal/tools/inspect"
)

func TestACancelledJobThatIsRetriedBeforeItsHooksNeverFails(t *testing.T) {
	r := once(t)
	r.dispatch(`dispatch(new Script('revived')); dispatch(new Script('left'))->delay(3600);`)
	r.act(inspect.Cancel, `\"revived\"`, inspect.Cancel.States()...)
	r.act(inspect.Cancel, `\"left\"`, inspect.Cancel.States()...)
	r.act(inspect.Retry, `\"revived\"`, format.Dead)
	r.work()

	// Hooks run in the order in which they were owed.
	r.awaitNotes("left", "failed RuntimeException: "+retry.ClassCancelled)
	r.awaitNotes("revived", "run 1")
	r.await("the copy to name its row", func() bool {
		dead := r.dead()
		return len(dead) == 1 && dead[0].Row() != ""
	})
	assert.Len(t, r.rows(), 1)
}
