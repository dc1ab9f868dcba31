package lane

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/core/format"
)

// keyPath finds a key in a job. The zero value finds none.
type keyPath struct {
	// path starts at the job's own arguments if inArgs is set, and at the payload otherwise.
	path   string
	inArgs bool
}

func newKeyPath(dotted string) keyPath {
	if dotted == "" {
		return keyPath{}
	}
	names := strings.Split(dotted, ".")
	for i, name := range names {
		names[i] = gjson.Escape(name)
	}
	if names[0] == "args" {
		return keyPath{path: strings.Join(names[1:], "."), inArgs: true}
	}
	return keyPath{path: strings.Join(names, ".")}
}

// of returns the key as text, so that 42 and "42" are the same. It is empty for a job that has none.
func (p keyPath) of(job *format.Job) string {
	switch {
	case p.inArgs && p.path == "":
		return ownArgs(job)
	case p.inArgs:
		return text(gjson.Get(ownArgs(job), p.path))
	case p.path == "":
		return ""
	case p.path == "class":
		// Not every format has a field of that name.
		return cmp.Or(text(gjson.Get(job.Payload, p.path)), job.Class)
	default:
		return text(gjson.Get(job.Payload, p.path))
	}
}

func ownArgs(job *format.Job) string {
	if strings.Contains(job.Args, `"job_class"`) {
		if wrapper := gjson.GetMany(job.Args, "0.job_class", "0.arguments"); wrapper[0].Exists() && wrapper[1].IsArray() {
			return wrapper[1].Raw
		}
	}
	return job.Args
}

func text(value gjson.Result) string {
	switch {
	case value.Type == gjson.String || value.Type == gjson.Null:
		return value.Str
	case value.IsObject() && value.Get("_aj_globalid").Type == gjson.String:
		// This is how ActiveJob writes a record.
		return value.Get("_aj_globalid").Str
	case value.IsObject() && value.Get("_aj_serialized").Exists() && value.Get("value").Exists():
		// And this a symbol, a date and the like.
		return value.Get("value").String()
	default:
		return value.Raw
	}
}
