package fleet

import (
	"context"
	"testing"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/activitytest"
	drainactivities "github.com/interlock-ops/interlock/activities/internal/drain"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// Each activity that destroys is called as if its workflow had seen all the proofs, with one missing.

func fleetsOf(s *activitytest.Scene) *Activities {
	s.Serving = drainactivities.NewServing(drainactivities.New(s.Set))
	return newActivities(s.Set)
}

func cancelNext(_ *testing.T, s *activitytest.Scene) { s.Cloud.CancelFleet(s.Next.ID, false) }

func TestRetiringNeedsAReadySuccessor(t *testing.T) {
	activitytest.Spoilers{
		"not ours":            activitytest.Disown,
		"successor cancelled": cancelNext,
		"successor unknown":   func(_ *testing.T, s *activitytest.Scene) { s.Next.ID = "sfr-0" },
		"successor impaired": func(_ *testing.T, s *activitytest.Scene) {
			s.Cloud.SetImage("ami-new", sandbox.Image{Impaired: true})
			s.Cloud.Interrupt(s.Cloud.Instances(s.Next.ID)[0].ID)
		},
	}.Blind("DescribeSpotFleetRequests", "DescribeInstances", "DescribeInstanceStatus").CheckIn(t, twoFleets, "CancelSpotFleetRequests", func(ctx context.Context, s *activitytest.Scene) error {
		_, err := fleetsOf(s).CancelFleet(ctx, fleet.CancelRequest{FleetRef: s.Old, Successor: s.Next.ID, Target: observed.Target{Spot: 1}})
		return err
	})
}

func TestDiscardingNeedsALivePredecessor(t *testing.T) {
	activitytest.Spoilers{"not ours": activitytest.Disown, "predecessor cancelled": cancelNext}.Check(t, "CancelSpotFleetRequests", func(ctx context.Context, s *activitytest.Scene) error {
		_, err := fleetsOf(s).CancelFleet(ctx, fleet.CancelRequest{FleetRef: s.Old, Predecessor: s.Next.ID})
		return err
	})
}

func TestResizingNeedsAnActiveFleetOfOurs(t *testing.T) {
	activitytest.Spoilers{
		"not ours": activitytest.Disown,
		"modifying": func(_ *testing.T, s *activitytest.Scene) {
			s.Cloud.Tune(func(o *sandbox.Options) { o.FleetTime = time.Hour })
			s.Cloud.EditFleet(s.Old.ID, func(f *sandbox.Fleet) { f.State = "modifying" })
		},
	}.Blind("DescribeSpotFleetRequests").Check(t, "ModifySpotFleetRequest", func(ctx context.Context, s *activitytest.Scene) error {
		_, err := fleetsOf(s).ResizeFleet(ctx, fleet.ResizeRequest{FleetRef: s.Old})
		return err
	})
}

func TestLaunchingNeedsNoStranger(t *testing.T) {
	activitytest.Spoilers{
		"an unrecorded fleet": func(_ *testing.T, s *activitytest.Scene) { s.Next.ID = "sfr-0" },
		"just reset":          func(_ *testing.T, s *activitytest.Scene) { s.Reset = time.Now() },
		"no listing": func(_ *testing.T, s *activitytest.Scene) {
			s.Cloud.Inject(sandbox.Fault{Action: "DescribeFleets", Mode: sandbox.FailBefore})
		},
	}.Check(t, "RequestSpotFleet", func(ctx context.Context, s *activitytest.Scene) error {
		_, err := fleetsOf(s).LaunchFleet(ctx, fleet.LaunchRequest{
			FleetName: s.Old.FleetName, Member: fleet.Member{Token: "token"},
			Record:  fleet.Record{Members: []fleet.Member{{ID: s.Old.ID}, {ID: s.Next.ID}}},
			Request: fleet.Request{SpotFleet: []byte(`{"IamFleetRole": "arn:role", "LaunchSpecifications": [{"ImageId": "ami-1"}]}`)},
		})
		return err
	})
}
