package worker

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// tool runs a program that has to succeed.
func tool(t *testing.T, env []string, program string, args ...string) string {
	t.Helper()
	got := rig.Execute(t, env, "", testbed.Program(t, program), args...)
	require.Zero(t, got.Exit, "%s%s", got.Stdout, got.Stderr)
	return got.Stdout
}

func TestTheTemplate(t *testing.T) {
	t.Parallel()
	template := testbed.Shipped("deploy/cloudformation.yaml")
	testbed.Program(t, "cfn-lint")
	// The script in conda-forge's package names a module that cfn-lint no longer has.
	tool(t, testbed.Env(t), "python3", "-c", "from cfnlint.runner import main; main()", template)

	type stack struct {
		Outputs map[string]string
		// Delivered are the samples that came through the rules to the queue.
		Delivered   []string
		DeadLetters string
		Actions     []string
	}
	env := testbed.Env(t, "AWS_ENDPOINT_URL="+testbed.Moto(t), "AWS_DEFAULT_REGION=us-east-1")
	made := rig.Decode[stack](t, tool(t, env, "python3", "testdata/stack.py", template, testbed.Shipped("worker/internal/intake/testdata")))
	assert.ElementsMatch(t, testbed.Policy(t), made.Actions, "what the role may do")
	assert.True(t, strings.HasSuffix(made.DeadLetters, ":"+filepath.Base(made.Outputs["DeadLettersURL"])), made.DeadLetters)
	assert.NotEmpty(t, made.Outputs["RoleARN"])
	assert.ElementsMatch(t, []string{
		"asg-launch-eventbridge", "asg-terminate-eventbridge", "asg-terminate-to-warm-pool", "capacity-reservation-interruption",
		"ec2-fleet-state-active", "ec2-fleet-state-deleted-terminating", "spot-fleet-state-active", "spot-fleet-state-cancelled-running", "spot-fleet-state-cancelled",
		"health-scheduled-closed", "health-scheduled-multi-instance", "health-scheduled-retirement", "rebalance-recommendation",
		"spot-interruption-stop", "spot-interruption-terminate",
		"state-change-shutting-down", "state-change-stopped", "state-change-stopping", "state-change-terminated",
	}, made.Delivered)
}

func TestTheAlertsAndTheDashboard(t *testing.T) {
	t.Parallel()
	tool(t, testbed.Env(t), "promtool", "test", "rules", "testdata/alerts.yaml")

	type rule struct {
		Record string `json:"record"`
		Expr   string `json:"expr"`
	}
	var rules []rule
	for _, panel := range rig.Decode[struct{ Panels []struct{ Targets []rule } }](t, rig.Shipped(t, "deploy/helm/monitoring/dashboard.json")).Panels {
		rules = append(rules, rule{fmt.Sprint("panel", len(rules)), panel.Targets[0].Expr})
	}
	queries, err := json.Marshal(rules)
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "panels.yaml")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, "groups: [{name: panels, rules: %s}]", queries), 0o600))
	assert.Contains(t, tool(t, testbed.Env(t), "promtool", "check", "rules", file), fmt.Sprint(len(rules), " rules found"))
}

func TestTheImageHoldsTheSlimWorker(t *testing.T) {
	t.Parallel()
	dockerfile := rig.Shipped(t, "Dockerfile")
	assert.Regexp(t, `\nUSER [1-9]`, dockerfile)
	built := rig.Captured(`-o /interlock-worker (\S+)`, dockerfile)
	require.Len(t, built, 1)
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", built[0])
	list.Dir = testbed.Shipped(".")
	packages, err := list.Output()
	require.NoError(t, err)
	assert.Contains(t, string(packages), "interlock/worker\n")
	assert.NotRegexp(t, `go.temporal.io/server|/ui-server|/internal/(sandbox|devserver|demo)`, string(packages))
}
