package sandbox_test

import (
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// stage is a cluster with two revisions, web:1 and web:2, for a service named web.
type stage struct {
	*testing.T
	cloud *sandbox.Cloud
	ecs   *ecs.Client
	hosts []string
}

func newStage(t *testing.T, options sandbox.Options, hosts, tasksPerHost int) stage {
	t.Helper()
	cloud, client, ids := startCluster(t, options, hosts)
	for _, id := range ids {
		cloud.SetHostCapacity(id, 256*tasksPerHost, 512*tasksPerHost)
	}
	for _, image := range []string{"web:old", "web:new"} {
		cloud.AddTaskDefinition(sandbox.TaskDefinition{Family: "web", Image: image, CPU: 256, Memory: 512, HealthCheck: true})
	}
	return stage{t, cloud, client, ids}
}

func (s stage) add(service sandbox.Service) {
	service.Cluster, service.Name, service.TaskDefinition = *cluster, "web", "web:1"
	s.cloud.AddService(service)
}

func (s stage) update(in ecs.UpdateServiceInput) *types.Service {
	in.Cluster, in.Service = cluster, aws.String("web")
	reply, err := s.ecs.UpdateService(s.Context(), &in)
	require.NoError(s, err)
	return reply.Service
}

func (s stage) deploy() *types.Service {
	return s.update(ecs.UpdateServiceInput{TaskDefinition: aws.String("web:2")})
}

func (s stage) service() types.Service {
	reply, err := s.ecs.DescribeServices(s.Context(), &ecs.DescribeServicesInput{Cluster: cluster, Services: []string{"web"}})
	require.NoError(s, err)
	return reply.Services[0]
}

func (s stage) describe(task sandbox.Task) types.Task {
	reply, err := s.ecs.DescribeTasks(s.Context(), &ecs.DescribeTasksInput{Cluster: cluster, Tasks: []string{task.ARN}})
	require.NoError(s, err)
	return reply.Tasks[0]
}

func (s stage) all() []sandbox.Task { return s.cloud.ServiceTasks(*cluster, "web") }

func (s stage) tasks(desired, last string) []sandbox.Task {
	return slices.DeleteFunc(s.all(), func(t sandbox.Task) bool { return t.Desired != desired || t.Last != last })
}

func (s stage) rolloutState() string {
	return s.cloud.Service(*cluster, "web").Deployments[0].RolloutState
}

func (s stage) command(comment string, task sandbox.Task) {
	require.NoError(s, errOf(ssm.NewFromConfig(plain(s.cloud)).SendCommand(s.Context(), &ssm.SendCommandInput{
		DocumentName: aws.String("AWS-RunShellScript"), InstanceIds: []string{task.InstanceID}, Comment: &comment,
		Parameters: map[string][]string{"commands": {"# " + task.ARN}},
	})))
}

func (s stage) stop(task sandbox.Task) {
	require.NoError(s, errOf(s.ecs.StopTask(s.Context(), &ecs.StopTaskInput{Cluster: cluster, Task: &task.ARN})))
}

func TestStuckTasksHoldTheRoomThatADeploymentNeeds(t *testing.T) {
	s := newStage(t, sandbox.Options{}, 5, 3)
	s.add(sandbox.Service{Desired: 15, MinPercent: 50, MaxPercent: 600})
	for _, id := range s.hosts {
		s.cloud.SetECSAgent(id, sandbox.AgentMissesSignals)
	}
	old := s.all()
	s.update(ecs.UpdateServiceInput{TaskDefinition: aws.String("web:2"), DesiredCount: aws.Int32(3)})
	assert.Len(t, s.tasks("STOPPED", "RUNNING"), 13, "the percentages keep two")

	// In the incident all fifteen were told to stop, and one did.
	for _, task := range old {
		s.cloud.EditTask(task.ARN, func(t *sandbox.Task) { t.Desired = "STOPPED" })
	}
	s.cloud.EditTask(old[0].ARN, func(t *sandbox.Task) { t.Last = "STOPPED" })

	stuck, shown := s.tasks("STOPPED", "RUNNING"), s.service()
	require.Len(t, stuck, 14)
	assert.Equal(t, []int32{3, 1, 2}, []int32{shown.DesiredCount, shown.RunningCount, shown.PendingCount})
	assert.Contains(t, *shown.Events[0].Message, "(service web) was unable to place a task")
	assert.NotNil(t, s.describe(stuck[0]).StoppingAt)
	assert.Nil(t, s.describe(s.tasks("RUNNING", "PROVISIONING")[0]).ContainerInstanceArn)
	listed, err := s.ecs.ListTasks(t.Context(), &ecs.ListTasksInput{Cluster: cluster, ServiceName: aws.String("web")})
	require.NoError(t, err)
	assert.Len(t, listed.TaskArns, 3)

	s.stop(stuck[0])
	assert.Equal(t, stuck, s.tasks("STOPPED", "RUNNING"))
	s.command("interlock kill a", stuck[0])
	s.command("interlock kill b", stuck[1])
	assert.Equal(t, "COMPLETED", s.rolloutState())
	assert.Len(t, s.tasks("STOPPED", "RUNNING"), 12, "ECS is content with old tasks still running")
}

func TestADeploymentKeepsToItsPercentages(t *testing.T) {
	for name, test := range map[string]struct{ min, max, room, fewest, most int }{
		"with room to spare":  {100, 200, 8, 4, 8},
		"a little at a time":  {100, 125, 8, 4, 5},
		"with no extra tasks": {50, 100, 8, 2, 4},
		"on a full host":      {75, 200, 4, 3, 8},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, sandbox.Options{BootTime: time.Millisecond, StopTime: time.Millisecond}, 1, test.room)
			s.add(sandbox.Service{Desired: 4, MinPercent: test.min, MaxPercent: test.max})
			s.deploy()
			soon(t, func() bool { return s.rolloutState() == "COMPLETED" })

			wanted, running, fewest, most := map[string]bool{}, map[string]bool{}, 4, 0
			for _, change := range s.cloud.Record().Changes {
				switch task := change.Task; {
				case task == nil:
				case task.Desired == "STOPPED":
					delete(wanted, task.ARN)
					delete(running, task.ARN)
					fewest = min(fewest, len(running))
				case task.Last == "RUNNING":
					wanted[task.ARN], running[task.ARN] = true, true
				default:
					wanted[task.ARN] = true
				}
				most = max(most, len(wanted))
			}
			assert.Equal(t, []int{test.fewest, test.most}, []int{fewest, most})
		})
	}
}

