package activities

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

const workerTemplate = `"LaunchTemplateConfigs": [{"LaunchTemplateSpecification": {"LaunchTemplateName": "worker", "Version": "1"}}]`

// Both requests leave it to EC2 to terminate any excess, so only a resize's own word keeps it from doing so.
var (
	spotRequest = model.FleetRequest{SpotFleet: []byte(`{"IamFleetRole": "arn:role", "ExcessCapacityTerminationPolicy": "default", ` + workerTemplate + `}`)}
	ec2Request  = model.FleetRequest{EC2Fleet: []byte(`{"TargetCapacitySpecification": {"DefaultTargetCapacityType": "spot"},
		"ExcessCapacityTerminationPolicy": "termination", ` + workerTemplate + `}`)}
)

// launchOf is the order for a fleet of two instances, under a name that has no other.
func (s *scene) launchOf(t *testing.T, request model.FleetRequest) model.Launch {
	t.Helper()
	s.cloud.AddTemplateVersion("worker", sandbox.TemplateData{Image: "ami-1", InstanceType: "c5.large"})
	pins, err := s.account.Region(sandbox.Region).Resolve(t.Context(), request)
	require.NoError(t, err)
	member := model.Member{Token: "token", Launched: model.Target{Spot: 2}}
	return model.Launch{
		FleetName: model.FleetName{Region: sandbox.Region, Name: "comp"},
		Member:    member, Record: model.FleetRecord{Members: []model.Member{member}}, Request: request, Pins: pins,
	}
}

func (s *scene) launch(t *testing.T, launch model.Launch) model.FleetRef {
	t.Helper()
	id, err := (&Fleets{s.outside}).LaunchFleet(t.Context(), launch)
	require.NoError(t, err)
	return model.FleetRef{FleetName: launch.FleetName, ID: id}
}

func TestARepeatedLaunchMakesNoSecondFleet(t *testing.T) {
	for _, request := range []model.FleetRequest{spotRequest, ec2Request} {
		s := newScene(t)
		launch := s.launchOf(t, request)
		first := s.launch(t, launch)

		assert.Equal(t, first, s.launch(t, launch))
		assert.Equal(t, 1, s.cloud.Record().Count("RequestSpotFleet", "CreateFleet"), "a fleet that is listed is known by its tag")

		s.cloud.Inject(sandbox.Fault{Mode: sandbox.Stale, Delay: time.Minute})
		assert.Equal(t, first, s.launch(t, launch), "one that is not listed yet is known to EC2 by its token")
	}
}

func TestNoInstanceGoesWithItsFleetsTargetOrItsFleet(t *testing.T) {
	for _, request := range []model.FleetRequest{spotRequest, ec2Request} {
		s := newScene(t)
		fleets, ref := &Fleets{s.outside}, s.launch(t, s.launchOf(t, request))
		_, err := fleets.ResizeFleet(t.Context(), model.ResizeFleet{FleetRef: ref, Target: model.Target{Spot: 1}})
		require.NoError(t, err)
		_, err = fleets.CancelFleet(t.Context(), model.CancelFleet{FleetRef: ref})
		require.NoError(t, err)

		instances := s.cloud.Instances(ref.ID)
		require.Len(t, instances, 2)
		for _, instance := range instances {
			assert.Equal(t, "running", instance.State, ref.ID)
		}
	}
}

func TestAdoptingNeedsAFleetThatIsNobodyElses(t *testing.T) {
	untagged := func(t *testing.T) *scene {
		s := newScene(t)
		s.old.ID = s.cloud.AddSpotFleet("ami-old", 1, nil)
		return s
	}
	spoilers{
		"another's": disown,
		"another's, after the first read": func(t *testing.T, s *scene) {
			const age = 500 * time.Millisecond
			time.Sleep(age) // The stale read has to show the fleet, and no owner yet.
			disown(t, s)
			s.cloud.Inject(sandbox.Fault{Action: "DescribeSpotFleetRequests", Mode: sandbox.Stale, Delay: age, Times: 1})
		},
	}.blind("DescribeSpotFleetRequests").checkIn(t, untagged, "CreateTags", func(ctx context.Context, s *scene) error {
		_, err := (&Fleets{s.outside}).AdoptFleet(ctx, model.AdoptFleet{FleetRef: s.old, Token: "token"})
		return err
	})
}

func TestTemplatesGoOnlyAfterTheirFleetAndByTheirOwner(t *testing.T) {
	for name, test := range map[string]struct {
		spoil   func(*scene)
		live    bool
		deleted int
	}{
		"with every proof":   {spoil: func(*scene) {}, deleted: 1},
		"the fleet is live":  {spoil: func(*scene) {}, live: true},
		"another owner asks": {spoil: func(s *scene) { s.settings.Owner = "staging" }},
		"the fleet is not shown": {spoil: func(s *scene) {
			s.cloud.Inject(sandbox.Fault{Action: "DescribeSpotFleetRequests", Mode: sandbox.Empty})
		}},
	} {
		s := newScene(t)
		launch := s.launchOf(t, spotRequest)
		launch.Pins.Templates[0].Image = "ami-2" // This needs a copy of the template.
		if ref := s.launch(t, launch); !test.live {
			s.cloud.CancelFleet(ref.ID, false)
		}
		test.spoil(s)
		// Whether templates that stay are an error is the workflow's concern.
		_, _ = (&Fleets{s.outside}).DeleteTemplates(t.Context(), model.DeleteTemplates{FleetName: launch.FleetName, Former: model.Former{Member: launch.Member}})
		assert.Equal(t, test.deleted, s.cloud.Record().Count("DeleteLaunchTemplate"), name)
	}
}
