package inspect_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/tools/inspect"
)

func FuzzCursorsSurviveAURL(f *testing.F) {
	for _, seed := range []string{"", "retrying_1712480828.009696_3_", "waiting__500_a_list", "dead_NaN_0_", "running__-1_x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if cursor, err := inspect.ParseCursor(text); err == nil {
			again, err := inspect.ParseCursor(cursor.String())
			require.NoError(t, err)
			require.Equal(t, cursor, again)
		}
	})
}
