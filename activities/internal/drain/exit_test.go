package drain

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/activities/internal/activitytest"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

const (
	rolledGroup   = "workers"
	successor     = "i-0successor"
	terminateCall = "TerminateInstanceInAutoScalingGroup"
)

// surged has the scene's instance in a group of one, beside its successor.
func surged(t *testing.T) *activitytest.Scene {
	s := activitytest.NewScene(t)
	s.Cloud.EditInstance(s.Instance.ID, func(i *sandbox.Instance) { i.Group, i.Lifecycle = rolledGroup, "InService" })
	s.Cloud.AddInstance(sandbox.Instance{ID: successor, Group: rolledGroup})
	s.Cloud.Register(s.TargetGroup, successor, 80)
	s.Cloud.KeepGroup(sandbox.Group{Name: rolledGroup, Desired: 2})
	s.Instance.Command.Script = core.Digest([]string{"finish"})
	return s
}

func exit(ctx context.Context, s *activitytest.Scene) error {
	return s.RunStep(ctx, New(s.Set).TerminateEmptyInstances, drain.Cause{Kind: drain.CauseRequest, Key: "roll", Terminate: true, Exit: &drain.Exit{
		Group: rolledGroup, Successor: successor, Roles: observed.Roles{TargetGroups: []string{s.TargetGroup}}, Shrink: true, Size: 1, Ceiling: 2,
	}})
}

func TestAGroupTerminatesOnlyAnInstanceThatItCanDoWithout(t *testing.T) {
	resize := func(desired int) func(*testing.T, *activitytest.Scene) {
		return func(_ *testing.T, s *activitytest.Scene) {
			s.Cloud.EditGroup(rolledGroup, func(g *sandbox.Group) { g.Desired = desired })
		}
	}
	editSuccessor := func(edit func(*sandbox.Instance)) func(*testing.T, *activitytest.Scene) {
		return func(_ *testing.T, s *activitytest.Scene) { s.Cloud.EditInstance(successor, edit) }
	}
	activitytest.Spoilers{
		"the successor has gone":         func(_ *testing.T, s *activitytest.Scene) { s.Cloud.Interrupt(successor) },
		"the successor fails its checks": func(_ *testing.T, s *activitytest.Scene) { s.Cloud.Impair(successor, true) },
		"the successor is on standby":    editSuccessor(func(i *sandbox.Instance) { i.Lifecycle = "Standby" }),
		"the successor is no target":     func(_ *testing.T, s *activitytest.Scene) { s.TargetGroup = s.Cloud.AddTargetGroup("other", 0) },
		"the surge has been taken away":  resize(1),
		"the group has grown":            resize(3),
		"it has left the group": func(_ *testing.T, s *activitytest.Scene) {
			s.Cloud.EditInstance(s.Instance.ID, func(i *sandbox.Instance) { i.Group = "" })
		},
		"it has a task again": func(_ *testing.T, s *activitytest.Scene) { s.Cloud.AddTask(sandbox.Task{InstanceID: s.Instance.ID}) },
	}.Paused().Blind("DescribeAutoScalingGroups", "DescribeInstanceStatus").CheckIn(t, surged, terminateCall, exit)
}

func TestACallThatHasFailedIsRepeatedOnlyWhileTheSuccessorServes(t *testing.T) {
	activitytest.Spoilers{
		"the successor has gone": func(_ *testing.T, s *activitytest.Scene) { s.Cloud.Interrupt(successor) },
	}.Blind("DescribeAutoScalingGroups").CheckIn(t, surged, "SendCommand", func(ctx context.Context, s *activitytest.Scene) error {
		sendGotNoAnswer(s, time.Now())
		cause := drain.Cause{Kind: drain.CauseRequest, Key: "roll", Terminate: true, Exit: &drain.Exit{Group: rolledGroup, Successor: successor}}
		return s.RunStep(ctx, New(s.Set).CordonSource, cause)
	})
}

func TestATerminationThatGotNoAnswerIsNotRepeated(t *testing.T) {
	s := surged(t)
	s.Cloud.AddGroup(rolledGroup, sandbox.Hook{Name: "backup"})
	s.Cloud.Inject(sandbox.Fault{Action: terminateCall, Mode: sandbox.FailAfter, Times: 1})
	require.Error(t, exit(t.Context(), s))

	s.Instance.Termination = drain.TerminationSent
	require.NoError(t, exit(t.Context(), s))
	assert.Equal(t, 1, s.Cloud.Record().Count(terminateCall))
	assert.Zero(t, s.Cloud.Record().Count("TerminateInstances"))
}
