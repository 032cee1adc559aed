package worker

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// onSandbox has the rig's commands go to an `interlock dev --sandbox`.
func onSandbox(r *rig.Rig) {
	port, uiPort := testbed.FreePort(r.T), testbed.FreePort(r.T)
	testbed.Start(r.T, testbed.Env(r.T, "INTERLOCK_POLL_ACTIVE=1s", "INTERLOCK_AWS_CONSISTENCY_WINDOW=3s"), uiPort, "interlock", "dev", "--sandbox", "--data-dir", r.TempDir(), "--port", port, "--ui-port", uiPort)
	env := testbed.Env(r.T, "TEMPORAL_ADDRESS=127.0.0.1:"+port)
	r.Command = func(stdin string, args ...string) rig.Result {
		return rig.Execute(r.T, env, stdin, "interlock", args...)
	}
}

func TestTheSandboxRunsTheExamplesAsTheyAre(t *testing.T) {
	r := rig.NewIdle(t)
	onSandbox(r)
	// The two fleets named render take turns, and so do the two migrations.
	for _, files := range [][]string{
		{"ready.yaml", "drain.yaml", "migration.yaml", "fleet.yaml", "farm/ci.yaml", "farm/transcode.yaml"}, {"migration-task.yaml", "farm/render.yaml"},
	} {
		args := []string{"apply", "--wait"}
		for _, file := range files {
			args = append(args, testbed.Shipped("examples/"+file))
		}
		r.Interlock(0, args...)
	}
	r.Interlock(0, "apply", testbed.Shipped("examples/deploy.yaml"), "--wait")
	r.Interlock(0, "apply", testbed.Shipped("examples/release/release.yaml"), "--set", "VERSION=1.1")
	r.ID = "release/us-east-1/shop"
	r.Await(core.Waiting, core.AwaitingApproval)
}

func TestTheSandboxCausesTrouble(t *testing.T) {
	r := rig.NewIdle(t)
	asProcesses(r)
	assert.Contains(t, r.Interlock(rig.ExitInvalid, "sandbox", "spot-warning").Stderr, "interlock dev --sandbox")
	onSandbox(r)
	r.Eventually("the sandbox to listen", func() bool { return r.Try("", "sandbox", "bad-image").Exit == 0 })
	roll := strings.Replace(rig.Shipped(t, "examples/roll.yaml"), "\nkind: Roll\n", "\nkind: Roll\nready: {timeout: 8s}\n", 1)
	assert.Contains(t, r.ApplyText(rig.ExitHalted, roll).Message, "has not joined the ECS cluster")

	r.Interlock(0, "sandbox", "stuck-tasks")
	deploy := strings.Replace(rig.Shipped(t, "examples/deploy.yaml"), "stuck: {", "stuck: {margin: 2s, ", 1)
	r.ID = r.ApplyText(0, deploy).ID
	assert.Contains(t, r.History(), "killContainers for ")

	for notice, why := range map[string]string{"spot-warning": "a spot interruption", "maintenance": "maintenance"} {
		instance := rig.Captured(`(i-\w+)`, r.Interlock(0, "sandbox", notice).Stdout)[0]
		r.Eventually("its drain", func() bool { return strings.Contains(r.Try("", "status", instance).Stdout, why) })
	}
	assert.Contains(t, r.Interlock(rig.ExitFailed, "sandbox", "spot-warning", "i-0123").Stderr, "no running instance")
}
