package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEnqueueNamesTheLineOfAMistakeAndPushesNothing(t *testing.T) {
	t.Parallel()
	all, _ := withFiles(t, twoQueues)
	u := all.with("-q", "mail")
	for input, want := range map[string]string{
		"":                         "the arguments are empty",
		"\ufeff\r\n \n":            "the arguments are empty",
		"[1]\n\n\n[2,\n x]\n[3]":   "line 5: the arguments of job 2",
		"[1]\r\n[2]\r\n{\"a\": 1}": "line 3: the arguments of job 3",
		"[1]\n[2,\n\n":             "line 2: the arguments of job 2",
		"[1]\n[\"a\n\"]":           "line 2: the arguments of job 2",
		"[1]\n[\"caf\xe9\"]\n":     "line 2: encoding: invalid UTF-8",
	} {
		assert.Contains(t, u.typing(input, "enqueue", "Send", "-").err, want, "%q", input)
	}
	assert.Empty(t, u.ids())
}
