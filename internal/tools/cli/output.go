package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/drover-queue/drover/internal/core/text"
)

// outputFormat is the value of --output. Empty is a table or text.
type outputFormat struct {
	name    string
	choices []string
}

func (f *outputFormat) addFlag(cmd *cobra.Command, extra ...string) {
	f.choices = append([]string{"json", "yaml"}, extra...)
	cmd.Flags().VarP(f, "output", "o", "one of "+strings.Join(f.choices, ", "))
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(f.choices, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
}

func (f *outputFormat) String() string { return f.name }
func (f *outputFormat) Type() string   { return "format" }

func (f *outputFormat) Set(name string) error {
	f.name = name
	if !slices.Contains(f.choices, name) {
		return fmt.Errorf("it must be one of %s", strings.Join(f.choices, ", "))
	}
	return nil
}

func (f *outputFormat) structured() bool { return f.name == "json" || f.name == "yaml" }

func (f *outputFormat) encode(value any, indent string) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(indent, "  ")
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	if f.name == "yaml" {
		return toYAML(out.String())
	}
	return []byte(text.EscapeInvisible(out.String(), jsonEscape)), nil
}

func (f *outputFormat) write(out io.Writer, value any) error {
	text, err := f.encode(value, "")
	if err == nil {
		_, err = out.Write(text)
	}
	return err
}

// array writes a JSON array or a YAML sequence, without holding it in memory.
type array struct {
	out     io.Writer
	format  *outputFormat
	started bool
}

func (a *array) add(item any) error {
	opening := ",\n"
	if !a.started {
		opening = "[\n"
	}
	a.started = true
	if a.format.name == "yaml" {
		return a.format.write(a.out, []any{item})
	}
	text, err := a.format.encode(item, "  ")
	if err == nil {
		_, err = fmt.Fprintf(a.out, "%s  %s", opening, bytes.TrimSpace(text))
	}
	return err
}

func (a *array) end() {
	if !a.started {
		fmt.Fprintln(a.out, "[]")
	} else if a.format.name == "json" {
		fmt.Fprint(a.out, "\n]\n")
	}
}

func isTerminal(stream any) bool {
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}
