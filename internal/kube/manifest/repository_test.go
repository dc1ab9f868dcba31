package manifest

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/api/v1alpha1"
)

var yamlBlock = regexp.MustCompile("(?ms)^( *)```yaml\n(.*?)^ *```")

func TestEveryManifestInTheDocsAndExamplesIsValid(t *testing.T) {
	repository := os.DirFS("../../..")
	objects := 0
	check := func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path.Ext(name) != ".md" && path.Ext(name) != ".yaml" {
			return err
		}
		text, err := fs.ReadFile(repository, name)
		blocks := [][]string{{"", "", string(text)}}
		if path.Ext(name) == ".md" {
			blocks = yamlBlock.FindAllStringSubmatch(string(text), -1)
		}
		for _, block := range blocks {
			indent, manifest := block[1], block[2]
			if !strings.Contains(manifest, "apiVersion: "+v1alpha1.GroupVersion.Group) {
				continue
			}
			if set, err := load(t, strings.ReplaceAll("\n"+manifest, "\n"+indent, "\n")); assert.NoError(t, err, name) {
				objects += len(set.origins)
			}
		}
		return err
	}
	pages, err := fs.Glob(repository, "*.md")
	require.NoError(t, err)
	for _, root := range append(pages, "docs", "examples", "config/samples") {
		require.NoError(t, fs.WalkDir(repository, root, check))
	}
	assert.Greater(t, objects, 10)
}
