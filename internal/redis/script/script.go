// Package script runs Lua in Redis. It gives every script the same prelude, builds
// arguments in the shapes that the prelude reads, and decodes replies.
package script

import (
	_ "embed"
	"errors"
	"io/fs"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/drover-queue/drover/internal/core/format"
	"github.com/drover-queue/drover/internal/core/outcome"
)

//go:embed prelude.lua
var prelude string

//go:embed batches.lua
var batches string

// Heads is the Lua for scripts that read jobs from the head of a list.
//
//go:embed heads.lua
var Heads string

// Read joins the named files of a lua directory.
func Read(sources fs.FS, names ...string) string {
	var text []byte
	for _, name := range names {
		source, err := fs.ReadFile(sources, "lua/"+name+".lua")
		if err != nil {
			panic(err)
		}
		text = append(text, source...)
	}
	return string(text)
}

// New joins the prelude and some Lua into one script.
func New(parts ...string) *redis.Script {
	return redis.NewScript(prelude + batches + strings.Join(parts, ""))
}

// Load makes a script of the named files of a lua directory.
func Load(sources fs.FS, names ...string) *redis.Script { return New(Read(sources, names...)) }

// Args are a script's arguments.
type Args []any

// Add adds plain values.
func (a *Args) Add(values ...any) { *a = append(*a, values...) }

// AddAll adds what read_range reads. It points at the texts, to spare an allocation for each.
func (a *Args) AddAll(texts []string) {
	a.Add(len(texts))
	for i := range texts {
		*a = append(*a, &texts[i])
	}
}

// AddWrites adds what read_writes reads.
func (a *Args) AddWrites(writes []format.Write) {
	a.Add(len(writes))
	for _, write := range writes {
		a.AddAll(write)
	}
}

// AddChange adds what read_change reads.
func (a *Args) AddChange(change outcome.Change) {
	a.AddWrites(change.Store)
	a.Add(len(change.Effects))
	for _, effect := range change.Effects {
		a.AddAll(effect)
	}
}

// AddEach adds a count, then each write as a series of its own, so that none depends on another.
func (a *Args) AddEach(writes []format.Write) {
	a.Add(len(writes))
	for i := range writes {
		a.AddWrites(writes[i : i+1])
	}
}

// Command turns a write into the arguments of go-redis's Do.
func Command(words []string) []any {
	args := make([]any, len(words))
	for i, word := range words {
		args[i] = word
	}
	return args
}

// Text reads a string. The scripts' replies have fixed shapes, so no decoder needs an error.
func Text(reply any) string {
	text, _ := reply.(string)
	return text
}

// Int reads a number.
func Int(reply any) int64 {
	number, _ := reply.(int64)
	return number
}

// List reads a table.
func List(reply any) []any {
	list, _ := reply.([]any)
	return list
}

// Texts reads a table of strings.
func Texts(reply any) []string {
	list := List(reply)
	texts := make([]string, len(list))
	for i, item := range list {
		texts[i] = Text(item)
	}
	return texts
}

// Warning reads the prelude's warning: the latest error that a script survived, or nil.
func Warning(reply any) error {
	if text := Text(reply); text != "" {
		return errors.New(text)
	}
	return nil
}
