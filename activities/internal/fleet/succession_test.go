package fleet

import (
	"context"
	"testing"

	"github.com/interlock-ops/interlock/activities/internal/activitytest"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// twoFleets is a scene with nothing but two fleets of ours, each of one instance.
func twoFleets(t *testing.T) *activitytest.Scene {
	t.Helper()
	s := activitytest.NewScene(t)
	s.Cluster = nil
	tags := sandbox.Tags{observed.TagOwner: "default", observed.TagName: "render"}
	s.Old.ID, s.Next.ID = s.Cloud.AddSpotFleet("ami-old", 1, tags), s.Cloud.AddSpotFleet("ami-new", 1, tags)
	return s
}

func instanceOf(s *activitytest.Scene, fleet observed.FleetRef) string {
	return s.Cloud.Instances(fleet.ID)[0].ID
}

func TestRetiringNeedsASuccessorThatServesWhereTheFleetDoes(t *testing.T) {
	var remembered observed.Roles
	set := func(t *testing.T) *activitytest.Scene {
		remembered = observed.Roles{}
		return twoFleets(t)
	}
	activitytest.Spoilers{
		"it is no ECS host": func(_ *testing.T, s *activitytest.Scene) { s.Cloud.AddHost("prod", instanceOf(s, s.Old)) },
		"it is no target":   func(_ *testing.T, s *activitytest.Scene) { s.Cloud.Register(s.TargetGroup, instanceOf(s, s.Old), 80) },
		"the old ones have already left their cluster": func(*testing.T, *activitytest.Scene) { remembered.ECSCluster = "prod" },
		"ECS cannot be searched": func(_ *testing.T, s *activitytest.Scene) {
			s.Cloud.Inject(sandbox.Fault{Action: "ListClusters", Mode: sandbox.Denied})
		},
		"ELB cannot be searched": func(_ *testing.T, s *activitytest.Scene) {
			s.Cloud.Inject(sandbox.Fault{Action: "DescribeTargetGroups", Mode: sandbox.Denied})
		},
		"another installation has adopted the fleet": func(_ *testing.T, s *activitytest.Scene) {
			s.Cloud.EditFleet(s.Old.ID, func(f *sandbox.Fleet) { f.Tags[observed.TagInstallation] = "another" })
		},
	}.CheckIn(t, set, "CancelSpotFleetRequests", func(ctx context.Context, s *activitytest.Scene) error {
		request := fleet.CancelRequest{FleetRef: s.Old, Successor: s.Next.ID, Target: observed.Target{Spot: 1}, Roles: remembered}
		_, err := fleetsOf(s).RetireFleet(ctx, request)
		return err
	})
}

func TestRetiringNeedsEverySpotInstanceToBeRunning(t *testing.T) {
	stopping := func(t *testing.T) *activitytest.Scene {
		s := activitytest.NewScene(t)
		request := `{"IamFleetRole": "arn:role", "InstanceInterruptionBehavior": "stop", ` + workerTemplate + `}`
		s.Old = mustLaunch(t, s, launchOf(t, s, fleet.Request{SpotFleet: []byte(request)}))
		return s
	}
	activitytest.Spoilers{
		"one is stopped": func(_ *testing.T, s *activitytest.Scene) {
			s.Cloud.EditInstance(instanceOf(s, s.Old), func(i *sandbox.Instance) { i.State = "stopped" })
		},
	}.Blind("DescribeInstances").CheckIn(t, stopping, "CancelSpotFleetRequests", func(ctx context.Context, s *activitytest.Scene) error {
		_, err := fleetsOf(s).RetireFleet(ctx, fleet.CancelRequest{FleetRef: s.Old})
		return err
	})
}
