package roll

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/domain/checks"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestACheckThatFailsDuringTheBakeHaltsAndRollsBack(t *testing.T) {
	r := rig.New(t)
	old := r.NodeGroup(in(a, b))
	r.Release(rig.NewImage)
	isBad := func() bool { return hasImage(r, rig.NewImage) && len(terminated(r)) > 0 }
	spec := r.Roll().With("canary", "{bake: 2s}").With("ready", soon).With("checks", gate(r, isBad))

	status := r.Apply(rig.ExitHalted, spec)
	assert.Equal(t, checks.Failing, status.Reason)
	assert.Contains(t, status.Message, "the check site fails")
	require.Equal(t, old[:1], terminated(r))

	r.PointAt(1)
	r.Apply(0, spec)
	r.AssertRolled(rig.OldImage, a, b)
	assert.True(t, r.Cloud.Instance(old[1]).Up())
	r.Finish()
}

// haltedByItsCanary replaces some instances in one batch, after which a check fails for as long as the new image runs.
func haltedByItsCanary(r *rig.Rig, instances string) rig.Spec {
	r.Helper()
	r.Release(rig.NewImage)
	isBad := func() bool { return hasImage(r, rig.NewImage) && len(terminated(r)) > 0 }
	spec := r.Roll().With("canary", "{bake: 2s, instances: "+instances+"}").With("maxSurge", instances)
	spec = spec.With("ready", soon).With("checks", gate(r, isBad))
	require.Equal(r, checks.Failing, r.Apply(rig.ExitHalted, spec).Reason)
	return spec
}

func TestARollbackFirstReplacesASickInstanceThatTheGroupLaunched(t *testing.T) {
	r := rig.New(t)
	old := r.NodeGroup(in(a, a))
	spec := haltedByItsCanary(r, "1")
	canary := newest(r).ID

	r.Terms.Forced = old[1:]
	r.Cloud.Interrupt(old[1])
	r.Eventually("the group's own replacement", func() bool { return newest(r).ID != canary })
	sick := newest(r).ID
	r.Cloud.Impair(sick, true)
	r.Cloud.AgeAll()

	r.PointAt(1)
	r.Apply(0, spec)
	assert.Equal(t, []string{old[0], sick, canary}, terminated(r))
	r.AssertRolled(rig.OldImage, a, a)
	r.Finish()
}

func TestARollbackGoesOnUntilTheWholeLatestBatchHasGone(t *testing.T) {
	r := rig.New(t)
	old := r.NodeGroup(in(a, a, a))
	r.Terms.MaxDesired = 5
	spec := haltedByItsCanary(r, "2")

	// One that is sick goes in a batch of its own.
	r.Cloud.Impair(newest(r).ID, true)
	r.Cloud.AgeAll()

	r.PointAt(1)
	r.Apply(0, spec)
	r.AssertRolled(rig.OldImage, a, a, a)
	assert.True(t, r.Cloud.Instance(old[2]).Up())
	r.Finish()
}