func TestOnlyAnotherDefinitionOrForceStartsADeployment(t *testing.T) {
	s := newStage(t, sandbox.Options{BootTime: time.Hour}, 0, 0)
	s.add(sandbox.Service{Desired: 2, Fargate: true})
	first := s.deploy().Deployments[0]
	assert.Equal(t, first.Id, s.deploy().Deployments[0].Id)
	task := s.describe(s.tasks("RUNNING", "PENDING")[0])
	assert.Equal(t, []string{*first.Id, *first.TaskDefinition, "FARGATE", "256"}, []string{*task.StartedBy, *task.TaskDefinitionArn, string(task.LaunchType), *task.Cpu})
	assert.Len(t, s.update(ecs.UpdateServiceInput{ForceNewDeployment: true}).Deployments, 3)

	err := errOf(s.ecs.UpdateService(t.Context(), &ecs.UpdateServiceInput{Cluster: cluster, Service: aws.String("web"), TaskDefinition: aws.String("web:3")}))
	assert.Equal(t, "ClientException", codeOf(t, err))
}

func TestTheBreakerRollsBack(t *testing.T) {
	for reason, image := range map[string]sandbox.ContainerImage{"CannotPullContainerError": {Unpullable: true}, "health checks": {Unhealthy: true}} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			s := newStage(t, sandbox.Options{}, 1, 4)
			s.add(sandbox.Service{Desired: 2, Breaker: true, Rollback: true})
			s.cloud.SetContainerImage("web:new", image)
			old, before := s.all(), s.deploy().Deployments[1]
			var shown []types.Deployment
			soon(t, func() bool { shown = s.service().Deployments; return *shown[0].Id == *before.Id })
			assert.Contains(t, *shown[0].RolloutStateReason, "rolling back")
			assert.Equal(t, types.DeploymentRolloutStateFailed, shown[1].RolloutState)
			assert.Contains(t, *s.describe(s.all()[2]).StoppedReason, reason)
			soon(t, func() bool { return s.rolloutState() == "COMPLETED" })
			assert.Equal(t, old, s.tasks("RUNNING", "RUNNING"))
		})
	}
}

