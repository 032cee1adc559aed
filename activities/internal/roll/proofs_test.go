package roll

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/activities/internal/activitytest"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/domain/roll"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

const group = "workers"

var tag = roll.Tag{Owner: "default", Roll: "general", Size: 1, Ceiling: 2, Max: 1}

// groupOfOne has its maximum raised to two. Its image cannot be launched.
func groupOfOne(desired int) func(*testing.T) *activitytest.Scene {
	return func(t *testing.T) *activitytest.Scene {
		s := activitytest.NewScene(t)
		s.Cloud.AddInstance(sandbox.Instance{Group: group})
		s.Cloud.SetImage("ami-broken", sandbox.Image{Invalid: true})
		s.Cloud.KeepGroup(sandbox.Group{
			Name: group, Desired: desired, Max: 2, Template: sandbox.Instance{Image: "ami-broken"}, Tags: sandbox.Tags{observed.TagRoll: tag.String()},
		})
		return s
	}
}

func editGroup(edit func(*sandbox.Group)) func(*testing.T, *activitytest.Scene) {
	return func(_ *testing.T, s *activitytest.Scene) { s.Cloud.EditGroup(group, edit) }
}

func TestTheMaximumIsLoweredOnlyIfNothingWouldBeTerminated(t *testing.T) {
	activitytest.Spoilers{
		"the group has grown":   editGroup(func(g *sandbox.Group) { g.Desired = 2 }),
		"another roll holds it": editGroup(func(g *sandbox.Group) { g.Tags[observed.TagRoll] = roll.Tag{Owner: "default", Roll: "rival"}.String() }),
	}.Blind("DescribeAutoScalingGroups").CheckIn(t, groupOfOne(1), "UpdateAutoScalingGroup", func(ctx context.Context, s *activitytest.Scene) error {
		_, err := (&Activities{s.Set}).RestoreGroup(ctx, roll.GroupRequest{Region: sandbox.Region, Group: group, Tag: tag})
		return err
	})
}

func TestTheCapacityIsLoweredOnlyIfNothingWouldBeTerminated(t *testing.T) {
	stopped := func(t *testing.T) *activitytest.Scene {
		s := groupOfOne(2)(t)
		s.Cloud.EditGroup(group, func(g *sandbox.Group) { g.Suspended = []string{observed.ProcessLaunch} })
		return s
	}
	activitytest.Spoilers{
		"the launch has succeeded": func(_ *testing.T, s *activitytest.Scene) {
			s.Cloud.SetImage("ami-broken", sandbox.Image{})
			s.Cloud.EditGroup(group, func(g *sandbox.Group) { g.Suspended = nil })
			s.Cloud.EditGroup(group, func(g *sandbox.Group) { g.Suspended = []string{observed.ProcessLaunch} })
		},
		"it still tries to launch": editGroup(func(g *sandbox.Group) { g.Suspended = nil }),
		"an instance was attached": func(_ *testing.T, s *activitytest.Scene) { s.Cloud.AddInstance(sandbox.Instance{Group: group}) },
		"somebody has resized it":  editGroup(func(g *sandbox.Group) { g.Desired, g.Max = 5, 5 }),
	}.Blind("DescribeAutoScalingGroups").CheckIn(t, stopped, "SetDesiredCapacity", func(ctx context.Context, s *activitytest.Scene) error {
		_, err := (&Activities{s.Set}).CancelLaunches(ctx, roll.CancelRequest{Region: sandbox.Region, Group: group, From: 2, To: 1})
		return err
	})
}

func TestARaiseNeverLowersWhatSomebodyElseHasSet(t *testing.T) {
	s := groupOfOne(1)(t)
	s.Cloud.EditGroup(group, func(g *sandbox.Group) { g.Desired, g.Max = 5, 5 })
	launched, err := (&Activities{s.Set}).LaunchReplacements(t.Context(), roll.Launch{Region: sandbox.Region, Group: group, From: 1, Count: 1})
	require.NoError(t, err)
	assert.Zero(t, launched.Count)
	assert.Equal(t, 5, s.Cloud.Group(group).Desired)
}

func TestOnlyAnInstanceThatIsHeldEmptyIsPatched(t *testing.T) {
	held := func(t *testing.T) *activitytest.Scene {
		s := activitytest.NewScene(t)
		s.Drains = []drain.Report{{
			InstanceID: s.Instance.ID, Causes: drain.Causes{{Kind: drain.CauseRequest, Key: "ours"}},
			Phase: core.Steady, Verdict: core.Verdict{State: core.Met, Reason: core.Drained},
		}}
		return s
	}
	activitytest.Spoilers{
		"its shard has forgotten it": func(_ *testing.T, s *activitytest.Scene) { s.Drains = nil },
		"the drain is another's":     func(_ *testing.T, s *activitytest.Scene) { s.Drains[0].Causes[0].Key = "theirs" },
		"it was taken back":          func(_ *testing.T, s *activitytest.Scene) { s.Drains[0].Causes[0].Outcome = drain.DrainWithdrawn },
		"it has work again":          func(_ *testing.T, s *activitytest.Scene) { s.Drains[0].Phase = core.Waiting },
		"it is only cordoned":        func(_ *testing.T, s *activitytest.Scene) { s.Drains[0].Verdict.Reason = core.Cordoned },
		"the limits forbid commands": func(_ *testing.T, s *activitytest.Scene) { s.Settings.Limits.NoInlineCommands = true },
	}.Paused().Blind("DescribeInstances").CheckIn(t, held, "SendCommand", func(ctx context.Context, s *activitytest.Scene) error {
		_, err := (&Activities{s.Set}).PatchInstances(ctx, roll.PatchRequest{
			Region: sandbox.Region, Name: "general", Request: "ours", InstanceIDs: []string{s.Instance.ID}, Commands: []string{"true"}, Timeout: time.Minute, Run: "1",
		})
		return err
	})
}
