package fleet

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestANewTemplateVersionReplacesTheFleetOnce(t *testing.T) {
	r := rig.New(t)
	old := r.Serving(r.EC2(rig.OldImage, 1))
	assert.Equal(t, "1", old.Launches[0].TemplateVersion, "$Latest is pinned")

	r.Cloud.AddTemplateVersion(rig.OldImage, sandbox.TemplateData{Image: rig.NewImage})
	r.Relaunched(old.ID)
	r.AfterMore("DescribeLaunchTemplateVersions")
	assert.Equal(t, "2", r.Only(rig.NewImage, 1).Launches[0].TemplateVersion)
	assert.Len(t, r.Cloud.Fleets(), 2)
}

func TestAnImageInAParameterIsPinnedAndFollowed(t *testing.T) {
	r := rig.New(t)
	request := r.Spot("resolve:ssm:/farm/image", 1)
	status := r.Apply(rig.ExitHalted, request)
	assert.Equal(t, core.ConfigUnresolved, status.Reason)
	assert.Contains(t, status.Message, "/farm/image")

	r.Cloud.SetParameter("/farm/image", rig.OldImage)
	old := r.Relaunched("")
	r.Only(rig.OldImage, 1)

	// What cannot be resolved changes nothing, and its value is not shown.
	r.Cloud.SetParameter("/farm/image", "hunter2")
	assert.NotContains(t, r.Await(core.Halted, core.ConfigUnresolved).Message, "hunter2")
	assert.Equal(t, old, r.Only(rig.OldImage, 1).ID)

	r.Cloud.SetParameter("/farm/image", rig.NewImage)
	r.Relaunched(old)
	r.Only(rig.NewImage, 1)
}

func TestATemplateThatNamesAParameterIsCopiedAndClearedAway(t *testing.T) {
	r := rig.New(t)
	r.Cloud.SetParameter("/farm/image", rig.OldImage)
	theirs := sandbox.TemplateData{Image: "resolve:ssm:/farm/image", InstanceType: "m5.large", UserData: "c3RhcnQ=", Interfaces: []sandbox.NIC{{SubnetID: sandbox.PublicSubnet, PublicAddress: "true"}}, Number: 1}
	r.Cloud.AddTemplateVersion("worker", theirs)
	old := r.Serving(r.EC2Of("worker", "$Default", 1))

	r.Cloud.SetParameter("/farm/image", rig.NewImage)
	r.Relaunched(old.ID)
	ours := theirs
	ours.Image = rig.NewImage
	assert.Equal(t, map[string]sandbox.TemplateData{"worker": theirs, "interlock-" + r.Only(rig.NewImage, 1).Tags[observed.TagLaunch] + "-0": ours}, r.Cloud.Templates())

	r.Terms.Destroyed = true
	r.Control(0, "destroy", "--yes")
	assert.Equal(t, []string{"worker"}, slices.Collect(maps.Keys(r.Cloud.Templates())))
}

func TestTemplatesAreKeptWithoutProofThatTheirFleetEnded(t *testing.T) {
	r := rig.New(t)
	r.Cloud.SetParameter("/farm/image", rig.OldImage)
	r.Cloud.AddTemplateVersion("worker", sandbox.TemplateData{Image: "resolve:ssm:/farm/image"})
	lost := r.Serving(r.EC2Of("worker", "1", 1)).ID
	r.Cloud.EditFleet(lost, func(f *sandbox.Fleet) { f.Forgotten = true })
	r.Relaunched(lost)
	assert.Zero(t, r.Cloud.Record().Count("DeleteLaunchTemplate"))
	assert.Contains(t, r.History(), "kept the launch templates")
}

func TestASpecAppliedInMidReplacementWins(t *testing.T) {
	t.Parallel()
	for name, image := range map[string]string{"a third": rig.ThirdImage, "the old one again": rig.OldImage} {
		t.Run(name, func(t *testing.T) {
			r := rig.New(t)
			old := r.Serving(r.Spot(rig.OldImage, 2))
			r.Cloud.SetImage(rig.NewImage, sandbox.Image{Impaired: true})
			overtaken := make(chan rig.Result)
			go func() { overtaken <- r.Try(r.Spot(rig.NewImage, 2).String(), "apply", "-f", "-", "--wait") }()
			r.Await(core.Waiting, core.ChecksPending)

			r.Apply(0, r.Spot(image, 2))
			assert.Equal(t, image == rig.OldImage, r.Only(image, 2).ID == old.ID)
			assert.Contains(t, r.Expect(rig.ExitFailed, <-overtaken).Stderr, "before this spec had an outcome")
		})
	}
}

