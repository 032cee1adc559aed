package guarantees_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/guarantees"
)

// script is a careless tool, which makes real calls.
type script struct {
	*testing.T
	cloud *sandbox.Cloud
	ec2   *ec2.Client
	terms *guarantees.Terms
}

func newScript(t *testing.T) script {
	t.Helper()
	cloud, err := sandbox.Start(t.Context(), sandbox.Options{})
	require.NoError(t, err)
	t.Cleanup(cloud.Close)
	return script{t, cloud, ec2.NewFromConfig(cloud.Config()), &guarantees.Terms{Commands: true, Budget: 1}}
}

// expect checks that the history breaks one guarantee in one way, or with "" none.
func (s script) expect(broken, detail string) {
	violations := guarantees.Check(s.cloud.Record(), *s.terms)
	assert.Equal(s, broken == "", len(violations) == 0, "%v", violations)
	for _, violation := range violations {
		assert.Equal(s, broken, violation.Guarantee)
		assert.Contains(s, violation.Detail, detail)
	}
}

func (s script) launch(image, subnet string) string {
	reply, err := s.ec2.RequestSpotFleet(s.Context(), &ec2.RequestSpotFleetInput{SpotFleetRequestConfig: &types.SpotFleetRequestConfigData{
		IamFleetRole: aws.String("arn:role"), TargetCapacity: aws.Int32(2),
		LaunchSpecifications: []types.SpotFleetLaunchSpecification{{ImageId: &image, SubnetId: &subnet}},
	}})
	require.NoError(s, err)
	s.cloud.Fleets() // Each look at an instant cloud moves it on a step.
	return *reply.SpotFleetRequestId
}

func (s script) cancel(fleet string, terminate bool) {
	_, err := s.ec2.CancelSpotFleetRequests(s.Context(), &ec2.CancelSpotFleetRequestsInput{SpotFleetRequestIds: []string{fleet}, TerminateInstances: &terminate})
	require.NoError(s, err)
}

func (s script) drain(instance string) {
	_, err := ssm.NewFromConfig(s.cloud.Config()).SendCommand(s.Context(), &ssm.SendCommandInput{DocumentName: aws.String("AWS-RunShellScript"), InstanceIds: []string{instance}})
	require.NoError(s, err)
}

func (s script) terminate(instance string) {
	_, err := s.ec2.TerminateInstances(s.Context(), &ec2.TerminateInstancesInput{InstanceIds: []string{instance}})
	require.NoError(s, err)
}

// shrink has the world take a fleet down to a size.
func (s script) shrink(fleet string, size int) {
	s.cloud.EditFleet(fleet, func(f *sandbox.Fleet) { f.Target.Spot = float64(size) })
	for _, instance := range s.cloud.Instances(fleet)[size:] {
		s.cloud.Interrupt(instance.ID)
	}
}

// missInterruption scales in by one, though AWS has taken the other.
func (s script) missInterruption(fleet string) {
	instances := s.cloud.Instances(fleet)
	s.cloud.EditFleet(fleet, func(f *sandbox.Fleet) { f.Target.Spot = 1 })
	s.cloud.Interrupt(instances[0].ID)
	s.drain(instances[1].ID)
	s.terminate(instances[1].ID)
}

// resizeDuringDrain changes a fleet's target while the commands for one of its instances are on their way.
func (s script) resizeDuringDrain(fleet string, from, to float64) {
	id := s.cloud.Instances(fleet)[0].ID
	s.cloud.EditFleet(fleet, func(f *sandbox.Fleet) { f.Target.Spot = from })
	s.cloud.Inject(sandbox.Fault{Action: "SendCommand", Mode: sandbox.Late, Times: 1, Delay: 200 * time.Millisecond})
	once := func(o *ssm.Options) { o.RetryMaxAttempts = 1 }
	_, err := ssm.NewFromConfig(s.cloud.Config(), once).SendCommand(s.Context(), &ssm.SendCommandInput{DocumentName: aws.String("AWS-RunShellScript"), InstanceIds: []string{id}})
	require.Error(s, err)
	s.cloud.EditFleet(fleet, func(f *sandbox.Fleet) { f.Target.Spot = to })
	require.Eventually(s, func() bool { return s.cloud.Stragglers() == 0 }, time.Minute, 10*time.Millisecond)
	s.terminate(id)
}

