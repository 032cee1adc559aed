package roll

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

var (
	now      = time.Date(2026, 5, 1, 12, 0, 0, 0, time.UTC)
	longAgo  = now.Add(-time.Hour)
	version1 = observed.LaunchSource{TemplateID: "lt-1", Version: "1"}
	version2 = observed.LaunchSource{TemplateID: "lt-1", Version: "2"}
	spec     = config.Roll{Name: "general", Region: "us-east-1", AutoScalingGroups: []string{"workers"}}
)

// openGates is an Inspector for a roll that has no checks and no probes.
type openGates struct{ Inspector }

func (openGates) Gates(instances []observed.Instance, _ config.Gates, _ string) map[string]core.Verdict {
	verdicts := map[string]core.Verdict{}
	for _, instance := range instances {
		verdicts[instance.ID] = core.Metf("")
	}
	return verdicts
}

// worldOf is a group that launches version 2, with a healthy instance of each source.
func worldOf(sources ...observed.LaunchSource) World {
	group := &Group{Group: observed.Group{Name: "workers", Desired: len(sources), Max: 100, Zones: []string{"a"}}, Launches: []observed.LaunchSource{version2}}
	world := World{Clock: core.Clock{Now: now, Lag: time.Minute}, Owner: "default", Groups: map[string]*Group{"workers": group}}
	for i, source := range sources {
		listed := observed.GroupInstance{ID: fmt.Sprint("i-", i), Zone: "a", State: "InService", Source: source}
		instance := observed.Instance{ID: listed.ID, Zone: "a", State: "running", ChecksPassed: true, Launched: longAgo.Add(time.Duration(i) * time.Second)}
		group.Instances = append(group.Instances, listed)
		world.Members = append(world.Members, Member{Instance: instance, Group: "workers", Listed: listed, Selected: true})
	}
	return world
}

// surgedBy is the record of a roll that raised a group of some size, at some time.
func surgedBy(size, surplus int, at time.Time) Record {
	tag := Tag{Owner: "default", Roll: "general", Size: size, Ceiling: size + surplus, Max: 100}
	surge := &Surge{Tag: tag, Written: tag.String(), WrittenAt: now, Desired: size + surplus, ChangedAt: at}
	return Record{Token: "t", Applied: longAgo, Groups: []*GroupRecord{{Name: "workers", Surge: surge}}}
}

func TestAChangeOfSizeIsFirstSetAgainstTheSurge(t *testing.T) {
	for set, want := range map[int]int{0: 0, 7: 7, 10: 10, 12: 10, 15: 12, 18: 18, 30: 30} {
		world := worldOf(version1)
		world.Groups["workers"].Desired = set
		surge := Next(spec, surgedBy(10, 4, longAgo), world, openGates{}).Record.Groups[0].Surge
		assert.Equal(t, want, surge.Size, "a group of 10, raised to 14 and then set to %d", set)
	}
}

func TestAReadThatMayBeStaleLaunchesNothing(t *testing.T) {
	seen := Next(spec, surgedBy(1, 1, now), worldOf(version1), openGates{})
	assert.Equal(t, core.Confirming, seen.Step.Verdict.Reason)
	assert.Equal(t, 2, seen.Record.Groups[0].Surge.Desired)
}

func TestAGroupIsTaggedOnlyOnceEveryReadShowsHowItWasLeft(t *testing.T) {
	world := worldOf(version1)
	seen := Next(spec, Record{Applied: now}, world, openGates{})
	assert.Nil(t, seen.Step.Prepare)
	assert.Equal(t, now.Add(world.Clock.Lag), seen.Step.Until)

	world.Clock.Now, world.Groups["workers"].Max = seen.Step.Until, 7
	prepare := Next(spec, seen.Record, world, openGates{}).Step.Prepare
	require.NotNil(t, prepare)
	assert.Equal(t, 7, prepare.Tag.Max)
}

func TestAnEarlierRollIsTakenOverOnlyOnceItsLastCallMustShow(t *testing.T) {
	left := Tag{Owner: "default", Roll: "general", Size: 1, Ceiling: 2, Max: 1}
	world := worldOf(version1)
	group := world.Groups["workers"]
	group.Max, group.Tags = 1, map[string]string{observed.TagRoll: left.String()}
	seen := Next(spec, Record{Applied: now.Add(-world.Clock.Lag)}, world, openGates{})
	assert.Equal(t, core.Confirming, seen.Step.Verdict.Reason)

	world.Clock.Now, group.Max = now.Add(world.Clock.Lag), 2
	surge := Next(spec, seen.Record, world, openGates{}).Record.Groups[0].Surge
	require.NotNil(t, surge)
	assert.Equal(t, 1, surge.Max, "the raised maximum is not the owner's")
}

