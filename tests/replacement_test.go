package tests

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

func TestANewTemplateVersionReplacesTheFleetOnce(t *testing.T) {
	r := newRig(t)
	old := r.serving(r.ec2(oldImage, 1))
	assert.Equal(t, "1", old.Launches[0].TemplateVersion, "$Latest is pinned")

	r.cloud.AddTemplateVersion(oldImage, sandbox.TemplateData{Image: newImage})
	r.relaunched(old.ID)
	r.afterMore("DescribeLaunchTemplateVersions")
	assert.Equal(t, "2", r.only(newImage, 1).Launches[0].TemplateVersion)
	assert.Len(t, r.cloud.Fleets(), 2)
}

func TestAnImageInAParameterIsPinnedAndFollowed(t *testing.T) {
	r := newRig(t)
	request := r.spot("resolve:ssm:/farm/image", 1)
	status := r.apply(exitHalted, request)
	assert.Equal(t, model.ConfigUnresolved, status.Reason)
	assert.Contains(t, status.Message, "/farm/image")

	r.cloud.SetParameter("/farm/image", oldImage)
	old := r.relaunched("")
	r.only(oldImage, 1)

	// What cannot be resolved changes nothing, and its value is not shown.
	r.cloud.SetParameter("/farm/image", "hunter2")
	assert.NotContains(t, r.await(model.Halted, model.ConfigUnresolved).Message, "hunter2")
	assert.Equal(t, old, r.only(oldImage, 1).ID)

	r.cloud.SetParameter("/farm/image", newImage)
	r.relaunched(old)
	r.only(newImage, 1)
}

func TestATemplateThatNamesAParameterIsCopiedAndClearedAway(t *testing.T) {
	r := newRig(t)
	r.cloud.SetParameter("/farm/image", oldImage)
	theirs := sandbox.TemplateData{Image: "resolve:ssm:/farm/image", InstanceType: "m5.large", UserData: "c3RhcnQ=", Interfaces: []sandbox.NIC{{SubnetID: sandbox.PublicSubnet, PublicAddress: "true"}}, Number: 1}
	r.cloud.AddTemplateVersion("worker", theirs)
	old := r.serving(r.ec2Of("worker", "$Default", 1))

	r.cloud.SetParameter("/farm/image", newImage)
	r.relaunched(old.ID)
	ours := theirs
	ours.Image = newImage
	assert.Equal(t, map[string]sandbox.TemplateData{"worker": theirs, "interlock-" + r.only(newImage, 1).Tags[model.TagLaunch] + "-0": ours}, r.cloud.Templates())

	r.terms.Destroyed = true
	r.control(0, "destroy", "--yes")
	assert.Equal(t, []string{"worker"}, slices.Collect(maps.Keys(r.cloud.Templates())))
}

func TestTemplatesAreKeptWithoutProofThatTheirFleetEnded(t *testing.T) {
	r := newRig(t)
	r.cloud.SetParameter("/farm/image", oldImage)
	r.cloud.AddTemplateVersion("worker", sandbox.TemplateData{Image: "resolve:ssm:/farm/image"})
	lost := r.serving(r.ec2Of("worker", "1", 1)).ID
	r.cloud.EditFleet(lost, func(f *sandbox.Fleet) { f.Forgotten = true })
	r.relaunched(lost)
	assert.Zero(t, r.cloud.Record().Count("DeleteLaunchTemplate"))
	assert.Contains(t, r.history(), "kept the launch templates")
}

func TestASpecAppliedInMidReplacementWins(t *testing.T) {
	t.Parallel()
	for name, image := range map[string]string{"a third": thirdImage, "the old one again": oldImage} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			old := r.serving(r.spot(oldImage, 2))
			r.cloud.SetImage(newImage, sandbox.Image{Impaired: true})
			overtaken := make(chan result)
			go func() { overtaken <- r.try(r.spot(newImage, 2).String(), "apply", "-f", "-", "--wait") }()
			r.await(model.Waiting, model.ChecksPending)

			r.apply(0, r.spot(image, 2))
			assert.Equal(t, image == oldImage, r.only(image, 2).ID == old.ID)
			assert.Contains(t, r.expect(exitFailed, <-overtaken).stderr, "before this spec had an outcome")
		})
	}
}

