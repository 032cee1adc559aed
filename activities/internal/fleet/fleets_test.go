package fleet

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/activities/internal/activitytest"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

const workerTemplate = `"LaunchTemplateConfigs": [{"LaunchTemplateSpecification": {"LaunchTemplateName": "worker", "Version": "1"}}]`

// Both requests leave it to EC2 to terminate any excess, so only a resize's own word keeps it from doing so.
var (
	spotRequest = fleet.Request{SpotFleet: []byte(`{"IamFleetRole": "arn:role", "ExcessCapacityTerminationPolicy": "default", ` + workerTemplate + `}`)}
	ec2Request  = fleet.Request{EC2Fleet: []byte(`{"TargetCapacitySpecification": {"DefaultTargetCapacityType": "spot"},
		"ExcessCapacityTerminationPolicy": "termination", ` + workerTemplate + `}`)}
)

// launchOf is the order for a fleet of two instances, under a name that has no other.
func launchOf(t *testing.T, s *activitytest.Scene, request fleet.Request) fleet.LaunchRequest {
	t.Helper()
	s.Cloud.AddTemplateVersion("worker", sandbox.TemplateData{Image: "ami-1", InstanceType: "c5.large"})
	resolved, err := s.Account.Region(sandbox.Region).Resolve(t.Context(), request)
	require.NoError(t, err)
	member := fleet.Member{Token: "token", Launched: observed.Target{Spot: 2}}
	return fleet.LaunchRequest{
		FleetName: observed.FleetName{Region: sandbox.Region, Name: "comp"},
		Member:    member, Record: fleet.Record{Members: []fleet.Member{member}}, Request: request, Resolved: resolved,
	}
}

func mustLaunch(t *testing.T, s *activitytest.Scene, launch fleet.LaunchRequest) observed.FleetRef {
	t.Helper()
	id, err := fleetsOf(s).LaunchFleet(t.Context(), launch)
	require.NoError(t, err)
	return observed.FleetRef{FleetName: launch.FleetName, ID: id}
}

func TestARepeatedLaunchMakesNoSecondFleet(t *testing.T) {
	for _, request := range []fleet.Request{spotRequest, ec2Request} {
		s := activitytest.NewScene(t)
		launch := launchOf(t, s, request)
		first := mustLaunch(t, s, launch)

		assert.Equal(t, first, mustLaunch(t, s, launch))
		assert.Equal(t, 1, s.Cloud.Record().Count("RequestSpotFleet", "CreateFleet"), "a fleet that is listed is known by its tag")

		s.Cloud.Inject(sandbox.Fault{Mode: sandbox.Stale, Delay: time.Minute})
		assert.Equal(t, first, mustLaunch(t, s, launch), "one that is not listed yet is known to EC2 by its token")
	}
}

func TestNoInstanceGoesWithItsFleetsTargetOrItsFleet(t *testing.T) {
	for _, request := range []fleet.Request{spotRequest, ec2Request} {
		s := activitytest.NewScene(t)
		fleets, ref := fleetsOf(s), mustLaunch(t, s, launchOf(t, s, request))
		_, err := fleets.ResizeFleet(t.Context(), fleet.ResizeRequest{FleetRef: ref, Target: observed.Target{Spot: 1}})
		require.NoError(t, err)
		_, err = fleets.CancelFleet(t.Context(), fleet.CancelRequest{FleetRef: ref})
		require.NoError(t, err)

		instances := s.Cloud.Instances(ref.ID)
		require.Len(t, instances, 2)
		for _, instance := range instances {
			assert.Equal(t, "running", instance.State, ref.ID)
		}
	}
}

func TestAdoptingNeedsAFleetThatIsNobodyElses(t *testing.T) {
	untagged := func(t *testing.T) *activitytest.Scene {
		s := activitytest.NewScene(t)
		s.Old.ID = s.Cloud.AddSpotFleet("ami-old", 1, nil)
		return s
	}
	activitytest.Spoilers{
		"another's": activitytest.Disown,
		"another's, after the first read": func(t *testing.T, s *activitytest.Scene) {
			const age = 500 * time.Millisecond
			time.Sleep(age) // The stale read has to show the fleet, and no owner yet.
			activitytest.Disown(t, s)
			s.Cloud.Inject(sandbox.Fault{Action: "DescribeSpotFleetRequests", Mode: sandbox.Stale, Delay: age, Times: 1})
		},
	}.Blind("DescribeSpotFleetRequests").CheckIn(t, untagged, "CreateTags", func(ctx context.Context, s *activitytest.Scene) error {
		_, err := fleetsOf(s).AdoptFleet(ctx, fleet.AdoptRequest{FleetRef: s.Old, Token: "token"})
		return err
	})
}

func TestTemplatesGoOnlyAfterTheirFleetAndByTheirOwner(t *testing.T) {
	for name, test := range map[string]struct {
		spoil   func(*activitytest.Scene)
		live    bool
		deleted int
	}{
		"with every proof":   {spoil: func(*activitytest.Scene) {}, deleted: 1},
		"the fleet is live":  {spoil: func(*activitytest.Scene) {}, live: true},
		"another owner asks": {spoil: func(s *activitytest.Scene) { s.Settings.Owner = "staging" }},
		"the fleet is not shown": {spoil: func(s *activitytest.Scene) {
			s.Cloud.Inject(sandbox.Fault{Action: "DescribeSpotFleetRequests", Mode: sandbox.Empty})
		}},
	} {
		s := activitytest.NewScene(t)
		launch := launchOf(t, s, spotRequest)
		launch.Resolved.Templates[0].Image = "ami-2" // This needs a copy of the template.
		if ref := mustLaunch(t, s, launch); !test.live {
			s.Cloud.CancelFleet(ref.ID, false)
		}
		test.spoil(s)
		// Whether templates that stay are an error is the workflow's concern.
		_, _ = fleetsOf(s).DeleteTemplates(t.Context(), fleet.DeleteTemplatesRequest{FleetName: launch.FleetName, Former: fleet.Former{Member: launch.Member}})
		assert.Equal(t, test.deleted, s.Cloud.Record().Count("DeleteLaunchTemplate"), name)
	}
}