func TestAProtectedTaskHoldsADeploymentUp(t *testing.T) {
	s := newStage(t, sandbox.Options{}, 1, 4)
	s.add(sandbox.Service{Desired: 2})
	protected := s.all()[0]
	s.cloud.EditTask(protected.ARN, func(t *sandbox.Task) { t.Protected = true })
	s.deploy()
	assert.Equal(t, "IN_PROGRESS", s.rolloutState())
	s.stop(protected)
	assert.Equal(t, "COMPLETED", s.rolloutState())
}

func TestATaskLeavesItsTargetGroupBeforeItStops(t *testing.T) {
	s := newStage(t, sandbox.Options{}, 1, 2)
	group := s.cloud.AddTargetGroup("web", time.Hour+time.Millisecond)
	s.add(sandbox.Service{Desired: 2, TargetGroup: group})
	s.cloud.EditService(*cluster, "web", func(s *sandbox.Service) { s.Desired = 1 })
	assert.Len(t, s.tasks("STOPPED", "RUNNING"), 1)

	reply, err := elb.NewFromConfig(plain(s.cloud)).DescribeTargetGroupAttributes(t.Context(),
		&elb.DescribeTargetGroupAttributesInput{TargetGroupArn: s.service().LoadBalancers[0].TargetGroupArn})
	require.NoError(t, err)
	assert.Equal(t, "3601", *reply.Attributes[0].Value)
}

func TestWhatEachAgentTakesToStopATask(t *testing.T) {
	for agent, steps := range map[sandbox.Agent]int{
		sandbox.AgentWell: 0, sandbox.AgentMissesSignals: 1, sandbox.AgentHung: 2, sandbox.AgentDisconnected: 2, sandbox.AgentDead: 3,
	} {
		s := newStage(t, sandbox.Options{}, 1, 1)
		s.add(sandbox.Service{Desired: 1})
		s.cloud.SetECSAgent(s.hosts[0], agent)
		task := s.all()[0]
		s.stop(task)
		for i, comment := range []string{"interlock kill a", "interlock restart a", "interlock kill b"} {
			assert.Equal(t, i >= steps, s.all()[0].Last == "STOPPED", "%q after %d commands", agent, i)
			s.command(comment, task)
		}
	}
}

func TestADeadHostKeepsItsTasksUntilItIsDeregistered(t *testing.T) {
	s := newStage(t, sandbox.Options{}, 1, 2)
	s.add(sandbox.Service{Desired: 2})
	s.cloud.SetECSAgent(s.hosts[0], sandbox.AgentDead)
	s.cloud.SetHostStatus(s.hosts[0], "DRAINING")
	assert.Len(t, s.tasks("RUNNING", "PROVISIONING"), 2)

	require.NoError(t, errOf(ec2.NewFromConfig(plain(s.cloud)).TerminateInstances(t.Context(), &ec2.TerminateInstancesInput{InstanceIds: s.hosts})))
	s.cloud.AddHost(*cluster, s.cloud.AddInstance(sandbox.Instance{}))
	soon(t, func() bool { return len(s.tasks("STOPPED", "RUNNING")) == 2 })
	connected, err := s.ecs.ListContainerInstances(t.Context(), &ecs.ListContainerInstancesInput{Cluster: cluster, Filter: aws.String("agentConnected == true")})
	require.NoError(t, err)
	assert.Equal(t, []string{s.cloud.Host(s.tasks("RUNNING", "RUNNING")[0].InstanceID).ARN}, connected.ContainerInstanceArns)

	in := &ecs.DeregisterContainerInstanceInput{Cluster: cluster, ContainerInstance: aws.String(s.cloud.Host(s.hosts[0]).ARN)}
	require.Error(t, errOf(s.ecs.DeregisterContainerInstance(t.Context(), in)))
	in.Force = aws.Bool(true)
	require.NoError(t, errOf(s.ecs.DeregisterContainerInstance(t.Context(), in)))
	assert.Len(t, s.tasks("STOPPED", "STOPPED"), 2)
}

