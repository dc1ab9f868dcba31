package dashboard

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/tools/signin"
)

// revocable allows everything in the namespace shop, and then gives its later answer.
type revocable struct {
	localAccess
	revoked atomic.Bool
	later   Permission
	err     error
}

func (a *revocable) Allowed(context.Context, signin.Person, []string) (map[string]Permission, error) {
	if a.revoked.Load() {
		return map[string]Permission{"shop": a.later, "bank": everything}, a.err
	}
	return map[string]Permission{"shop": everything}, nil
}

func TestALongActionEndsWithItsRole(t *testing.T) {
	t.Parallel()
	for name, access := range map[string]*revocable{
		"no role":       {},
		"a lesser role": {later: SeeCounts | ReadJobs},
		"no answer":     {later: everything, err: errors.New("the API server is away")},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/", nil)
			request.SetPathValue("namespace", "shop")
			go (&Dashboard{access: access}).stopIfRevoked(request, ReadJobs|Act, stop)

			time.Sleep(time.Hour + time.Second)
			require.NoError(t, ctx.Err(), name)
			access.revoked.Store(true)
			time.Sleep(recheckEvery)
			assert.Error(t, ctx.Err(), name)
		})
	}
}
