package worker

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/retry"
)

const argumentClass = "Drover::ArgumentError"

// decoderFor returns the function that fills an A from a JSON array, as Handle describes.
func decoderFor[A any]() func(array string, args *A) error {
	t := reflect.TypeFor[A]()
	_, decodesItself := any(new(A)).(json.Unmarshaler)
	switch {
	case t.Kind() == reflect.Slice:
		return func(array string, args *A) error { return decodeValue(array, args, "the arguments") }
	case t.Kind() != reflect.Struct || decodesItself:
		return func(array string, args *A) error {
			if first := gjson.Get(array, "0"); first.Exists() {
				return decodeValue(first.Raw, args, "argument 1")
			}
			return nil
		}
	}

	var fields []int
	var names []string
	for field := range t.Fields() {
		if field.IsExported() {
			fields = append(fields, field.Index[0])
			names = append(names, fmt.Sprintf("argument %d (%s)", len(fields), field.Name))
		}
	}
	if len(fields) == 0 {
		return func(string, *A) error { return nil }
	}
	return func(array string, args *A) (err error) {
		target, next := reflect.ValueOf(args).Elem(), 0
		gjson.Parse(array).ForEach(func(_, argument gjson.Result) bool {
			err = decodeValue(argument.Raw, target.Field(fields[next]).Addr().Interface(), names[next])
			next++
			return err == nil && next < len(fields)
		})
		return err
	}
}

func decodeValue(text string, target any, name string) error {
	// Most arguments are ids and plain strings, which need no decoder.
	switch plain := target.(type) {
	case *int:
		if number, err := strconv.Atoi(text); err == nil {
			*plain = number
			return nil
		}
	case *string:
		if text[0] == '"' && !strings.Contains(text, `\`) && utf8.ValidString(text) {
			*plain = strings.Clone(text[1 : len(text)-1])
			return nil
		}
	}
	if err := json.Unmarshal([]byte(text), target); err != nil {
		return &retry.Failure{Class: argumentClass, Message: name + ": " + err.Error()}
	}
	return nil
}
