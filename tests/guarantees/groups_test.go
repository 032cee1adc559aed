package guarantees_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/guarantees"
)

// roller is a careless tool with a group of two ECS hosts, one in each zone.
type roller struct {
	script
	groups *autoscaling.Client
	hosts  []string
}

const rolled = "web"

func newRoller(t *testing.T) roller {
	t.Helper()
	r := roller{script: newScript(t)}
	r.groups = autoscaling.NewFromConfig(r.cloud.Config())
	*r.terms = guarantees.Terms{Budget: 2, Groups: []string{rolled}}
	zones := []string{sandbox.Region + "a", sandbox.Region + "b"}
	for _, zone := range zones {
		id := r.cloud.AddInstance(sandbox.Instance{Group: rolled, Zone: zone})
		r.cloud.AddHost("prod", id)
		r.hosts = append(r.hosts, id)
	}
	r.cloud.KeepGroup(sandbox.Group{Name: rolled, Desired: 2, Max: 4, Zones: zones, Cluster: "prod"})
	return r
}

func (r roller) resize(desired int32) {
	_, err := r.groups.SetDesiredCapacity(r.Context(), &autoscaling.SetDesiredCapacityInput{AutoScalingGroupName: aws.String(rolled), DesiredCapacity: &desired})
	require.NoError(r, err)
	for range 3 {
		r.cloud.Members(rolled) // Each look at an instant cloud moves it on a step.
	}
}

func (r roller) drainHost(id string) {
	input := &ecs.UpdateContainerInstancesStateInput{Cluster: aws.String("prod"), ContainerInstances: []string{r.cloud.Host(id).ARN}, Status: "DRAINING"}
	_, err := ecs.NewFromConfig(r.cloud.Config()).UpdateContainerInstancesState(r.Context(), input)
	require.NoError(r, err)
}

func (r roller) letGo(id string) {
	input := &autoscaling.TerminateInstanceInAutoScalingGroupInput{InstanceId: &id, ShouldDecrementDesiredCapacity: aws.Bool(true)}
	_, err := r.groups.TerminateInstanceInAutoScalingGroup(r.Context(), input)
	require.NoError(r, err)
}

func TestTheCheckersOfRolls(t *testing.T) {
	for name, test := range map[string]struct {
		play           func(roller)
		broken, detail string
	}{
		"a careful roll": {play: func(r roller) {
			r.terms.MinServing, r.terms.MaxDesired, r.terms.OneZone, r.terms.Finished = 2, 3, true, true
			r.resize(3)
			r.drainHost(r.hosts[0])
			r.letGo(r.hosts[0])
		}},
		"another's group": {func(r roller) {
			r.terms.Groups = nil
			r.resize(3)
		}, "Owned", "touched web"},
		"a host that still has a task": {func(r roller) {
			r.cloud.AddTask(sandbox.Task{InstanceID: r.hosts[0]})
			r.letGo(r.hosts[0])
		}, "Proven", "was terminated while its task"},
		"a group left to pick": {func(r roller) { r.resize(1) }, "Proven", "lowered to 1 while it had 2"},
		"a reboot under a task": {func(r roller) {
			r.cloud.AddTask(sandbox.Task{InstanceID: r.hosts[0]})
			input := &ssm.SendCommandInput{InstanceIds: r.hosts[:1], DocumentName: aws.String("AWS-RunShellScript"), Comment: aws.String("interlock reboot 1")}
			_, err := ssm.NewFromConfig(r.cloud.Config()).SendCommand(r.Context(), input)
			require.NoError(r, err)
		}, "Proven", "was patched while its task"},
		"a drain before the replacement": {func(r roller) {
			r.terms.MinServing = 2
			r.drainHost(r.hosts[0])
		}, "Ready", "only 1 others"},
		"too great a surge": {func(r roller) {
			r.terms.MaxDesired = 3
			r.resize(4)
		}, "Bounded", "to 4, above 3"},
		"two zones at once": {func(r roller) {
			r.terms.OneZone = true
			r.drainHost(r.hosts[0])
			r.drainHost(r.hosts[1])
		}, "Bounded", "was out in"},
		"a surge that stays": {func(r roller) {
			r.terms.Finished = true
			r.resize(3)
		}, "Live", "desired capacity of 3"},
		"a process that stays suspended": {func(r roller) {
			r.terms.Finished = true
			_, err := r.groups.SuspendProcesses(r.Context(), &autoscaling.SuspendProcessesInput{AutoScalingGroupName: aws.String(rolled), ScalingProcesses: []string{"AZRebalance"}})
			require.NoError(r, err)
		}, "Live", "[AZRebalance] suspended"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRoller(t)
			test.play(r)
			r.expect(test.broken, test.detail)
		})
	}
}
