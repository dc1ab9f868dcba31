package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
)

var relativeLink = regexp.MustCompile(`\]\(([\w./-]+)[)#]`)

func TestLinksLeadToFiles(t *testing.T) {
	for _, page := range pages(t) {
		for _, link := range relativeLink.FindAllStringSubmatch(read(t, page), -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(page), link[1]))
			assert.NoError(t, err, page)
		}
	}
}
