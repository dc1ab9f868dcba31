package importer

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// toFields returns a typed object as the maps and lists of its JSON.
func toFields(object any) (fields map[string]any, err error) {
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	return fields, utiljson.Unmarshal(text, &fields)
}

// rewriteStrings replaces each string under value with what change returns.
// change gets the string's path, and the text before it if that is in the same list.
func rewriteStrings(value any, path string, change func(path, before, text string) string) {
	visit := func(item any, path, before string) any {
		if text, isString := item.(string); isString {
			return change(path, before, text)
		}
		rewriteStrings(item, path, change)
		return item
	}
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			value[key] = visit(value[key], path+"."+key, "")
		}
	case []any:
		var before string
		for i, item := range value {
			value[i] = visit(item, fmt.Sprintf("%s[%d]", path, i), before)
			before, _ = item.(string)
		}
	}
}
