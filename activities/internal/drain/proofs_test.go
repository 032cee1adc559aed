package drain

import (
	"context"
	"errors"
	"testing"
	"time"

	"go.temporal.io/api/serviceerror"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/activities/internal/activitytest"
	"github.com/interlock-ops/interlock/activities/internal/fence"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// Each step that destroys is taken as if its workflow had seen all the proofs, with one missing.

func TestTerminateNeedsEveryProof(t *testing.T) {
	notEmpty(activitytest.Spoilers{
		"not ours": activitytest.Disown,
		"protected": func(_ *testing.T, s *activitytest.Scene) {
			s.Cloud.EditInstance(s.Instance.ID, func(i *sandbox.Instance) { i.Tags[observed.TagProtect] = "yes" })
		},
		"of another fleet":     func(_ *testing.T, s *activitytest.Scene) { s.Old = s.Next },
		"no slot in its fleet": func(_ *testing.T, s *activitytest.Scene) { s.LostBudget = s.Old.ID },
		"no slot among nodes":  func(_ *testing.T, s *activitytest.Scene) { s.LostBudget = drain.PoolOfNodes },
		"no slot among hosts":  func(_ *testing.T, s *activitytest.Scene) { s.LostBudget = drain.PoolOfECS + "prod" },
		"a local volume": func(_ *testing.T, s *activitytest.Scene) {
			s.Kubernetes[activitytest.VolumesPath] = activitytest.List(localVolume)
		},
		"stopped before its commands": func(_ *testing.T, s *activitytest.Scene) {
			s.Instance.Command.ID = ""
			s.Cloud.EditInstance(s.Instance.ID, func(i *sandbox.Instance) { i.State = "stopped" })
		},
		"no budget":            func(_ *testing.T, s *activitytest.Scene) { s.BudgetError = serviceerror.NewNotFound("") },
		"budget not answering": func(_ *testing.T, s *activitytest.Scene) { s.BudgetError = serviceerror.NewUnavailable("") },
	}).Paused().Blind("DescribeSpotFleetRequests").Check(t, "TerminateInstances", terminate)
}

func terminate(ctx context.Context, s *activitytest.Scene) error {
	return s.RunStep(ctx, New(s.Set).TerminateEmptyInstances, replacement(s))
}

// replacement is the cause by which the old fleet has its instance go.
func replacement(s *activitytest.Scene) drain.Cause {
	return drain.Cause{Kind: drain.CauseFleet, Key: s.Old.ID, Fleet: &s.Old, Terminate: true}
}

func TestEachStageThatStopsWorkAsksAgainWhetherItMay(t *testing.T) {
	unpermitted := activitytest.Spoilers{"not ours": activitytest.Disown}.Paused().Blind("DescribeInstances")
	t.Run("commands", func(t *testing.T) {
		unpermitted.Check(t, "SendCommand", func(ctx context.Context, s *activitytest.Scene) error {
			s.Source, s.Instance.Command = drain.Commands, drain.Command{Marker: "second"}
			return s.RunStep(ctx, New(s.Set).CordonSource, replacement(s))
		})
	})
	t.Run("tasks", func(t *testing.T) {
		unpermitted.Check(t, "UpdateContainerInstancesState", func(ctx context.Context, s *activitytest.Scene) error {
			host := s.Cloud.Host(s.Instance.ID)
			s.Source, s.Instance.Host = drain.ECS, &observed.ContainerHost{Cluster: host.Cluster, ARN: host.ARN}
			return s.RunStep(ctx, New(s.Set).CordonSource, replacement(s))
		})
	})
	t.Run("targets", func(t *testing.T) {
		unpermitted.Check(t, "DeregisterTargets", func(ctx context.Context, s *activitytest.Scene) error {
			s.Cloud.Register(s.TargetGroup, s.Instance.ID, 80)
			s.Source, s.Instance.Targets = drain.LoadBalancers, []observed.Registration{{Group: s.TargetGroup, Port: 80}}
			return s.RunStep(ctx, New(s.Set).CordonSource, replacement(s))
		})
	})
}

// sendGotNoAnswer has a drain about to repeat the only call that it has made.
func sendGotNoAnswer(s *activitytest.Scene, at time.Time) {
	s.Source, s.Instance.Command = drain.Commands, drain.Command{Marker: "second"}
	s.Instance.Sources = map[drain.SourceName]drain.Progress{drain.Commands: {Touched: true, Unsure: true, Unanswered: at}}
}

func TestADrainIsTakenBackOnlyIfItsCommandsAreKnownNotToHaveArrived(t *testing.T) {
	for name, test := range map[string]struct {
		ago               time.Duration
		arrived, unlisted bool
		goesOn, takenBack bool
	}{
		"they never arrived":    {ago: time.Hour, takenBack: true},
		"they may still arrive": {},
		"SSM cannot say":        {ago: time.Hour, unlisted: true},
		"they have arrived":     {arrived: true, goesOn: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := activitytest.NewScene(t)
			if test.arrived {
				s.Send(t, "second")
			}
			if test.unlisted {
				s.Cloud.Inject(sandbox.Fault{Action: "ListCommands", Mode: sandbox.Denied})
			}
			sendGotNoAnswer(s, time.Now().Add(-test.ago))
			scaleIn, sent := replacement(s), len(s.Cloud.Commands())
			scaleIn.Spare = 1

			result, err := s.TakeStep(t.Context(), New(s.Set).CordonSource, scaleIn)
			require.NoError(t, err)
			assert.Equal(t, test.goesOn, result.Passed())
			assert.Equal(t, test.takenBack, len(result.Updates) > 0)
			assert.Len(t, s.Cloud.Commands(), sent)
		})
	}
}

func TestNoWorkIsStoppedInAClusterThatTheDrainDoesNotKnowOf(t *testing.T) {
	outsider := func(t *testing.T) *activitytest.Scene {
		s := activitytest.NewScene(t)
		s.Instance = drain.Instance{ID: s.Cloud.Instances(s.Next.ID)[0].ID, Command: drain.Command{Marker: "second"}}
		s.Old, s.Source, s.Cluster = s.Next, drain.Commands, nil
		return s
	}
	joined := activitytest.Spoilers{
		"an ECS host": func(_ *testing.T, s *activitytest.Scene) { s.Cloud.AddHost("prod", s.Instance.ID) },
	}
	joined.Blind("ListClusters", "ListContainerInstances").CheckIn(t, outsider, "SendCommand", func(ctx context.Context, s *activitytest.Scene) error {
		return s.RunStep(ctx, New(s.Set).CordonSource, replacement(s))
	})
}

func TestAnAttemptThatIsOverWritesNothingToAWS(t *testing.T) {
	errOver := errors.New("the attempt is over")
	over := fence.With(t.Context(), func(context.Context) error { return errOver })
	s := activitytest.NewScene(t)
	require.ErrorContains(t, terminate(over, s), errOver.Error())
	assert.Zero(t, s.Cloud.Record().Count("TerminateInstances"))
}