func TestAMaximumThatAnEarlierRollCanHaveSetIsNotTheOwners(t *testing.T) {
	left := Tag{Owner: "default", Roll: "general", Size: 1, Ceiling: 4, Max: 2}
	for found, owners := range map[int]int{1: 1, 2: 2, 3: 2, 4: 2, 5: 5} {
		world := worldOf(version1)
		group := world.Groups["workers"]
		group.Max, group.Tags = found, map[string]string{observed.TagRoll: left.String()}
		surge := Next(spec, Record{Applied: longAgo}, world, openGates{}).Record.Groups[0].Surge
		assert.Equal(t, owners, surge.Max, "the tag says from 2 to 4, and the maximum is %d", found)
		assert.LessOrEqual(t, surge.Ceiling, found, "a launch beyond the maximum has to raise it first")
	}
}

func TestNothingOutdatedIsBelievedOnlyAfterTheWindow(t *testing.T) {
	assert.Equal(t, core.Confirming, Next(spec, Record{Applied: now}, worldOf(version2), openGates{}).Step.Verdict.Reason)
	assert.Equal(t, core.Succeeded, Next(spec, Record{Applied: longAgo}, worldOf(version2), openGates{}).Step.Outcome)
}

func TestAnInstanceThatEC2DoesNotListIsNotTakenForUpToDate(t *testing.T) {
	world := worldOf(version1)
	world.Members[0].State = ""
	assert.Equal(t, core.InstanceNotListed, Next(spec, Record{Applied: longAgo}, world, openGates{}).Step.Verdict.Reason)
}

// midBatch has i-0 waiting for i-2, in a group of two.
func midBatch() Record {
	record := surgedBy(2, 1, longAgo)
	record.Pass = Pass{Began: longAgo, Newest: longAgo.Add(time.Second)}
	record.Batch = &Batch{Purpose: ToRoll, Group: "workers", Began: longAgo, Newest: record.Pass.Newest, Items: []*Item{{ID: "i-0", Zone: "a", Stage: Waiting, Surged: true}}}
	return record
}

func TestAnInstanceIsDrainedOnlyWhileAllOthersServe(t *testing.T) {
	submitted := Next(spec, midBatch(), worldOf(version1, version1, version2), openGates{}).Step.Submit
	require.Len(t, submitted, 1)
	assert.Equal(t, "i-2", submitted[0].Cause.Exit.Successor)

	for name, test := range map[string]struct {
		spoil  func(*World)
		reason core.Reason
	}{
		"the successor has not joined": {func(w *World) { w.Members[2].Fault = "has not joined" }, core.NotServing},
		"the successor is warned":      {func(w *World) { w.OthersDrain = []string{"i-2"} }, core.NotServing},
		"the successor is in its hook": {func(w *World) { w.Members[2].Listed.State = "Pending:Wait" }, core.NotServing},
		"the successor is outdated":    {func(w *World) { w.Members[2].Listed.Source = version1 }, LaunchedOutdated},
		"another instance is sick":     {func(w *World) { w.Members[1].ChecksPassed = false }, core.NotServing},
		"a person is draining it":      {func(w *World) { w.OthersDrain = []string{"i-0"} }, core.Draining},
	} {
		world := worldOf(version1, version1, version2)
		test.spoil(&world)
		step := Next(spec, midBatch(), world, openGates{}).Step
		assert.Empty(t, step.Submit, name)
		assert.Equal(t, test.reason, step.Verdict.Reason, name)
	}
}

func TestARollGivesUpOnAGroupThatKeepsBeingReset(t *testing.T) {
	record := midBatch()
	record.Pass.Setbacks, record.Batch.Items[0].Successor = mostSetbacks-1, "i-2"
	seen := Next(spec, record, worldOf(version1, version1), openGates{})
	require.NotNil(t, seen.Step.Prepare, "the tag has to say that the surge has gone")
	seen.Record.Prepared(*seen.Step.Prepare, true, now)
	assert.Equal(t, GroupContested, Next(spec, seen.Record, worldOf(version1, version1), openGates{}).Step.Verdict.Reason)
}

