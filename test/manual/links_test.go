package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var (
	relativeLink = regexp.MustCompile(`\]\(([\w./-]*)(?:#([^)\s]+))?\)`)
	// Messages, alerts and the chart name a page by its path from the top of the repository.
	namedPage   = regexp.MustCompile(`\b(docs/[\w-]+\.md)(?:#([\w-]+))?`)
	codeBlock   = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

func TestLinksLeadToFilesAndHeadings(t *testing.T) {
	for _, page := range pages(t, repo) {
		for _, link := range relativeLink.FindAllStringSubmatch(read(t, page), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			checkLink(t, page, target, link[2])
		}
	}
}

func TestProgramsNamePagesThatExist(t *testing.T) {
	for _, source := range slices.Concat(files(t, repo, ".go", "api", "client", "cmd", "internal", "worker"),
		files(t, repo, ".rb", "internal", "ruby"), files(t, repo, ".php", "internal"), files(t, repo, ".yaml", "charts", "examples")) {
		for _, link := range namedPage.FindAllStringSubmatch(read(t, source), -1) {
			checkLink(t, source, filepath.Join(repo, link[1]), link[2])
		}
	}
}

func checkLink(t *testing.T, from, file, anchor string) {
	t.Helper()
	if _, err := os.Stat(file); assert.NoError(t, err, from) && anchor != "" {
		assert.Contains(t, anchors(read(t, file)), anchor, "%s links to %s", from, file)
	}
}

// anchors are those that GitHub gives to a page's headings.
func anchors(page string) (all []string) {
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		all = append(all, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return all
}