func TestASpecAppliedWhileALaunchIsUnansweredLeaksNothing(t *testing.T) {
	r := rig.New(t)
	r.Serving(r.Spot(rig.OldImage, 1))
	unanswered := r.Cloud.Inject(sandbox.Fault{Action: "RequestSpotFleet", Mode: sandbox.HangAfter, Times: 1})
	r.Submit(r.Spot(rig.NewImage, 1))
	<-unanswered.Hit()
	require.NoError(t, rig.Temporal.SignalWorkflow(t.Context(), r.ID, "", core.SignalApply, r.Canonical(r.Spot(rig.ThirdImage, 1))))
	r.StopWorker()
	r.StartWorker()

	r.Apply(0, r.Spot(rig.ThirdImage, 1))
	r.Only(rig.ThirdImage, 1)
	assert.Len(t, r.Cloud.Fleets(), 3)
}

func TestAReplacementThatFailsLeavesTheOldFleet(t *testing.T) {
	r := rig.New(t)
	old := r.Serving(r.Spot(rig.OldImage, 1))
	r.Cloud.SetImage(rig.NewImage, sandbox.Image{Invalid: true})
	assert.Contains(t, r.Apply(rig.ExitHalted, r.Spot(rig.NewImage, 1)).Message, "The image is not available")

	status := r.Apply(rig.ExitHalted, r.Spot("not-an-image", 1))
	assert.Equal(t, core.RequestRefused, status.Reason)
	assert.Contains(t, status.Message, "InvalidAMIID.Malformed")

	r.Apply(0, r.Spot(rig.OldImage, 1))
	assert.Equal(t, old, r.Only(rig.OldImage, 1))
}

func TestAHaltQuotesWhyEC2LaunchesNothing(t *testing.T) {
	eachAPI(t, func(r *rig.Rig, api rig.API) {
		r.Cloud.SetImage(rig.OldImage, sandbox.Image{Limited: true})
		r.Apply(rig.ExitHalted, api.Fleet(r, rig.OldImage, 1).With("ready", "{timeout: 1s}"))
		r.AwaitMessage("There is no Spot capacity")
	})
}

func TestTheOldFleetStaysUnlessItsSuccessorIsSeenReady(t *testing.T) {
	t.Parallel()
	for _, mode := range []sandbox.Mode{sandbox.Empty, sandbox.FailBefore, sandbox.Denied} {
		t.Run(string(mode), func(t *testing.T) {
			r := rig.New(t)
			old := r.Serving(r.Spot(rig.OldImage, 1))
			// The observation sees it ready once. The activity that cancels must see that for itself.
			r.Cloud.Tune(func(o *sandbox.Options) { *o = sandbox.Options{PageSize: 10} })
			blind := r.Cloud.Inject(sandbox.Fault{Action: "DescribeInstanceStatus", Mode: mode, Skip: 2})
			r.Submit(r.Spot(rig.NewImage, 1))
			r.Eventually("several blind looks", func() bool { return blind.Hits() >= 3 })
			assert.True(t, r.Cloud.Fleet(old.ID).Live())

			blind.Remove()
			r.Relaunched(old.ID)
			r.Only(rig.NewImage, 1)
		})
	}
}

func TestAFirstFleetThatIsNotReadyIsKeptAndRecovers(t *testing.T) {
	r := rig.New(t)
	r.Cloud.SetImage(rig.OldImage, sandbox.Image{Limited: true, Limit: 1})
	status := r.Apply(rig.ExitHalted, r.Spot(rig.OldImage, 2).With("ready", "{timeout: 1s}"))
	assert.Equal(t, core.FleetNotReady, status.Reason)
	r.AfterMore("DescribeFleets")
	assert.Equal(t, status.Halt, r.Status().Halt, "a halt keeps its id")

	r.Cloud.SetImage(rig.OldImage, sandbox.Image{})
	r.Await(core.Steady, core.FleetReady)
	assert.Len(t, r.Cloud.Fleets(), 1)
}

