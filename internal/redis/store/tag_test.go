package store_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/redis/store"
)

func FuzzTagsNameTheirListAndKeepTheirOrder(f *testing.F) {
	f.Add("a list 1 2", uint32(9))
	f.Fuzz(func(t *testing.T, list string, exchange uint32) {
		earlier := store.AppendTagged(nil, store.TagSuffix(int64(exchange), list), make([]any, 10), nil)
		later := store.AppendTagged(nil, store.TagSuffix(int64(exchange)+1, list), make([]any, 1), nil)
		require.Equal(t, list, store.ListOfTag(later[0].Tag))
		require.Negative(t, store.CompareTags(earlier[8].Tag, earlier[9].Tag))
		require.Negative(t, store.CompareTags(earlier[9].Tag, later[0].Tag))
	})
}
