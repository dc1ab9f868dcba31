package importer

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/drover-queue/drover/internal/kube/manifest"
)

// Aliases can make a small file endless.
const (
	maxNodes = 500_000
	maxDepth = 100
)

var (
	symbol      = regexp.MustCompile(`^:[A-Za-z_]`)
	trueWord    = regexp.MustCompile(`^(?i:true|yes|on)$`)
	falseWord   = regexp.MustCompile(`^(?i:false|no|off)$`)
	errorPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)
)

// node is a value of one of the app's YAML files, as Ruby reads it, with symbols as strings. Nil stands for null.
type node struct {
	// origin is "file:line".
	origin string
	source *yaml.Node
	items  []*node
	fields []entry
}

type entry struct {
	key   string
	value *node
	// origin is that of the key.
	origin string
}

// parseAppFile reads a file through ERB, as w would. With no worker, it gives only the file's shape.
func parseAppFile(file manifest.File, w *worker) (*node, error) {
	text, err := renderERB(file, w)
	if err != nil {
		return nil, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return nil, syntaxError(file.Name, text, err)
	}
	if len(document.Content) == 0 {
		return nil, nil
	}
	reader := nodeReader{file: file.Name}
	root := reader.read(document.Content[0], 0)
	return root, reader.err
}

// syntaxError finds the first line up to which the text has the problem. The parser gives
// no line for some problems, and for others the one before the enclosing block.
func syntaxError(name, text string, err error) error {
	problemOf := func(err error) string { return errorPrefix.ReplaceAllString(fmt.Sprint(err), "") }
	lines := strings.SplitAfter(text, "\n")
	line := sort.Search(len(lines), func(n int) bool {
		return problemOf(yaml.Unmarshal([]byte(strings.Join(lines[:n], "")), new(yaml.Node))) == problemOf(err)
	})
	return manifest.WithHint(fmt.Errorf("%s:%d: %s", name, line, problemOf(err)), []byte(text))
}

type nodeReader struct {
	file  string
	nodes int
	err   error
}

func (r *nodeReader) origin(source *yaml.Node) string {
	return fmt.Sprintf("%s:%d", r.file, source.Line)
}

func (r *nodeReader) read(source *yaml.Node, depth int) *node {
	r.nodes++
	if r.err == nil && (r.nodes > maxNodes || depth > maxDepth) {
		r.err = errors.New(r.origin(source) + ": the file is too large or too deep, once its aliases are followed")
	}
	switch {
	case r.err != nil || source.ShortTag() == "!!null":
		return nil
	case source.Kind == yaml.AliasNode:
		return r.read(source.Alias, depth+1)
	}
	n := &node{origin: r.origin(source), source: source}
	if source.Kind != yaml.MappingNode {
		for _, item := range source.Content {
			n.items = append(n.items, r.read(item, depth+1))
		}
		return n
	}
	for pair := range slices.Chunk(source.Content, 2) {
		key, value := r.read(pair[0], depth+1).text(), r.read(pair[1], depth+1)
		if key != "<<" {
			n.fields = append(n.fields, entry{key, value, r.origin(pair[0])})
			continue
		}
		for _, merged := range slices.Backward(value.asList()) {
			n.fields = append(n.fields, merged.entries()...)
		}
	}
	n.fields = lastOfEachKey(n.fields)
	return n
}

func lastOfEachKey(all []entry) (entries []entry) {
	places := map[string]int{}
	for _, e := range all {
		if at, repeated := places[e.key]; repeated {
			entries[at] = e
		} else {
			places[e.key], entries = len(entries), append(entries, e)
		}
	}
	return entries
}

func (n *node) is(kind yaml.Kind) bool { return n != nil && n.source.Kind == kind }

func (n *node) entries() []entry {
	if n == nil {
		return nil
	}
	return n.fields
}

func (n *node) get(key string) *node {
	for _, e := range n.entries() {
		if e.key == key {
			return e.value
		}
	}
	return nil
}

func (n *node) overriddenBy(other *node) *node {
	merged := *n
	merged.fields = lastOfEachKey(slices.Concat(n.fields, other.entries()))
	return &merged
}

// asList makes a list of one out of any other value.
func (n *node) asList() []*node {
	switch {
	case n == nil:
		return nil
	case n.is(yaml.SequenceNode):
		return n.items
	}
	return []*node{n}
}

// text is empty for all but a scalar.
func (n *node) text() string {
	switch {
	case n == nil:
		return ""
	case n.source.Style == 0 && symbol.MatchString(n.source.Value):
		return n.source.Value[1:]
	}
	return n.source.Value
}

func (n *node) isTrue() bool  { return trueWord.MatchString(n.text()) }
func (n *node) isFalse() bool { return falseWord.MatchString(n.text()) }

// plain returns the value as one that JSON can hold.
func (n *node) plain() any {
	switch {
	case n == nil:
		return nil
	case n.is(yaml.SequenceNode):
		items := []any{}
		for _, item := range n.items {
			items = append(items, item.plain())
		}
		return items
	case n.is(yaml.MappingNode):
		fields := map[string]any{}
		for _, e := range n.fields {
			fields[e.key] = e.value.plain()
		}
		return fields
	case n.source.Style == 0 && (n.isTrue() || n.isFalse()):
		return n.isTrue()
	}
	var number any
	if tag := n.source.ShortTag(); (tag == "!!int" || tag == "!!float") && n.source.Decode(&number) == nil {
		return number
	}
	return n.text()
}

// wholeFloat returns the first number inside the value that is written like 2.0, or "".
func (n *node) wholeFloat() string {
	if n == nil {
		return ""
	}
	var found string
	for _, item := range n.items {
		found = cmp.Or(found, item.wholeFloat())
	}
	for _, e := range n.fields {
		found = cmp.Or(found, e.value.wholeFloat())
	}
	if n.is(yaml.ScalarNode) {
		if number, isFloat := n.plain().(float64); isFloat && number == math.Trunc(number) {
			return n.text()
		}
	}
	return found
}
