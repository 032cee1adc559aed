package roll

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

func abortedWhileLaunchesFail() (World, Record) {
	world := worldOf(version1)
	group := world.Groups["workers"]
	group.Desired, group.LaunchFailure = 2, "no capacity"
	record := surgedBy(1, 1, longAgo)
	record.Ending = &Ending{Phase: core.Aborted}
	return world, record
}

func TestALaunchIsCancelledOnlyOnceAnyThatSucceededMustShow(t *testing.T) {
	world, record := abortedWhileLaunchesFail()
	group := world.Groups["workers"]
	next := func() Step {
		seen := Next(spec, record, world, openGates{})
		record = seen.Record
		if prepare := seen.Step.Prepare; prepare != nil {
			record.Prepared(*prepare, true, world.Clock.Now)
			group.Tags = map[string]string{observed.TagRoll: prepare.Tag.String()}
		}
		return seen.Step
	}

	stop := next().Prepare
	require.NotNil(t, stop)
	assert.True(t, stop.Tag.StopsLaunches)
	group.Suspended = []string{observed.ProcessLaunch}
	require.Equal(t, now.Add(world.Clock.Lag), next().Until)

	world.Clock.Now = now.Add(world.Clock.Lag)
	cancel := next().Cancel
	require.NotNil(t, cancel)
	assert.Equal(t, 1, cancel.To)
	record.Cancelled(*cancel, world.Clock.Now)
	assert.Equal(t, core.Confirming, next().Verdict.Reason, "launches stay stopped until the lower capacity shows")

	group.Desired = 1
	resume := next().Prepare
	require.NotNil(t, resume)
	assert.True(t, resume.ResumeLaunches)
	assert.False(t, resume.Tag.StopsLaunches)
}

func TestLaunchesResumeOnlyOnceALateCancelMustHaveLanded(t *testing.T) {
	world, record := abortedWhileLaunchesFail()
	require.False(t, record.GiveUpCancels(nil, now), "nothing is stopped yet")

	record = Next(spec, record, world, openGates{}).Record
	require.True(t, record.GiveUpCancels(nil, now))
	assert.Equal(t, now.Add(world.Clock.Lag), record.Group("workers").Surge.ResumeAt)
	assert.False(t, record.GiveUpCancels(nil, now), "a failure to resume them is a halt")
}
