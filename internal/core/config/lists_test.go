package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func queueOf(format Format, lists string) Queue {
	queue := Queue{Keyspace: Keyspace{Format: format}}
	for name := range strings.FieldsSeq(lists) {
		queue.Lists = append(queue.Lists, List{Name: name})
	}
	return queue
}

func TestPatternsStandForTheKnownLists(t *testing.T) {
	known := strings.Fields(`us_1 eu_b eu_a eu_x/y low a[1 App\Mail`)
	for _, c := range []struct {
		format      Format
		lists, want string
	}{
		{Resque, "eu_*", "eu_a eu_b eu_x/y"},
		{Resque, "new eu_* eu_a", "new eu_b eu_x/y eu_a"},
		{Resque, "*_1 *_b eu_?", "us_1 eu_b eu_a"},
		{Resque, "eu_[!a]", "eu_b"},
		{Resque, "!eu_* * !low", `App\Mail a[1 us_1`},
		{Resque, "low us_1 !l*", "us_1"},
		{Resque, `a[1 App\*`, `a[1 App\Mail`},
		{Sidekiq, "eu_? !low a[* *_1", "eu_? !low a[1 us_1"},
	} {
		queue := queueOf(c.format, c.lists)
		assert.Equal(t, queueOf(c.format, c.want).Lists, queue.Expand(known), c.lists)
		for _, name := range known {
			assert.Equal(t, strings.Contains(" "+c.want+" ", " "+name+" "), queue.Serves(name), "%s in %s", name, c.lists)
		}
	}
}

func TestTwoRevisionsServeTheListsOfEither(t *testing.T) {
	for _, c := range []struct{ old, next, want string }{
		{"a b", "c a", "a b c"},
		{"eu_* !eu_a", "low", "eu_* !eu_a low"},
		{"eu_* !eu_a !eu_b", "eu_* !eu_b", "eu_* !eu_b"},
		{"eu_a", "* !eu_a", "eu_a *"},
	} {
		assert.Equal(t, queueOf(Resque, c.want).Lists, queueOf(Resque, c.old).ListsWith(queueOf(Resque, c.next)), c)
	}
}

func TestNoJobIsPushedToAPattern(t *testing.T) {
	queue := queueOf(Resque, "eu_*")
	_, err := queue.ListFor("")
	assert.ErrorContains(t, err, "is a pattern")
	list, _ := queue.ListFor("eu_west")
	assert.Equal(t, "eu_west", list)
}
