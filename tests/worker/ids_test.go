package worker

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestATiredPersonFindsTheirOperation(t *testing.T) {
	r := rig.NewIdle(t)
	r.MoveToNamespace("alone") // Every rig has a fleet named render.
	r.StartWorker()
	fleet, file := r.ID, filepath.Join(t.TempDir(), "fleet.yaml")
	require.NoError(t, os.WriteFile(file, []byte(r.Spot(rig.OldImage, 1).String()), 0o600))
	r.Interlock(0, "apply", file, "--wait")
	instance := r.Managed(sandbox.Instance{})
	r.ProtectInstance(instance)
	r.Apply(rig.ExitHalted, r.Drain(instance, "terminate"))
	r.AwaitListedAs(fleet, core.Steady, core.FleetReady)
	r.AwaitListedAs(r.ID, core.Halted, core.InstanceProtected)

	for short, id := range map[string]string{"render": fleet, r.Cloud.Fleets()[0].ID: fleet, instance: r.ID} {
		assert.Equal(t, id, rig.Decode[core.Status](t, r.Interlock(0, "status", short, "-o", "json").Stdout).ID)
	}
	assert.Contains(t, r.Interlock(rig.ExitInvalid, "scale", "rendr", "0").Stderr, "Did you mean "+fleet+"?")
	r.Interlock(rig.ExitInvalid, "pause", "rendr", "--reason", "a slip")
	assert.Contains(t, r.Interlock(rig.ExitInvalid, "pause").Stderr, "needs a reason")

	assert.Regexp(t, "(?s)"+r.ID+".*"+fleet, r.Interlock(0, "status").Stdout, "halts come first")
	assert.NotContains(t, r.Interlock(0, "status", "--phase", "halted").Stdout, fleet)
	assert.NotContains(t, r.Interlock(0, "status", "--kind", "fleet").Stdout, r.ID)
	assert.Contains(t, r.Interlock(rig.ExitInvalid, "status", "--phase", "haltd").Stderr, "is none of")
}
