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

// document is one object of a file.
type document struct {
	// origin is "file:line".
	origin string
	fields map[string]any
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

func readFile(path string, stdin io.Reader) ([]document, error) {
	if path == "-" {
		return read("stdin", stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return read(path, file)
}

func read(name string, from io.Reader) ([]document, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(from, unicode.BOMOverride(encoding.UTF8Validator)), maxFileBytes+1))
	switch {
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return nil, fmt.Errorf("%s:%d: the text is not UTF-8: save the file as UTF-8", name, 1+bytes.Count(text, []byte("\n")))
	case err != nil:
		return nil, fmt.Errorf("%s: %w", name, err)
	case len(text) > maxFileBytes:
		return nil, fmt.Errorf("%s: the file is over the limit of %d MiB", name, maxFileBytes>>20)
	}

	var documents []document
	var problems []error
	sections := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(lineEndings.Replace(string(text)))))
	for line := 1; ; {
		section, err := sections.Read()
		if errors.Is(err, io.EOF) {
			return documents, errors.Join(problems...)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		objects, err := parse(section)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, syntaxError(section, line))
		}
		origin := fmt.Sprintf("%s:%d", name, line)
		for _, object := range objects {
			if fields, isObject := object.(map[string]any); isObject {
				documents = append(documents, document{origin, fields})
			} else if object != nil {
				problems = append(problems, fmt.Errorf("%s: this is not a Kubernetes object, which has apiVersion and kind", origin))
			}
		}
		line += bytes.Count(section, []byte("\n")) + 1
	}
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
}

// syntaxError parses a bad section again from its own line, since the parser counts from the start of its input.
// It quotes no line, which could be a Secret's.
func syntaxError(section []byte, line int) error {
	placed := append(bytes.Repeat([]byte("\n"), line-1), section...)
	_, err := parse(placed)
	for _, slip := range slips {
		if at := slip.pattern.FindIndex(placed); at != nil {
			return fmt.Errorf("%w (line %d %s)", err, 1+bytes.Count(placed[:at[0]], []byte("\n")), slip.hint)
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
