package sandbox_test

import (
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

var cluster = aws.String("prod")

func startCluster(t *testing.T, options sandbox.Options, hosts int) (*sandbox.Cloud, *ecs.Client, []string) {
	t.Helper()
	cloud, _ := start(t, options)
	ids := addInstances(cloud, hosts, sandbox.Instance{})
	for _, id := range ids {
		cloud.AddHost(*cluster, id)
	}
	return cloud, ecs.NewFromConfig(plain(cloud)), ids
}

func draining(arns ...string) *ecs.UpdateContainerInstancesStateInput {
	return &ecs.UpdateContainerInstancesStateInput{Cluster: cluster, ContainerInstances: arns, Status: types.ContainerInstanceStatusDraining}
}

func TestATaskToldToStopIsHiddenWhileItRuns(t *testing.T) {
	cloud, client, ids := startCluster(t, sandbox.Options{StopTime: time.Hour}, 1)
	host, task := cloud.Host(ids[0]).ARN, cloud.AddTask(sandbox.Task{InstanceID: ids[0], Service: "api"})
	require.NoError(t, errOf(client.UpdateContainerInstancesState(t.Context(), draining(host))))

	hosts, err := client.DescribeContainerInstances(t.Context(), &ecs.DescribeContainerInstancesInput{Cluster: cluster, ContainerInstances: []string{host, "gone"}})
	require.NoError(t, err)
	assert.Equal(t, "DRAINING", *hosts.ContainerInstances[0].Status)
	assert.Zero(t, hosts.ContainerInstances[0].RunningTasksCount)
	assert.Equal(t, "MISSING", *hosts.Failures[0].Reason)
	for desired, arns := range map[types.DesiredStatus][]string{"": nil, types.DesiredStatusStopped: {task}} {
		listed, err := client.ListTasks(t.Context(), &ecs.ListTasksInput{Cluster: cluster, ContainerInstance: &host, DesiredStatus: desired})
		require.NoError(t, err)
		assert.ElementsMatch(t, arns, listed.TaskArns)
	}
	tasks, err := client.DescribeTasks(t.Context(), &ecs.DescribeTasksInput{Cluster: cluster, Tasks: []string{task}})
	require.NoError(t, err)
	got := tasks.Tasks[0]
	assert.Equal(t, []string{"RUNNING", "service:api", host}, []string{*got.LastStatus, *got.Group, *got.ContainerInstanceArn})

	cloud.Tune(func(o *sandbox.Options) { o.StopTime = 0 })
	assert.Equal(t, "STOPPED", cloud.Tasks(ids[0])[0].Last)
}

func TestWhatHoldsADrainUp(t *testing.T) {
	for name, task := range map[string]sandbox.Task{
		"standalone": {}, "protected": {Service: "api", Protected: true}, "stuck": {Service: "api", Stuck: true}, "held": {Service: "api", Hold: true},
	} {
		t.Run(name, func(t *testing.T) {
			cloud, _, ids := startCluster(t, sandbox.Options{}, 1)
			task.InstanceID = ids[0]
			arn := cloud.AddTask(task)
			cloud.AddTask(sandbox.Task{InstanceID: ids[0], Daemon: true})
			cloud.SetHostStatus(ids[0], "DRAINING")
			tasks := cloud.Tasks(ids[0])
			assert.Equal(t, "RUNNING", tasks[0].Last)
			assert.Equal(t, task.Hold, tasks[0].Desired == "STOPPED")
			assert.Equal(t, "RUNNING", tasks[1].Desired, "the daemon goes last")

			cloud.EditTask(arn, func(t *sandbox.Task) { t.Service, t.Protected, t.Stuck, t.Hold = "api", false, false, false })
			soon(t, func() bool { return cloud.Tasks(ids[0])[1].Last == "STOPPED" })
		})
	}
}

func TestHostsAreListedUntilTheyAreGone(t *testing.T) {
	cloud, client, ids := startCluster(t, sandbox.Options{BootTime: time.Hour}, 101)
	list := func(filter string) []string {
		reply, err := client.ListContainerInstances(t.Context(), &ecs.ListContainerInstancesInput{Cluster: cluster, Filter: &filter})
		require.NoError(t, err)
		assert.Equal(t, filter == "", reply.NextToken != nil)
		return reply.ContainerInstanceArns
	}
	assert.Len(t, list(""), 100)
	assert.Len(t, list("ec2InstanceId in ['"+ids[0]+"', '"+ids[100]+"', 'i-0']"), 2)

	cloud.AddTask(sandbox.Task{InstanceID: ids[0], Hold: true})
	cloud.Interrupt(ids[0])
	assert.Equal(t, "STOPPED", cloud.Tasks(ids[0])[0].Last)
	assert.Equal(t, []string{cloud.Host(ids[0]).ARN}, list("ec2InstanceId == "+ids[0]))
	cloud.Tune(func(o *sandbox.Options) { o.BootTime = 0 })
	assert.Empty(t, list("ec2InstanceId == "+ids[0]))

	var unknown *types.ClusterNotFoundException
	assert.ErrorAs(t, errOf(client.ListContainerInstances(t.Context(), nil)), &unknown)
}

func TestECSBatchesHaveLimitsAndFailInside(t *testing.T) {
	cloud, client, ids := startCluster(t, sandbox.Options{}, 1)
	host, task := cloud.Host(ids[0]).ARN, cloud.AddTask(sandbox.Task{InstanceID: ids[0], Service: "api", Protected: true})
	ctx, many := t.Context(), slices.Repeat([]string{"name"}, 101)
	for _, err := range []error{
		errOf(client.UpdateContainerInstancesState(ctx, draining(many[:11]...))),
		errOf(client.GetTaskProtection(ctx, &ecs.GetTaskProtectionInput{Cluster: cluster, Tasks: many[:11]})),
		errOf(client.DescribeContainerInstances(ctx, &ecs.DescribeContainerInstancesInput{Cluster: cluster, ContainerInstances: many})),
		errOf(client.DescribeTasks(ctx, &ecs.DescribeTasksInput{Cluster: cluster, Tasks: many})),
	} {
		assert.Equal(t, "InvalidParameterException", codeOf(t, err))
	}

	cloud.Inject(sandbox.Fault{Mode: sandbox.FailInside, Times: 1})
	updated, err := client.UpdateContainerInstancesState(ctx, draining(host))
	require.NoError(t, err)
	assert.Equal(t, host, *updated.Failures[0].Arn)
	assert.Equal(t, "ACTIVE", cloud.Host(ids[0]).Status)

	standalone := cloud.AddTask(sandbox.Task{InstanceID: ids[0]})
	protection, err := client.GetTaskProtection(ctx, &ecs.GetTaskProtectionInput{Cluster: cluster, Tasks: []string{task, standalone}})
	require.NoError(t, err)
	assert.True(t, protection.ProtectedTasks[0].ProtectionEnabled)
	assert.Equal(t, "TASK_NOT_VALID", *protection.Failures[0].Reason)
}

func TestClustersAreListedInPages(t *testing.T) {
	cloud, _ := start(t, sandbox.Options{PageSize: 1})
	cloud.AddCluster("a")
	cloud.AddCluster("b")
	var arns []string
	for pages := ecs.NewListClustersPaginator(ecs.NewFromConfig(plain(cloud)), &ecs.ListClustersInput{}); pages.HasMorePages(); {
		page, err := pages.NextPage(t.Context())
		require.NoError(t, err)
		require.Len(t, page.ClusterArns, 1)
		arns = append(arns, page.ClusterArns...)
	}
	require.Len(t, arns, 2)
	assert.Contains(t, arns[1], ":cluster/b")
}

func TestATaskSaysThatItsHostDiedWhileEC2Lags(t *testing.T) {
	cloud, instances := start(t, sandbox.Options{})
	id := cloud.AddInstance(sandbox.Instance{})
	cloud.AddHost("prod", id)
	arn := cloud.AddTask(sandbox.Task{InstanceID: id})
	cloud.Inject(sandbox.Fault{Action: "DescribeInstances", Mode: sandbox.Stale, Delay: time.Hour})
	cloud.Interrupt(id)

	reply, err := ecs.NewFromConfig(plain(cloud)).DescribeTasks(t.Context(), &ecs.DescribeTasksInput{Cluster: new("prod"), Tasks: []string{arn}})
	require.NoError(t, err)
	assert.EqualValues(t, "TerminationNotice", reply.Tasks[0].StopCode)
	assert.Equal(t, "Host EC2 (instance "+id+") terminated.", *reply.Tasks[0].StoppedReason)
	assert.EqualValues(t, "running", described(t, instances, byFilter(id))[0].State.Name)
}
