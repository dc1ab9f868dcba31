package worker

import (
	"cmp"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzArgumentsDecodeAsEncodingJSONWould(f *testing.F) {
	for _, seed := range []string{`[1,"a"]`, `[ -0 , "\u00e9\n" ]`, `[1.0,null]`, `[9223372036854775808]`, `["1",2]`, `[]`, "[1,\"\xff\"]", `[1e2,"a",3]`} {
		f.Add(seed)
	}
	type pair struct {
		N    int
		Text string
	}
	decode := decoderFor[pair]()
	f.Fuzz(func(t *testing.T, array string) {
		var elements []json.RawMessage
		if json.Unmarshal([]byte(array), &elements) != nil || elements == nil {
			return // The engine passes on nothing but arrays.
		}
		var want, got pair
		var wantErr error
		for i, field := range []any{&want.N, &want.Text}[:min(len(elements), 2)] {
			wantErr = cmp.Or(wantErr, json.Unmarshal(elements[i], field))
		}
		if err := decode(array, &got); wantErr != nil {
			require.Error(t, err)
		} else {
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	})
}
