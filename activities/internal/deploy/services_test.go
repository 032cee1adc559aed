package deploy

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/activities/internal/activitytest"
	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/domain/deploy"
	"github.com/interlock-ops/interlock/internal/metrics"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// These call the activities that act as if an observation had just allowed them to, so that only their own reads stand in the way.
func TestAServicesTasksAndHostsAreSparedWithoutProof(t *testing.T) {
	simulated, err := sandbox.Start(t.Context(), sandbox.Options{})
	require.NoError(t, err)
	defer simulated.Close()
	account := cloud.NewAccount(simulated.Config(), cloud.Options{RateShare: 100})
	pauses := &activitytest.Pauses{}
	reach := &clients.Set{Settings: config.DefaultSettings(), Account: account, Temporal: pauses.Temporal(), Metrics: metrics.New()}
	services, name := &Activities{reach}, observed.ServiceName{Region: sandbox.Region, Cluster: "prod", Name: "web"}

	host := simulated.AddInstance(sandbox.Instance{})
	simulated.AddHost(name.Cluster, host)
	simulated.SetECSAgent(host, sandbox.AgentHung)
	revision := simulated.AddTaskDefinition(sandbox.TaskDefinition{Family: "web", Image: "web", StopTimeout: time.Second})
	simulated.AddService(sandbox.Service{Cluster: name.Cluster, Name: name.Name, TaskDefinition: revision, Desired: 1})
	task := simulated.ServiceTasks(name.Cluster, name.Name)[0].ARN
	edit := func(change func(*sandbox.Task)) { simulated.EditTask(task, change) }

	// withEach has each read fail, and come back empty, in turn.
	withEach := func(act func() error, reads ...string) {
		for _, read := range reads {
			for _, mode := range []sandbox.Mode{sandbox.Denied, sandbox.Empty} {
				fault := simulated.Inject(sandbox.Fault{Action: read, Mode: mode})
				require.Error(t, act(), "%s %s", read, mode)
				fault.Remove()
			}
		}
	}

	kill := func() error {
		_, err := services.ClearStuckTasks(t.Context(), deploy.EscalationRequest{ObserveRequest: deploy.ObserveRequest{ServiceName: name}, Step: config.StepKillContainers, Tasks: []string{task}})
		return err
	}
	require.Error(t, kill(), "a task that was never told to stop")
	edit(func(task *sandbox.Task) { task.Desired, task.Protected = "STOPPED", true })
	time.Sleep(1100 * time.Millisecond) // Its stop timeout passes.
	require.Error(t, kill(), "a protected task")
	edit(func(task *sandbox.Task) { task.Protected = false })
	withEach(kill, "DescribeServices", "ListTasks", "DescribeTasks", "DescribeContainerInstances", "GetTaskProtection")
	pauses.RequireHeld(t, kill)
	assert.Empty(t, simulated.Commands())
	require.NoError(t, kill(), "with every proof")

	simulated.SetECSAgent(host, sandbox.AgentDead)
	deregister := func() error {
		_, err := services.DeregisterHost(t.Context(), deploy.DeregisterRequest{ServiceName: name, HostRef: deploy.HostRef{InstanceID: host, HostARN: simulated.Host(host).ARN}})
		return err
	}
	require.Error(t, deregister(), "an instance that runs")
	simulated.Interrupt(host)
	withEach(deregister, "DescribeInstances")
	assert.Zero(t, simulated.Record().Count("DeregisterContainerInstance"))
	require.NoError(t, deregister(), "one that is terminated")
	assert.Equal(t, "INACTIVE", simulated.Host(host).Status)
}

func TestATaskBetweenTwoListingsIsStillSeen(t *testing.T) {
	simulated, err := sandbox.Start(t.Context(), sandbox.Options{})
	require.NoError(t, err)
	defer simulated.Close()
	region, name := cloud.NewAccount(simulated.Config(), cloud.Options{RateShare: 100}).Region(sandbox.Region), observed.ServiceName{Cluster: "prod", Name: "web"}
	host := simulated.AddInstance(sandbox.Instance{})
	simulated.AddHost(name.Cluster, host)
	simulated.SetECSAgent(host, sandbox.AgentHung)
	revision := simulated.AddTaskDefinition(sandbox.TaskDefinition{Family: "web", Image: "web"})
	simulated.AddService(sandbox.Service{Cluster: name.Cluster, Name: name.Name, TaskDefinition: revision, Desired: 1})
	before, err := region.View(t.Context(), name)
	require.NoError(t, err)

	simulated.EditTask(before.Tasks[0].ARN, func(task *sandbox.Task) { task.Desired = "STOPPED" })
	simulated.Inject(sandbox.Fault{Action: "ListTasks", Mode: sandbox.Stale, Skip: 1, Delay: time.Hour})
	after, err := region.View(t.Context(), name)
	require.NoError(t, err)
	assert.True(t, slices.ContainsFunc(after.Tasks, observed.Task.Stopping))
}
