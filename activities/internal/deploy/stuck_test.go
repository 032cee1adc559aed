package deploy

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/activities/internal/activitytest"
	drainactivities "github.com/interlock-ops/interlock/activities/internal/drain"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/deploy"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

var api = observed.ServiceName{Region: sandbox.Region, Cluster: "prod", Name: "api"}

// newStuckScene has a service's one task replaced on another host, while the scene's hung agent does not stop it.
func newStuckScene(t *testing.T) *activitytest.Scene {
	t.Helper()
	s := activitytest.NewScene(t)
	s.Cloud.SetHostStatus(s.Instance.ID, "ACTIVE")
	s.Cloud.SetECSAgent(s.Instance.ID, sandbox.AgentHung)
	revision := s.Cloud.AddTaskDefinition(sandbox.TaskDefinition{Family: api.Name, Image: api.Name, StopTimeout: time.Second})
	s.Cloud.AddService(sandbox.Service{Cluster: api.Cluster, Name: api.Name, TaskDefinition: revision, Desired: 1})
	s.Task = s.Cloud.ServiceTasks(api.Cluster, api.Name)[0].ARN
	s.Cloud.AddHost(api.Cluster, s.Cloud.AddInstance(sandbox.Instance{}))
	s.Cloud.SetHostStatus(s.Instance.ID, "DRAINING")
	require.Eventually(t, func() bool { return s.Cloud.ServiceTasks(api.Cluster, api.Name)[0].Desired == "STOPPED" }, time.Minute, time.Millisecond)
	return s
}

func protectTask(_ *testing.T, s *activitytest.Scene) {
	s.Cloud.EditTask(s.Task, func(task *sandbox.Task) { task.Protected = true })
}

func TestEachRungNeedsATaskThatIsSeenToBeStuck(t *testing.T) {
	for step, call := range map[config.EscalationStep]string{config.StepStopTask: "StopTask", config.StepKillContainers: "SendCommand", config.StepRestartAgent: "SendCommand"} {
		t.Run(string(step), func(t *testing.T) {
			activitytest.Spoilers{"protected": protectTask}.Stale("DescribeTasks").Blind("DescribeServices", "DescribeTasks", "GetTaskProtection").
				CheckIn(t, newStuckScene, call, func(ctx context.Context, s *activitytest.Scene) error {
					// A margin below zero saves waiting out the stop timeout.
					request := deploy.ObserveRequest{ServiceName: api, Stuck: config.Stuck{Margin: config.Duration(-time.Minute)}}
					_, err := (&Activities{s.Set}).ClearStuckTasks(ctx, deploy.EscalationRequest{ObserveRequest: request, Step: step, Tasks: []string{s.Task}})
					return err
				})
		})
	}
}

func TestAHostGoesWithStuckTasksOnlyIfTheirServiceIsSeenToDoWithout(t *testing.T) {
	activitytest.Spoilers{
		"protected":                   protectTask,
		"listings that may still lag": func(_ *testing.T, s *activitytest.Scene) { s.Instance.Vacated = time.Now() },
		"another task":                func(_ *testing.T, s *activitytest.Scene) { s.Cloud.AddTask(sandbox.Task{InstanceID: s.Instance.ID}) },
		"below its minimum": func(_ *testing.T, s *activitytest.Scene) {
			s.Cloud.Tune(func(o *sandbox.Options) { o.BootTime = time.Hour })
			s.Cloud.EditService(api.Cluster, api.Name, func(service *sandbox.Service) { service.Desired = 2 })
		},
	}.Stale("DescribeTasks", "DescribeContainerInstances").Blind("DescribeServices", "GetTaskProtection").
		CheckIn(t, newStuckScene, "TerminateInstances", func(ctx context.Context, s *activitytest.Scene) error {
			s.Instance.Command.Script = core.Digest([]string{"finish"})
			return s.RunStep(ctx, drainactivities.New(s.Set).TerminateEmptyInstances, drain.Cause{Kind: drain.CauseRequest, Terminate: true, Stranded: &drain.Stranded{Service: api, Tasks: []string{s.Task}}})
		})
}

func TestDeregisteringNeedsAnInstanceThatIsSeenToBeTerminated(t *testing.T) {
	lost := func(t *testing.T) *activitytest.Scene {
		s := activitytest.NewScene(t)
		s.Instance.ID = s.Cloud.AddInstance(sandbox.Instance{})
		s.Cloud.AddHost(api.Cluster, s.Instance.ID)
		s.Cloud.SetECSAgent(s.Instance.ID, sandbox.AgentDead)
		s.Cloud.Interrupt(s.Instance.ID)
		return s
	}
	activitytest.Spoilers{
		"only stopped": func(_ *testing.T, s *activitytest.Scene) {
			s.Cloud.EditInstance(s.Instance.ID, func(i *sandbox.Instance) { i.State = "stopped" })
		},
	}.Stale("DescribeInstances").Blind("DescribeInstances").CheckIn(t, lost, "DeregisterContainerInstance", func(ctx context.Context, s *activitytest.Scene) error {
		host := deploy.HostRef{InstanceID: s.Instance.ID, HostARN: s.Cloud.Host(s.Instance.ID).ARN}
		_, err := (&Activities{s.Set}).DeregisterHost(ctx, deploy.DeregisterRequest{ServiceName: api, HostRef: host})
		return err
	})
}

func TestADeploymentFollowsOnlyTheOneThatWasSeen(t *testing.T) {
	activitytest.Spoilers{
		"somebody else has deployed": func(_ *testing.T, s *activitytest.Scene) {
			theirs := s.Cloud.AddTaskDefinition(sandbox.TaskDefinition{Family: api.Name, Image: "theirs"})
			s.Cloud.EditService(api.Cluster, api.Name, func(service *sandbox.Service) { service.TaskDefinition = theirs })
		},
	}.Blind("DescribeServices").CheckIn(t, newStuckScene, "UpdateService", func(ctx context.Context, s *activitytest.Scene) error {
		first := s.Cloud.ServiceTasks(api.Cluster, api.Name)[0].Deployment
		ours := s.Cloud.AddTaskDefinition(sandbox.TaskDefinition{Family: api.Name, Image: "ours"})
		_, err := (&Activities{s.Set}).UpdateService(ctx, deploy.UpdateRequest{ServiceName: api, From: first, TaskDefinition: ours})
		return err
	})
}