func TestATagIsReadAsItWasWritten(t *testing.T) {
	for _, tag := range []Tag{
		{Owner: "default", Roll: "a.b-c", Size: 3, Ceiling: 5, Max: 4, Suspended: "AZRebalance"}, {Owner: "o", Roll: "r"},
		{Owner: "o", Roll: "r", StopsLaunches: true}, {Owner: "o", Roll: "r", Suspended: "AZRebalance", StopsLaunches: true},
	} {
		read, tagged := TagOf(observed.Group{Tags: map[string]string{observed.TagRoll: tag.String()}})
		assert.True(t, tagged)
		assert.Equal(t, tag, read)
	}
	damaged := observed.Group{Tags: map[string]string{observed.TagRoll: "owner=default roll=general size=x"}}
	assert.Equal(t, GroupContested, Unlocked(damaged, "default", "general").Reason)
}

// baking has replaced one instance of two with the canary i-gone, whose bake would be over by now.
func baking() Record {
	pass := Pass{Began: longAgo, Newest: longAgo, Canary: Canary{InstanceIDs: []string{"i-gone"}, Rolled: 1, BakingSince: longAgo}}
	batch := &Batch{Purpose: ToRoll, Group: "workers", Began: longAgo, Rolled: true}
	return Record{Token: "t", Applied: longAgo, Pass: pass, Batch: batch}
}

func TestACanaryThatHasGoneHasProvedNothing(t *testing.T) {
	substituted := Next(spec, baking(), worldOf(version1, version2), openGates{})
	assert.Equal(t, core.Baking, substituted.Step.Verdict.Reason)
	assert.Equal(t, Canary{InstanceIDs: []string{"i-1"}, Rolled: 1, Losses: 1, BakingSince: now}, substituted.Record.Pass.Canary)
	assert.True(t, substituted.Advanced, "a later failure gets its own time")

	scaledIn := Next(spec, baking(), worldOf(version1), openGates{}).Record.Pass.Canary
	assert.Zero(t, scaledIn.Rolled, "the next batch is a canary again")
	assert.False(t, scaledIn.Passed)

	dying := baking()
	dying.Pass.Canary.Losses = mostSetbacks - 1
	assert.Equal(t, core.Blocked, Next(spec, dying, worldOf(version1, version2), openGates{}).Step.Verdict.State)
}

func TestOnlyOtherWorkTakesAPatchedInstanceAgain(t *testing.T) {
	patch := spec
	patch.Commands = []string{"dnf -y upgrade"}
	var record Record
	record.Apply(longAgo, patch)
	record.Pass.Patched = []string{"i-0"}

	patch.Ready.Timeout = config.Duration(time.Hour)
	record.Apply(now, patch)
	assert.Equal(t, []string{"i-0"}, record.Pass.Patched)

	patch.Commands = []string{"dnf -y upgrade kernel"}
	record.Apply(now, patch)
	assert.Empty(t, record.Pass.Patched)
}

// endedCommands is an Inspector for which every command has just succeeded.
type endedCommands struct{ openGates }

func (endedCommands) Invocation(_, commandID string) (observed.Invocation, error) {
	return observed.Invocation{CommandID: commandID, Status: "Success", Stdout: "rebooted from boot-0 to boot-1"}, nil
}

func TestAReadFromBeforeACommandEndedPutsNoInstanceBack(t *testing.T) {
	reboot, patch := spec, spec
	reboot.Action = config.ActionReboot
	patch.Action, patch.Commands = config.ActionCommands, []string{"dnf -y upgrade"}
	for stage, spec := range map[Stage]config.Roll{Booting: reboot, Patching: patch} {
		item := &Item{ID: "i-0", Zone: "a", Stage: stage, Request: "r", CommandID: "c"}
		record := Record{Token: "t", Applied: longAgo, Pass: Pass{Began: longAgo, Newest: longAgo}}
		record.Batch = &Batch{Purpose: ToRoll, Began: longAgo, Newest: longAgo, Items: []*Item{item}}

		seen := Next(spec, record, worldOf(version2), endedCommands{})
		require.Equal(t, Proving, item.Stage, "after %s", stage)

		world := worldOf(version2)
		world.Clock.Now = world.Clock.Now.Add(world.Clock.Lag / 2)
		seen = Next(spec, seen.Record, world, endedCommands{})
		require.Equal(t, Proving, item.Stage, "while a read may be stale")

		world.Clock.Now = world.Clock.Now.Add(world.Clock.Lag)
		world.Members[0].ChecksPassed = false
		assert.Equal(t, core.NotServing, Next(spec, seen.Record, world, endedCommands{}).Step.Verdict.Reason)
	}
}