func TestNothingIsLaunchedIntoASubnetWithNoWayOut(t *testing.T) {
	r := rig.New(t)
	private := r.SpotOf("LaunchSpecifications: [{ImageId: ami-old, SubnetId: '"+sandbox.PublicSubnet+", "+sandbox.PrivateSubnet+"'}]", 1)
	r.Submit(private)
	assert.Contains(t, r.Await(core.Waiting, core.NoRoute).Message, sandbox.PrivateSubnet)
	r.Cloud.SetGateway("nat-1", "pending")
	r.Cloud.SetRoute(sandbox.PrivateSubnet, "nat-1")
	r.Await(core.Waiting, core.NATPending)
	r.Cloud.SetGateway("nat-1", "failed")
	r.Await(core.Halted, core.NATFailed)
	assert.Empty(t, r.Cloud.Fleets())

	r.Cloud.SetGateway("nat-1", "available")
	r.Await(core.Steady, core.FleetReady)
	assert.Contains(t, r.History(), "goes out through "+sandbox.InternetGateway)
}

func TestReplacedInstancesStayWhileNoOtherFleetServes(t *testing.T) {
	r := rig.New(t)
	old := r.Serving(r.Spot(rig.OldImage, 3))
	release := r.Hold()
	r.Submit(r.Spot(rig.NewImage, 3))
	r.AwaitCommands(1)

	r.Cloud.SetImage(rig.NewImage, sandbox.Image{Impaired: true})
	r.Cloud.CancelFleet(r.Cloud.LiveFleets()[0].ID, true)
	r.Await(core.Waiting, core.ChecksPending)
	release()
	r.Eventually("the begun drain to end", func() bool { return len(r.Cloud.Instances(old.ID)) == 2 })
	r.AfterMore("DescribeInstanceStatus")
	assert.Len(t, r.Cloud.Commands(), 1)

	r.Cloud.SetImage(rig.NewImage, sandbox.Image{})
	r.Control(0, "wait")
	r.Only(rig.NewImage, 3)
}

func TestReplacedInstancesStayWhileTheNewFleetIsShort(t *testing.T) {
	r := rig.New(t)
	old := r.Serving(r.Spot(rig.OldImage, 3))
	release := r.Hold()
	r.Submit(r.Spot(rig.NewImage, 3))
	r.AwaitCommands(1)

	r.Cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	r.Cloud.SetImage(rig.NewImage, sandbox.Image{Limited: true})
	r.Cloud.Interrupt(r.Cloud.Instances(r.Cloud.LiveFleets()[0].ID)[0].ID)
	r.Await(core.Waiting, core.CapacityPending)
	release()
	r.Eventually("the begun drain to end", func() bool { return len(r.Cloud.Instances(old.ID)) == 2 })
	r.AfterMore("DescribeFleets")
	assert.Len(t, r.Cloud.Commands(), 1)

	r.Cloud.SetImage(rig.NewImage, sandbox.Image{})
	r.Control(0, "wait")
	r.Only(rig.NewImage, 3)
}

func TestAFleetThatNeverHadAnInstanceIsNothingToFallBackOn(t *testing.T) {
	r := rig.New(t)
	r.Cloud.SetImage(rig.OldImage, sandbox.Image{Limited: true})
	r.Cloud.SetImage(rig.NewImage, sandbox.Image{Limited: true, Limit: 1})
	r.Apply(rig.ExitHalted, r.Spot(rig.OldImage, 2).With("ready", "{timeout: 1s}"))
	r.Apply(rig.ExitHalted, r.Spot(rig.NewImage, 2).With("ready", "{timeout: 1s}"))
	assert.Len(t, r.Cloud.Instances(""), 1)

	r.Cloud.SetImage(rig.NewImage, sandbox.Image{})
	r.Await(core.Steady, core.FleetReady)
	r.Only(rig.NewImage, 2)
}

func TestASpecThatCannotBeResolvedStillOvertakesAReplacement(t *testing.T) {
	r := rig.New(t)
	old := r.Serving(r.Spot(rig.OldImage, 1))
	r.Cloud.SetImage(rig.NewImage, sandbox.Image{Impaired: true})
	r.Submit(r.Spot(rig.NewImage, 1))
	r.Await(core.Waiting, core.ChecksPending)
	assert.Equal(t, core.ConfigUnresolved, r.Apply(rig.ExitHalted, r.Spot("resolve:ssm:/missing", 1)).Reason)
	r.Eventually("its drain", func() bool { return len(r.Cloud.Instances("")) == 1 })
	assert.Equal(t, old, r.Only(rig.OldImage, 1))
}
