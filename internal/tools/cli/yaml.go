package cli

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/drover-queue/drover/internal/core/text"
)

// toYAML converts JSON, keeping the order of its keys and the digits of its numbers.
func toYAML(json string) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := encoder.Encode(yamlNode(gjson.Parse(json)))
	return []byte(text.EscapeInvisible(out.String(), func(r rune) string { return fmt.Sprintf(`\U%08x`, r) })), err
}

func yamlNode(value gjson.Result) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: value.Raw}
	switch {
	case value.Type == gjson.String && printable(value.Str) != value.Str:
		// Only between double quotes does an escape mean its character.
		node.Value, node.Style = strings.ToValidUTF8(value.Str, "\uFFFD"), yaml.DoubleQuotedStyle
	case value.Type == gjson.String:
		_ = node.Encode(value.Str) // A string cannot fail to encode.
	case value.Type == gjson.JSON:
		node = &yaml.Node{Kind: yaml.SequenceNode}
		if value.IsObject() {
			node.Kind = yaml.MappingNode
		}
		for key, item := range value.ForEach {
			if value.IsObject() {
				node.Content = append(node.Content, yamlNode(key))
			}
			node.Content = append(node.Content, yamlNode(item))
		}
	}
	return node
}
