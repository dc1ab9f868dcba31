package importer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/drover-queue/drover/internal/kube/manifest"
)

// unknownERB stands in a file for an expression that only Ruby can work out. Whatever reads it says so.
const unknownERB = "ERB-EXPRESSION"

var (
	erbTag = regexp.MustCompile(`(?s)<%([=#]?)-?(.*?)-?%>`)
	// branchCode has the keyword and the condition.
	branchCode = regexp.MustCompile(`(?s)^(if|unless|elsif|else)\b\s*(.*?)(?:\s+then)?$`)
	blockStart = regexp.MustCompile(`^(case|for|while|until|begin)\b|(\bdo|\{)\s*(\|[^|]*\|)?$`)
)

// erbBlock is an `if`, or a loop, that has not ended.
type erbBlock struct {
	// active is set while its text counts, and settled once no later branch can.
	active, settled bool
}

type erbRenderer struct {
	ruby   rubyScope
	blocks []erbBlock
	out    strings.Builder
	// cannotRun is told of code that decides what text there is, and that only Ruby can run.
	cannotRun func()
}

// renderERB works out what it can with w's variables, and keeps each line's number.
func renderERB(file manifest.File, w *worker) (string, error) {
	line, done := 1, 0
	r := erbRenderer{ruby: rubyScope{worker: w, locals: map[string]rubyValue{}}, cannotRun: func() {
		if w != nil {
			w.notes.add(fmt.Sprintf("%s:%d", file.Name, line), "Only Ruby can run this block, so what is in it is left out. Render the file with `erb -T -`, and import the result.")
		}
	}}
	for _, at := range erbTag.FindAllStringSubmatchIndex(file.Text, -1) {
		before, kind, code := file.Text[done:at[0]], file.Text[at[2]:at[3]], file.Text[at[4]:at[5]]
		line += strings.Count(before, "\n")
		r.write(before)
		switch {
		case kind == "=" && r.active():
			r.write(r.ruby.text(code))
		case kind == "":
			r.run(strings.TrimSpace(code))
		}
		r.out.WriteString(strings.Repeat("\n", strings.Count(code, "\n")))
		line, done = line+strings.Count(code, "\n"), at[1]
	}
	rest := file.Text[done:]
	if before, _, unclosed := strings.Cut(rest, "<%"); unclosed {
		return "", fmt.Errorf("%s:%d: the ERB tag has no %%>", file.Name, line+strings.Count(before, "\n"))
	}
	if len(r.blocks) > 0 {
		return "", fmt.Errorf("%s:%d: an ERB block has no end", file.Name, line)
	}
	r.write(rest)
	return r.out.String(), nil
}

func (r *erbRenderer) active() bool {
	return !slices.ContainsFunc(r.blocks, func(b erbBlock) bool { return !b.active })
}

func (r *erbRenderer) write(text string) {
	if !r.active() {
		text = strings.Repeat("\n", strings.Count(text, "\n"))
	}
	r.out.WriteString(text)
}

func (r *erbRenderer) run(code string) {
	branch := branchCode.FindStringSubmatch(code)
	switch {
	case strings.Contains(code, "\n") && strings.HasSuffix(code, "end"):
		// A whole block of Ruby writes no text.
	case (code == "end" || code == "}") && len(r.blocks) > 0:
		r.blocks = r.blocks[:len(r.blocks)-1]
	case branch != nil:
		r.branch(branch[1], branch[2])
	case blockStart.MatchString(code):
		if r.active() {
			r.cannotRun()
		}
		r.blocks = append(r.blocks, erbBlock{settled: true})
	case r.active():
		r.ruby.assign(code)
	}
}

func (r *erbRenderer) branch(keyword, condition string) {
	if keyword == "if" || keyword == "unless" || len(r.blocks) == 0 {
		r.blocks = append(r.blocks, erbBlock{settled: !r.active()})
	}
	block := &r.blocks[len(r.blocks)-1]
	switch {
	case block.settled:
		block.active = false
	case keyword == "else" || r.ruby.worker == nil:
		// For a file's shape, the first branch will do.
		*block = erbBlock{active: true, settled: true}
	default:
		value, known := r.ruby.evaluate(condition)
		if !known {
			r.cannotRun()
		}
		taken := known && value.set != (keyword == "unless")
		*block = erbBlock{active: taken, settled: taken || !known}
	}
}
