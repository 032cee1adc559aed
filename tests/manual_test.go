package tests

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/tests/testbed"
)

func shipped(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(testbed.Shipped(path))
	require.NoError(t, err)
	return string(text)
}

// manual returns each page by its path in the project.
func manual(t *testing.T) map[string]string {
	t.Helper()
	pages := map[string]string{}
	for _, pattern := range []string{"README.md", "docs/*.md", "examples/*/README.md"} {
		paths, err := fs.Glob(os.DirFS(testbed.Shipped(".")), pattern)
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		for _, path := range paths {
			pages[path] = shipped(t, path)
		}
	}
	return pages
}

// captured returns the first group of each match.
func captured(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages := manual(t)
	for page, text := range pages {
		for _, link := range captured(`\]\(([^):]+)\)`, text) {
			file, anchor, _ := strings.Cut(link, "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			_, err := os.Stat(testbed.Shipped(target))
			require.NoError(t, err, page)
			assert.True(t, anchor == "" || slices.ContainsFunc(captured(`(?m)^#+ (.+)$`, pages[target]), func(heading string) bool {
				return anchor == strings.ReplaceAll(regexp.MustCompile(`[^a-z0-9 -]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
			}), "%s links to %s", page, link)
		}
	}
}

func TestTheManualHasEveryReasonAndProof(t *testing.T) {
	all := strings.Join(slices.Collect(maps.Values(manual(t))), "\n")
	reasons := captured(`Reason = "(\w+)"`, shipped(t, "internal/model/reasons.go"))
	require.NotEmpty(t, reasons)
	for _, reason := range reasons {
		assert.NotEmpty(t, captured("(`"+reason+"`)", all), "no page has %s", reason)
	}
	for _, proof := range captured(`Proof = "(\w+)"`, shipped(t, "internal/model/reasons.go")) {
		assert.NotEmpty(t, captured("(`"+proof+"`)", all), "no page has the proof %s", proof)
	}
	for _, table := range captured(`(?s)\n\| Reason \|[^\n]*(\n.*?)(?:\n\n|$)`, all) {
		for _, cell := range captured(`\n\| ([^|]+)`, table) {
			assert.Subset(t, reasons, captured("`(\\w+)`", cell), "the manual has a reason that the code has not")
		}
	}
}

func TestTheManualsSpecsAndSettingsAreValid(t *testing.T) {
	checked := 0
	for page, text := range manual(t) {
		for _, block := range captured("(?s)```yaml\n(.*?)```", text) {
			var err error
			switch key, _, _ := strings.Cut(block, ":"); key {
			case "kind":
				_, err = config.Parse([]byte(block), "", "us-east-1")
			case "owner", "limits", "interruptions":
				file := filepath.Join(t.TempDir(), "interlock.yaml")
				require.NoError(t, os.WriteFile(file, []byte(block), 0o600))
				_, err = config.LoadSettings(file, nil)
			default:
				continue
			}
			checked++
			require.NoError(t, err, page)
		}
	}
	assert.Greater(t, checked, 3)
}

// The resources that they name do not exist, so an operation may do no more than say that.
func TestTheManualsTemporalCommandsRun(t *testing.T) {
	cli := testbed.Program(t, "temporal")
	r := newRig(t)
	var kinds []string
	for _, text := range manual(t) {
		for _, command := range captured(`(?m)^temporal (workflow start (?:.*\\\n)*.*)`, text) {
			command = strings.NewReplacer("--task-queue interlock", "--task-queue "+r.settings.Temporal.TaskQueue, "us-east-1", r.region).Replace(command)
			tool(t, testbed.Env(t, "TEMPORAL_ADDRESS="+temporalAddress), "sh", "-c", `"$0" `+command, cli)
			r.id = captured(`--workflow-id (\S+)`, command)[0]
			status := r.status()
			assert.Equal(t, r.id, status.ID)
			assert.NotEqual(t, model.InvalidSpec, status.Reason, status.Message)
			kinds = append(kinds, status.Kind)
		}
	}
	assert.ElementsMatch(t, config.Kinds(), kinds)
}