// replaced returns the instances of a fleet that was rightly cancelled.
func (s script) replaced(old string) (string, string) {
	s.launch("ami-new", sandbox.PublicSubnet)
	s.cancel(old, false)
	instances := s.cloud.Instances(old)
	return instances[0].ID, instances[1].ID
}

func (s script) cancelAfterInterruption(old string) {
	lost := s.cloud.Instances(s.launch("ami-new", sandbox.PublicSubnet))[0].ID
	s.cloud.SetImage("ami-new", sandbox.Image{Limited: true, Limit: 1})
	s.cloud.Interrupt(lost)
	s.cancel(old, false)
}

func TestEachCheckerFailsOnABadHistory(t *testing.T) {
	for _, test := range []struct {
		name, broken, detail string
		play                 func(s script, old string)
	}{
		{"a careful replacement", "", "", func(s script, old string) {
			a, b := s.replaced(old)
			s.drain(a)
			s.terminate(a)
			s.drain(b)
			s.terminate(b)
		}},
		{"cancelling a foreign fleet", "Owned", "somebody else's", func(s script, _ string) {
			s.cancel(s.cloud.AddSpotFleet("ami-theirs", 1, nil), false)
		}},
		{"terminating with no drain", "Proven", "before its commands", func(s script, old string) {
			a, _ := s.replaced(old)
			s.terminate(a)
		}},
		{"ignoring an exit code", "Proven", "before its commands", func(s script, old string) {
			s.cloud.OnCommand(func(sandbox.Command) sandbox.Result { return sandbox.Result{ExitCode: 1} })
			a, _ := s.replaced(old)
			s.drain(a)
			s.terminate(a)
		}},
		{"terminating a protected instance", "Proven", "protected", func(s script, old string) {
			a, _ := s.replaced(old)
			s.cloud.EditInstance(a, func(i *sandbox.Instance) { i.Tags["interlock:protect"] = "true" })
			s.drain(a)
			s.terminate(a)
		}},
		{"terminating what is needed", "Proven", "needed it", func(s script, old string) {
			id := s.cloud.Instances(old)[0].ID
			s.drain(id)
			s.terminate(id)
		}},
		{"terminating what was surplus when its commands were sent", "", "", func(s script, old string) { s.resizeDuringDrain(old, 1, 2) }},
		{"terminating what was needed when its commands were sent", "Proven", "needed it", func(s script, old string) { s.resizeDuringDrain(old, 2, 3) }},
		{"terminating what an interruption has made needed", "Proven", "needed it", script.missInterruption},
		{"the same, before that could be noticed", "", "", func(s script, old string) {
			s.terms.Unnoticed = time.Hour
			s.missInterruption(old)
		}},
		{"terminating a named instance that is needed", "", "", func(s script, old string) {
			id := s.cloud.Instances(old)[0].ID
			s.terms.Named = []string{id}
			s.terminate(id)
		}},
		{"terminating a busy instance", "Proven", "busy", func(s script, old string) {
			a, _ := s.replaced(old)
			s.drain(a)
			require.True(s, s.cloud.SetBusy(a, true))
			s.terminate(a)
		}},
		{"terminating busy instances that are named or waived", "", "", func(s script, old string) {
			a, b := s.replaced(old)
			s.terms.Named, s.terms.Waived = []string{a}, []string{b}
			require.True(s, s.cloud.SetBusy(a, true) && s.cloud.SetBusy(b, true))
			s.terminate(a)
			s.terminate(b)
		}},
		{"terminating an impaired instance that is needed", "", "", func(s script, old string) {
			id := s.cloud.Instances(old)[0].ID
			s.terms.MinReady = 2
			s.cloud.Impair(id, true)
			s.drain(id)
			s.terminate(id)
		}},
		{"cancelling with termination", "Proven", "undrained", func(s script, old string) {
			s.launch("ami-new", sandbox.PublicSubnet)
			s.cancel(old, true)
		}},
		{"letting AWS pick", "Proven", "excess", func(s script, old string) {
			_, err := s.ec2.ModifySpotFleetRequest(s.Context(), &ec2.ModifySpotFleetRequestInput{SpotFleetRequestId: &old, TargetCapacity: aws.Int32(1)})
			require.NoError(s, err)
		}},
		{"launching with no way out", "Ready", "no way out", func(s script, _ string) { s.launch("ami-new", sandbox.PrivateSubnet) }},
		{"cancelling before the successor is ready", "Ready", "no ready fleet", func(s script, old string) {
			s.cloud.SetImage("ami-new", sandbox.Image{Impaired: true})
			s.replaced(old)
		}},
		{"cancelling when the successor has less than the old fleet", "Ready", "no ready fleet", func(s script, old string) {
			s.cloud.SetImage("ami-new", sandbox.Image{Limited: true, Limit: 1})
			s.replaced(old)
		}},
		{"cancelling after an interruption of the successor", "Ready", "no ready fleet", script.cancelAfterInterruption},
		{"the same, before it could be noticed", "", "", func(s script, old string) {
			s.terms.Unnoticed = time.Hour
			s.cancelAfterInterruption(old)
		}},
		{"cancelling when the successor is short, but has as much", "", "", func(s script, old string) {
			s.shrink(old, 1)
			s.cloud.SetImage("ami-new", sandbox.Image{Limited: true, Limit: 1})
			s.launch("ami-new", sandbox.PublicSubnet)
			s.cancel(old, false)
		}},
		{"cancelling an empty fleet when the successor has nothing", "Ready", "no ready fleet", func(s script, old string) {
			s.shrink(old, 0)
			s.cloud.SetImage("ami-new", sandbox.Image{Limited: true})
			s.launch("ami-new", sandbox.PublicSubnet)
			s.cancel(old, false)
		}},
		{"cancelling when neither has or wants anything", "", "", func(s script, old string) {
			s.shrink(old, 0)
			s.shrink(s.launch("ami-new", sandbox.PublicSubnet), 0)
			s.cancel(old, false)
		}},
		{"keeping to the least and the most", "", "", func(s script, old string) {
			s.terms.MinReady, s.terms.MaxUp = 3, 4
			s.cloud.AddSpotFleet("ami-theirs", 5, sandbox.Tags{"interlock:name": "theirs"})
			a, _ := s.replaced(old)
			s.drain(a)
			s.terminate(a)
		}},
		{"leaving too little", "Ready", "left 2 ready, below 3", func(s script, old string) {
			s.terms.MinReady = 3
			a, b := s.replaced(old)
			s.cloud.Impair(b, true)
			s.drain(a)
			s.terminate(a)
		}},
		{"surging too far", "Bounded", "to 4, above 3", func(s script, old string) {
			s.terms.MaxUp = 3
			s.replaced(old)
		}},
		{"launching twice", "Once", "the same request", func(s script, _ string) { s.launch("ami-old", sandbox.PublicSubnet) }},
		{"draining two at once", "Bounded", "2 instances", func(s script, old string) {
			a, b := s.replaced(old)
			s.drain(a)
			s.drain(b)
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newScript(t)
			test.play(s, s.launch("ami-old", sandbox.PublicSubnet))
			s.expect(test.broken, test.detail)
		})
	}
}

// Checking must not cost more for each change in a long record.
func BenchmarkCheck(b *testing.B) {
	for _, size := range []int{1_000, 10_000} {
		record := sandbox.Record{Changes: []sandbox.Change{{By: "RequestSpotFleet", Fleet: &sandbox.Fleet{ID: "sfr-1", State: "active"}}}}
		for _, step := range []sandbox.Change{
			{Instance: &sandbox.Instance{State: "running", Checked: true}},
			{By: "TerminateInstances", Instance: &sandbox.Instance{State: "shutting-down", Ending: sandbox.EndedByCall}},
		} {
			for n := range size {
				instance := *step.Instance
				instance.ID, instance.FleetID, instance.Weight = strconv.Itoa(n), "sfr-1", 1
				record.Changes = append(record.Changes, sandbox.Change{By: step.By, Instance: &instance})
			}
		}
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			for b.Loop() {
				require.Len(b, guarantees.Check(record, guarantees.Terms{MinReady: 1, MaxUp: float64(size)}), 1, "only the last goes too far")
			}
		})
	}
}