func TestASpecAppliedWhileALaunchIsUnansweredLeaksNothing(t *testing.T) {
	r := newRig(t)
	r.serving(r.spot(oldImage, 1))
	unanswered := r.cloud.Inject(sandbox.Fault{Action: "RequestSpotFleet", Mode: sandbox.HangAfter, Times: 1})
	r.submit(r.spot(newImage, 1))
	<-unanswered.Hit()
	require.NoError(t, temporal.SignalWorkflow(t.Context(), r.id, "", model.SignalApply, r.canonical(r.spot(thirdImage, 1))))
	r.stopWorker()
	r.startWorker()

	r.apply(0, r.spot(thirdImage, 1))
	r.only(thirdImage, 1)
	assert.Len(t, r.cloud.Fleets(), 3)
}

func TestAReplacementThatFailsLeavesTheOldFleet(t *testing.T) {
	r := newRig(t)
	old := r.serving(r.spot(oldImage, 1))
	r.cloud.SetImage(newImage, sandbox.Image{Invalid: true})
	assert.Contains(t, r.apply(exitHalted, r.spot(newImage, 1)).Message, "The image is not available")

	status := r.apply(exitHalted, r.spot("not-an-image", 1))
	assert.Equal(t, model.RequestRefused, status.Reason)
	assert.Contains(t, status.Message, "InvalidAMIID.Malformed")

	r.apply(0, r.spot(oldImage, 1))
	assert.Equal(t, old, r.only(oldImage, 1))
}

func TestAHaltQuotesWhyEC2LaunchesNothing(t *testing.T) {
	eachAPI(t, func(r *rig, api api) {
		r.cloud.SetImage(oldImage, sandbox.Image{Limited: true})
		r.apply(exitHalted, api.fleet(r, oldImage, 1).with("ready", "{timeout: 1s}"))
		r.awaitMessage("There is no Spot capacity")
	})
}

func TestTheOldFleetStaysUnlessItsSuccessorIsSeenReady(t *testing.T) {
	t.Parallel()
	for _, mode := range []sandbox.Mode{sandbox.Empty, sandbox.FailBefore, sandbox.Denied} {
		t.Run(string(mode), func(t *testing.T) {
			r := newRig(t)
			old := r.serving(r.spot(oldImage, 1))
			// The survey sees it ready once. The activity that cancels must see that for itself.
			r.cloud.Tune(func(o *sandbox.Options) { *o = sandbox.Options{PageSize: 10} })
			blind := r.cloud.Inject(sandbox.Fault{Action: "DescribeInstanceStatus", Mode: mode, Skip: 2})
			r.submit(r.spot(newImage, 1))
			r.eventually("several blind looks", func() bool { return blind.Hits() >= 3 })
			assert.True(t, r.cloud.Fleet(old.ID).Live())

			blind.Remove()
			r.relaunched(old.ID)
			r.only(newImage, 1)
		})
	}
}

func TestAFirstFleetThatIsNotReadyIsKeptAndRecovers(t *testing.T) {
	r := newRig(t)
	r.cloud.SetImage(oldImage, sandbox.Image{Limited: true, Limit: 1})
	status := r.apply(exitHalted, r.spot(oldImage, 2).with("ready", "{timeout: 1s}"))
	assert.Equal(t, model.FleetNotReady, status.Reason)
	r.afterMore("DescribeFleets")
	assert.Equal(t, status.Halt, r.status().Halt, "a halt keeps its id")

	r.cloud.SetImage(oldImage, sandbox.Image{})
	r.await(model.Steady, model.FleetReady)
	assert.Len(t, r.cloud.Fleets(), 1)
}

