package cli

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestImportPrintsWhatValidateAccepts(t *testing.T) {
	u := user{T: t}
	exported, err := os.ReadFile("../importer/testdata/exported.yaml")
	require.NoError(t, err)
	imported := u.typing(string(exported), "import", "-", "../importer/testdata/schedule.yml")
	require.Zero(t, imported.code, imported.err)
	assert.Contains(t, imported.err, "stdin:1: Deployment shop-jobs\n  - ")

	validated := u.typing(imported.out, "validate", "-")
	assert.Equal(t, result{out: "queue.drover.dev/shop-jobs is valid\nrecurringjob.drover.dev/shop-jobs-digest is valid\n"}, validated)

	assert.Contains(t, u.fails("import"), "name the files")
}
