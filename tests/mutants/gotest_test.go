package mutants

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The ways in which a test ends, in the words of `go test -json`.
const (
	passed = "pass"
	failed = "fail"
)

// run is what came of one `go test`.
type run struct {
	// ends has each test that passed or failed.
	ends   map[string]string
	output string
}

// goTest tests a package. It goes by each test's own end, since the exit code is the same for a failure to build.
func goTest(t *testing.T, pkg string, flags ...string) run {
	t.Helper()
	var stderr, output strings.Builder
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"test", pkg, "-json", "-vet=off", "-count=1", "-timeout=5m"}, flags...)...)
	// A property that fails would leave its input in the tree.
	cmd.Dir, cmd.Stderr, cmd.Env = root, &stderr, append(os.Environ(), "RAPID_NOFAILFILE=true")
	events, err := cmd.Output()
	require.NotEmpty(t, events, "go test: %v\n%s", err, &stderr)

	ends := map[string]string{}
	for line := range bytes.Lines(events) {
		var event struct{ Action, Test, Output string }
		require.NoError(t, json.Unmarshal(line, &event))
		output.WriteString(event.Output)
		if event.Action == passed || event.Action == failed {
			ends[event.Test] = event.Action
		}
	}
	return run{ends, stderr.String() + output.String()}
}

// overlay returns the path of an overlay that gives one of the module's files another text.
func overlay(t *testing.T, file, text string) string {
	t.Helper()
	dir := t.TempDir()
	source, path := filepath.Join(dir, "mutant.go"), filepath.Join(dir, "overlay.json")
	spec, err := json.Marshal(map[string]map[string]string{"Replace": {file: source}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(source, []byte(text), 0o600))
	require.NoError(t, os.WriteFile(path, spec, 0o600))
	return path
}