func TestNothingIsLaunchedIntoASubnetWithNoWayOut(t *testing.T) {
	r := newRig(t)
	private := r.spotOf("LaunchSpecifications: [{ImageId: ami-old, SubnetId: '"+sandbox.PublicSubnet+", "+sandbox.PrivateSubnet+"'}]", 1)
	r.submit(private)
	assert.Contains(t, r.await(model.Waiting, model.NoRoute).Message, sandbox.PrivateSubnet)
	r.cloud.SetGateway("nat-1", "pending")
	r.cloud.SetRoute(sandbox.PrivateSubnet, "nat-1")
	r.await(model.Waiting, model.NATPending)
	r.cloud.SetGateway("nat-1", "failed")
	r.await(model.Halted, model.NATFailed)
	assert.Empty(t, r.cloud.Fleets())

	r.cloud.SetGateway("nat-1", "available")
	r.await(model.Steady, model.FleetReady)
	assert.Contains(t, r.history(), "goes out through "+sandbox.InternetGateway)
}

func TestReplacedInstancesStayWhileNoOtherFleetServes(t *testing.T) {
	r := newRig(t)
	old := r.serving(r.spot(oldImage, 3))
	release := r.hold()
	r.submit(r.spot(newImage, 3))
	r.awaitCommands(1)

	r.cloud.SetImage(newImage, sandbox.Image{Impaired: true})
	r.cloud.CancelFleet(r.cloud.LiveFleets()[0].ID, true)
	r.await(model.Waiting, model.ChecksPending)
	release()
	r.eventually("the begun drain to end", func() bool { return len(r.cloud.Instances(old.ID)) == 2 })
	r.afterMore("DescribeInstanceStatus")
	assert.Len(t, r.cloud.Commands(), 1)

	r.cloud.SetImage(newImage, sandbox.Image{})
	r.control(0, "wait")
	r.only(newImage, 3)
}

func TestReplacedInstancesStayWhileTheNewFleetIsShort(t *testing.T) {
	r := newRig(t)
	old := r.serving(r.spot(oldImage, 3))
	release := r.hold()
	r.submit(r.spot(newImage, 3))
	r.awaitCommands(1)

	r.cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	r.cloud.SetImage(newImage, sandbox.Image{Limited: true})
	r.cloud.Interrupt(r.cloud.Instances(r.cloud.LiveFleets()[0].ID)[0].ID)
	r.await(model.Waiting, model.CapacityPending)
	release()
	r.eventually("the begun drain to end", func() bool { return len(r.cloud.Instances(old.ID)) == 2 })
	r.afterMore("DescribeFleets")
	assert.Len(t, r.cloud.Commands(), 1)

	r.cloud.SetImage(newImage, sandbox.Image{})
	r.control(0, "wait")
	r.only(newImage, 3)
}

func TestAFleetThatNeverHadAnInstanceIsNothingToFallBackOn(t *testing.T) {
	r := newRig(t)
	r.cloud.SetImage(oldImage, sandbox.Image{Limited: true})
	r.cloud.SetImage(newImage, sandbox.Image{Limited: true, Limit: 1})
	r.apply(exitHalted, r.spot(oldImage, 2).with("ready", "{timeout: 1s}"))
	r.apply(exitHalted, r.spot(newImage, 2).with("ready", "{timeout: 1s}"))
	assert.Len(t, r.cloud.Instances(""), 1)

	r.cloud.SetImage(newImage, sandbox.Image{})
	r.await(model.Steady, model.FleetReady)
	r.only(newImage, 2)
}

func TestASpecThatCannotBeResolvedStillOvertakesAReplacement(t *testing.T) {
	r := newRig(t)
	old := r.serving(r.spot(oldImage, 1))
	r.cloud.SetImage(newImage, sandbox.Image{Impaired: true})
	r.submit(r.spot(newImage, 1))
	r.await(model.Waiting, model.ChecksPending)
	assert.Equal(t, model.ConfigUnresolved, r.apply(exitHalted, r.spot("resolve:ssm:/missing", 1)).Reason)
	r.eventually("its drain", func() bool { return len(r.cloud.Instances("")) == 1 })
	assert.Equal(t, old, r.only(oldImage, 1))
}
