package permissions

import (
	"flag"
	"os"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var reports = flag.String("reports", "", "the `folder` in which every suite has left its report")

func TestEveryShippedPermissionIsUsed(t *testing.T) {
	if *reports == "" {
		t.Skip("`make test` runs it after the suites")
	}
	sum, err := Sum(os.DirFS(*reports))
	require.NoError(t, err)
	require.NotEmpty(t, sum.Granted, "no suite has left a report")
	if sum.Skipped {
		t.Skipf("some tests were skipped, and the others did not need %q", sum.Unused())
	}
	assert.Empty(t, sum.Unused(), "these permissions are shipped, and no test needed them")
}

func TestAPermissionIsUsedIfAnySuiteUsedIt(t *testing.T) {
	sum, err := Sum(fstest.MapFS{
		"drain.json": {Data: []byte(`{"Granted": ["a", "b", "c"], "Used": ["a"]}`)},
		"fleet.json": {Data: []byte(`{"Granted": ["a", "b", "c"], "Used": ["b"]}`)},
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"c"}, sum.Unused())
}
