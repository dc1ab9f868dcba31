package store

import (
	"embed"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/format"
)

//go:embed lua/*.lua
var sources embed.FS

// script joins the prelude and the named files into one script.
func script(names ...string) *redis.Script {
	var text strings.Builder
	for _, name := range append([]string{"prelude"}, names...) {
		source, err := sources.ReadFile("lua/" + name + ".lua")
		if err != nil {
			panic(err)
		}
		text.Write(source)
	}
	return redis.NewScript(text.String())
}

// argv builds a script's arguments, in the shapes that prelude.lua reads.
type argv []any

func (a *argv) add(values ...any) { *a = append(*a, values...) }

// addAll adds a count, then the texts. It points at them, to spare an allocation for each.
func (a *argv) addAll(texts []string) {
	a.add(len(texts))
	for i := range texts {
		*a = append(*a, &texts[i])
	}
}

func (a *argv) addWrites(writes []format.Write) {
	a.add(len(writes))
	for _, write := range writes {
		a.addAll(write)
	}
}

// addEach adds writes that do not depend on one another.
func (a *argv) addEach(writes []format.Write) {
	a.add(len(writes))
	for i := range writes {
		a.addWrites(writes[i : i+1])
	}
}

// asCommand turns a write into the arguments of go-redis's Do.
func asCommand(words []string) []any {
	args := make([]any, len(words))
	for i, word := range words {
		args[i] = word
	}
	return args
}

// The scripts' replies have fixed shapes, so these need no error.

func asText(reply any) string {
	text, _ := reply.(string)
	return text
}

func asInt(reply any) int64 {
	number, _ := reply.(int64)
	return number
}

func asList(reply any) []any {
	list, _ := reply.([]any)
	return list
}

func asTexts(reply any) []string {
	list := asList(reply)
	texts := make([]string, len(list))
	for i, item := range list {
		texts[i] = asText(item)
	}
	return texts
}
