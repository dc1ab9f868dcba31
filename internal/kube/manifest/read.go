package manifest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/drover-queue/drover/api/v1alpha1"
)

// maxFileBytes is far above a whole rendered chart.
const maxFileBytes = 32 << 20

// lineEndings also drops the byte-order marks that joining files leaves at the start of a line.
var lineEndings = strings.NewReplacer("\r\n\ufeff", "\n", "\n\ufeff", "\n", "\r\n", "\n", "\r", "\n")

// File is the text of a file, in UTF-8 and with Unix line endings.
type File struct{ Name, Text string }

// Document is one object of a file.
type Document struct {
	// Origin is "file:line".
	Origin string
	Fields map[string]any
}

// Files reads the files that the Source names. It returns those that it could read, even with an error.
func (from Source) Files() ([]File, error) {
	paths, err := expand(from.Paths)
	if err != nil {
		return nil, err
	}
	var files []File
	var problems []error
	for _, path := range paths {
		if file, err := readFile(path, from.Stdin); err != nil {
			problems = append(problems, err)
		} else {
			files = append(files, file)
		}
	}
	return files, errors.Join(problems...)
}

// expand replaces each directory with the manifests directly in it, as kubectl does. A file named twice counts once.
func expand(paths []string) ([]string, error) {
	var files []string
	seen := map[string]bool{}
	add := func(path string) {
		path = filepath.Clean(path)
		if !seen[path] {
			seen[path], files = true, append(files, path)
		}
	}
	for _, path := range paths {
		if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
			add(path)
			continue
		}
		entries, err := os.ReadDir(path)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(entry.Name())) {
				add(filepath.Join(path, entry.Name()))
			}
		}
	}
	return files, nil
}

func readFile(path string, stdin io.Reader) (File, error) {
	if path == "-" {
		return read("stdin", stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	defer file.Close()
	return read(path, file)
}

func read(name string, from io.Reader) (File, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(from, unicode.BOMOverride(encoding.UTF8Validator)), maxFileBytes+1))
	switch {
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return File{}, fmt.Errorf("%s:%d: the text is not UTF-8: save the file as UTF-8", name, 1+bytes.Count(text, []byte("\n")))
	case err != nil:
		return File{}, fmt.Errorf("%s: %w", name, err)
	case len(text) > maxFileBytes:
		return File{}, fmt.Errorf("%s: the file is over the limit of %d MiB", name, maxFileBytes>>20)
	}
	return File{name, lineEndings.Replace(string(text))}, nil
}

// Documents returns the file's objects, with the items of a List in its place.
func (f File) Documents() ([]Document, error) {
	var documents []Document
	var problems []error
	sections := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(f.Text)))
	for line := 1; ; {
		section, err := sections.Read()
		if errors.Is(err, io.EOF) {
			return documents, errors.Join(problems...)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name, err)
		}
		objects, err := parse(section)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name, syntaxError(section, line))
		}
		origin := fmt.Sprintf("%s:%d", f.Name, line)
		for _, object := range objects {
			if fields, isObject := object.(map[string]any); isObject {
				documents = append(documents, openList(Document{origin, fields})...)
			} else if object != nil {
				problems = append(problems, fmt.Errorf("%s: this is not a Kubernetes object, which has apiVersion and kind", origin))
			}
		}
		line += bytes.Count(section, []byte("\n")) + 1
	}
}

func openList(doc Document) (documents []Document) {
	items, isList := doc.Fields["items"].([]any)
	if !isList {
		return []Document{doc}
	}
	for _, item := range items {
		if fields, isObject := item.(map[string]any); isObject {
			documents = append(documents, openList(Document{doc.Origin, fields})...)
		}
	}
	return documents
}

// parse reads what stands between two `---` lines: one YAML document, or a series of JSON values.
func parse(section []byte) ([]any, error) {
	values, isJSON := splitJSON(section)
	if !isJSON {
		value, err := yaml.YAMLToJSON(section)
		if err == nil {
			err = checkNothingDropped(section)
		}
		if err != nil {
			return nil, err
		}
		values = []json.RawMessage{value}
	}
	objects := make([]any, len(values))
	for i, value := range values {
		if err := utiljson.Unmarshal(value, &objects[i]); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// slips are mistakes that are hard to see, and that the parser does not name.
var slips = []struct {
	pattern *regexp.Regexp
	hint    string
}{
	{regexp.MustCompile("(?m)^```"), "is a Markdown fence"},
	{regexp.MustCompile(`(?m)^ *\t`), "is indented with a tab, where YAML needs spaces"},
	{regexp.MustCompile(`\x{a0}`), "has a non-breaking space"},
	{regexp.MustCompile(`\{\{-? *(\.|\$|if |include |range )`), "is a template, which `helm template` renders"},
}

// syntaxError parses a bad section again from its own line, since the parser counts from the start of its input.
func syntaxError(section []byte, line int) error {
	placed := append(bytes.Repeat([]byte("\n"), line-1), section...)
	_, err := parse(placed)
	return WithHint(err, placed)
}

// WithHint adds a likely cause to the error from parsing some YAML. It quotes no line, which could be a Secret's.
func WithHint(err error, text []byte) error {
	for _, slip := range slips {
		if at := slip.pattern.FindIndex(text); at != nil {
			return fmt.Errorf("%w (line %d %s)", err, 1+bytes.Count(text[:at[0]], []byte("\n")), slip.hint)
		}
	}
	return err
}

func splitJSON(section []byte) (values []json.RawMessage, isJSON bool) {
	decoder := json.NewDecoder(bytes.NewReader(section))
	for {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return values, errors.Is(err, io.EOF)
		}
		values = append(values, value)
	}
}

// checkNothingDropped finds what kubectl's parser drops without a word: the first
// of a repeated key, as when `---` is missing, and text after the document's end.
// That parser's own strict mode would also refuse a key that overrides a merged one.
func checkNothingDropped(section []byte) error {
	if !bytes.Contains(section, []byte(v1alpha1.GroupVersion.String())) {
		return nil
	}
	decoder := yamlv3.NewDecoder(bytes.NewReader(section))
	for {
		if err := decoder.Decode(new(any)); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
