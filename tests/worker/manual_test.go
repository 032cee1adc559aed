package worker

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
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// manual returns each page by its path in the project.
func manual(t *testing.T) map[string]string {
	t.Helper()
	pages := map[string]string{}
	for _, pattern := range []string{"README.md", "CONTRIBUTING.md", "docs/*.md", "examples/*/README.md"} {
		paths, err := fs.Glob(os.DirFS(testbed.Shipped(".")), pattern)
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		for _, path := range paths {
			pages[path] = rig.Shipped(t, path)
		}
	}
	return pages
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages := manual(t)
	for page, text := range pages {
		for _, link := range rig.Captured(`\]\(([^):]+)\)`, text) {
			file, anchor, _ := strings.Cut(link, "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			_, err := os.Stat(testbed.Shipped(target))
			require.NoError(t, err, page)
			assert.True(t, anchor == "" || slices.ContainsFunc(rig.Captured(`(?m)^#+ (.+)$`, pages[target]), func(heading string) bool {
				return anchor == strings.ReplaceAll(regexp.MustCompile(`[^a-z0-9 -]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
			}), "%s links to %s", page, link)
		}
	}
}

func TestTheManualHasEveryReasonAndProof(t *testing.T) {
	all := strings.Join(slices.Collect(maps.Values(manual(t))), "\n")
	source := sourceOfReasons(t)
	reasons := rig.Captured(`Reason = "(\w+)"`, source)
	require.NotEmpty(t, reasons)
	for _, reason := range reasons {
		assert.NotEmpty(t, rig.Captured("(`"+reason+"`)", all), "no page has %s", reason)
	}
	for _, proof := range rig.Captured(`Proof = "(\w+)"`, source) {
		assert.NotEmpty(t, rig.Captured("(`"+proof+"`)", all), "no page has the proof %s", proof)
	}
	for _, table := range rig.Captured(`(?s)\n\| Reason \|[^\n]*(\n.*?)(?:\n\n|$)`, all) {
		for _, cell := range rig.Captured(`\n\| ([^|]+)`, table) {
			assert.Subset(t, reasons, rig.Captured("`(\\w+)`", cell), "the manual has a reason that the code has not")
		}
	}
}

func TestTheManualsSpecsAndSettingsAreValid(t *testing.T) {
	checked := 0
	for page, text := range manual(t) {
		for _, block := range rig.Captured("(?s)```yaml\n(.*?)```", text) {
			var err error
			switch key, _, _ := strings.Cut(block, ":"); key {
			case "kind":
				options := config.LoadOptions{Region: "us-east-1"}
				if strings.Contains(block, "${VERSION}") {
					options.Variables = map[string]string{"VERSION": "1.1"}
				}
				_, err = config.LoadWith([]string{"-"}, strings.NewReader(block), options)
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
	r := rig.New(t)
	var kinds []string
	for _, text := range manual(t) {
		for _, command := range rig.Captured(`(?m)^temporal (workflow start (?:.*\\\n)*.*)`, text) {
			command = strings.NewReplacer("--task-queue interlock", "--task-queue "+r.Settings.Temporal.TaskQueue, "us-east-1", r.Region).Replace(command)
			tool(t, testbed.Env(t, "TEMPORAL_ADDRESS="+rig.TemporalAddress), "sh", "-c", `"$0" `+command, cli)
			r.ID = rig.Captured(`--workflow-id (\S+)`, command)[0]
			status := r.Status()
			assert.Equal(t, r.ID, status.ID)
			assert.NotEqual(t, core.InvalidSpec, status.Reason, status.Message)
			kinds = append(kinds, status.Kind)
		}
	}
	assert.ElementsMatch(t, config.Kinds(), kinds)
}

// sourceOfReasons returns the files that declare reasons and proofs: the shared one, and any kind's own.
func sourceOfReasons(t *testing.T) string {
	t.Helper()
	source := rig.Shipped(t, "internal/core/reasons.go")
	paths, err := fs.Glob(os.DirFS(testbed.Shipped(".")), "internal/domain/*/reasons.go")
	require.NoError(t, err)
	for _, path := range paths {
		source += rig.Shipped(t, path)
	}
	return source
}