func TestADefinitionIsGivenBackWhole(t *testing.T) {
	s := newStage(t, sandbox.Options{}, 0, 0)
	in := &ecs.RegisterTaskDefinitionInput{
		Family: aws.String("web"), NetworkMode: types.NetworkModeAwsvpc, Tags: []types.Tag{{Key: aws.String("team"), Value: aws.String("a")}},
		ContainerDefinitions: []types.ContainerDefinition{{Image: aws.String("web:3"), Cpu: 128, StopTimeout: aws.Int32(9), Command: []string{"serve"}}},
	}
	require.NoError(t, errOf(s.ecs.RegisterTaskDefinition(t.Context(), in)))
	d := s.cloud.TaskDefinitions()[2]
	assert.Equal(t, sandbox.TaskDefinition{
		ARN: d.ARN, Family: "web", Revision: 3, Image: "web:3", CPU: 128, StopTimeout: 9 * time.Second, Tags: sandbox.Tags{"team": "a"},
	}, d)
	for _, name := range []string{"web", "web:3", d.ARN} {
		got, err := s.ecs.DescribeTaskDefinition(t.Context(), &ecs.DescribeTaskDefinitionInput{TaskDefinition: &name, Include: []types.TaskDefinitionField{"TAGS"}})
		require.NoError(t, err)
		assert.Equal(t, in.ContainerDefinitions, got.TaskDefinition.ContainerDefinitions)
		assert.Equal(t, in.NetworkMode, got.TaskDefinition.NetworkMode)
		assert.Equal(t, in.Tags, got.Tags)
	}
	assert.ErrorContains(t, errOf(s.ecs.DescribeTaskDefinition(t.Context(), &ecs.DescribeTaskDefinitionInput{TaskDefinition: aws.String("web:4")})), "Unable to describe")
}

func TestServicesComeTenAtATime(t *testing.T) {
	s := newStage(t, sandbox.Options{}, 0, 0)
	for _, name := range "abcdefghijk" {
		s.cloud.AddService(sandbox.Service{Cluster: *cluster, Name: string(name), TaskDefinition: "web:1", Tags: sandbox.Tags{"team": "a"}})
	}
	listed, err := s.ecs.ListServices(t.Context(), &ecs.ListServicesInput{Cluster: cluster})
	require.NoError(t, err)
	require.Len(t, listed.ServiceArns, 10)

	in := &ecs.DescribeServicesInput{Cluster: cluster, Services: append(listed.ServiceArns, "gone"), Include: []types.ServiceField{"TAGS"}}
	require.Error(t, errOf(s.ecs.DescribeServices(t.Context(), in)))
	in.Services = in.Services[1:]
	described, err := s.ecs.DescribeServices(t.Context(), in)
	require.NoError(t, err)
	assert.Len(t, described.Services[0].Tags, 1)
	assert.Equal(t, "MISSING", *described.Failures[0].Reason)
}

func TestALargeServiceIsDeployed(t *testing.T) {
	s := newStage(t, sandbox.Options{}, 250, 24)
	s.add(sandbox.Service{Desired: 5000})
	s.deploy()
	assert.Equal(t, "COMPLETED", s.rolloutState())
	assert.Len(t, s.tasks("STOPPED", "STOPPED"), 5000)
}
