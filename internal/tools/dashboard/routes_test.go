package dashboard

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEveryRouteNamesItsPermission(t *testing.T) {
	t.Parallel()
	var open []string
	for _, route := range routes {
		switch {
		case route.needs == noSession:
			open = append(open, route.pattern)
		case strings.HasPrefix(route.pattern, "GET "):
			assert.NotZero(t, route.needs&everything, route.pattern)
		default:
			assert.NotZero(t, route.needs&Act, "%s may change something", route.pattern)
		}
	}
	assert.Equal(t, []string{"GET /sign-in", "GET /sign-in/callback", "POST /sign-out", "GET /healthz"}, open)
	assert.Panics(t, func() { new(Dashboard).handler(route{pattern: "GET /new"}) })
}
