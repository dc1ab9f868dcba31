package format

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// serializeObject writes what PHP's serialize does for an object with the public properties in a JSON object.
func serializeObject(class string, properties gjson.Result) string {
	var out strings.Builder
	fmt.Fprintf(&out, `O:%d:"%s":`, len(class), class)
	serializeMembers(&out, properties)
	return out.String()
}

func serializeMembers(out *strings.Builder, container gjson.Result) {
	count := 0
	container.ForEach(func(_, _ gjson.Result) bool { count++; return true })
	fmt.Fprintf(out, "%d:{", count)
	container.ForEach(func(key, value gjson.Result) bool {
		serializeValue(out, key)
		serializeValue(out, value)
		return true
	})
	out.WriteByte('}')
}

func serializeValue(out *strings.Builder, value gjson.Result) {
	switch value.Type {
	case gjson.Null:
		out.WriteString("N;")
	case gjson.False:
		out.WriteString("b:0;")
	case gjson.True:
		out.WriteString("b:1;")
	case gjson.Number:
		if _, err := strconv.ParseInt(value.Raw, 10, 64); err == nil || value.Raw == "" { // An array's index has no text.
			fmt.Fprintf(out, "i:%d;", value.Int())
		} else {
			fmt.Fprintf(out, "d:%s;", value.Raw)
		}
	case gjson.String:
		valid := strings.ToValidUTF8(value.Str, "\uFFFD")
		fmt.Fprintf(out, `s:%d:"%s";`, len(valid), valid)
	case gjson.JSON:
		out.WriteString("a:")
		serializeMembers(out, value)
	}
}
