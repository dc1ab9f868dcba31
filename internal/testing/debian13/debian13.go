// Package debian13 finds the newer programs that hack/debian13 unpacks.
package debian13

import (
	"cmp"
	"os"
	"path/filepath"
)

// Command returns the path of one of them.
func Command(name string) string {
	return filepath.Join(cmp.Or(os.Getenv("TESTCLUSTER_TOOLS"), "/var/tmp/testcluster-tools"), "debian13", "commands", name)
}
