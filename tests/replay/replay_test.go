package replay

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// TestStoredHistoriesReplay shows that an upgrade strands no running workflow.
// If it fails, guard the change with workflow.GetVersion. Never record over a release's histories.
func TestStoredHistoriesReplay(t *testing.T) {
	t.Parallel()
	replayed := map[string]int{}
	for _, file := range storedHistories(t) {
		t.Run(strings.TrimPrefix(file, "testdata/histories/"), func(t *testing.T) {
			replayed[Run(t, loadHistory(t, file))]++
		})
	}
	for _, workflowType := range append(config.Kinds(), core.WorkflowDrainShard, core.WorkflowDrainShardV2, core.WorkflowWorld, core.WorkflowBudget, core.WorkflowUnreadable, core.WorkflowWebhook) {
		assert.Positive(t, replayed[workflowType], "histories of %s", workflowType)
	}
}

// storedHistories returns the files of every release.
func storedHistories(t *testing.T) []string {
	t.Helper()
	files, err := filepath.Glob("testdata/histories/*/*.json.gz")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	return files
}

func loadHistory(t *testing.T, path string) *history.History {
	t.Helper()
	packed, err := os.ReadFile(path)
	require.NoError(t, err)
	text, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	events, err := client.HistoryFromJSON(text, client.HistoryJSONOptions{})
	require.NoError(t, err)
	return events
}
