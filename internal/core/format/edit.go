package format

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// field is a top-level key and its value as JSON. An empty value removes the key.
type field struct{ key, json string }

// edit returns the object with the given fields set, copying it once however
// many there are. Other fields keep their bytes and their order.
func edit(object string, changes ...field) string {
	var out strings.Builder
	size := len(object) + 2
	for _, change := range changes {
		size += len(change.key) + len(change.json) + len(`,"":`)
	}
	out.Grow(size)
	out.WriteByte('{')
	write := func(parts ...string) {
		if out.Len() > 1 {
			out.WriteByte(',')
		}
		for _, part := range parts {
			out.WriteString(part)
		}
	}
	gjson.Parse(object).ForEach(func(key, value gjson.Result) bool {
		if !slices.ContainsFunc(changes, func(change field) bool { return change.key == key.Str }) {
			write(key.Raw, ":", value.Raw)
		}
		return true
	})
	for _, change := range changes {
		if change.json != "" {
			write(`"`, change.key, `":`, change.json)
		}
	}
	out.WriteByte('}')
	return out.String()
}

// object builds a JSON object from scratch.
func object(members ...field) string { return edit("{}", members...) }

// encode returns plain data as JSON. Invalid UTF-8 is replaced, and HTML is left alone.
func encode(value any) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Plain data cannot fail to encode.
	return strings.TrimSuffix(out.String(), "\n")
}

// quote is encode for a string, without the cost of an encoder in the usual case.
func quote(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return encode(text)
	}
	return `"` + text + `"`
}

// asArgs returns arguments that keep some bytes intact: as text, or in base64 if they are not UTF-8.
func asArgs(content string) string {
	if utf8.ValidString(content) {
		return "[" + quote(content) + "]"
	}
	return "[" + object(field{"base64", quote(base64.StdEncoding.EncodeToString([]byte(content)))}) + "]"
}

// Abridge returns the payload with a note in place of its arguments, and those other fields that fit in about so many bytes.
func Abridge(payload string, bytes int) string {
	var parts []string
	gjson.Parse(payload).ForEach(func(key, value gjson.Result) bool {
		size := len(key.Raw) + len(value.Raw)
		if key.Str != "args" && key.Str != trailField && size <= bytes {
			parts, bytes = append(parts, key.Raw+":"+value.Raw), bytes-size
		}
		return true
	})
	return "{" + strings.Join(append(parts, `"args":["(too large to show)"]`), ",") + "}"
}

// identity returns the payload's id field as it stands, or else set to id or a new one.
func (f *fields) identity(payload, id string) field {
	if stored := gjson.Get(payload, f.id); stored.String() != "" {
		return field{f.id, stored.Raw}
	}
	return field{f.id, quote(cmp.Or(id, NewID()))}
}
