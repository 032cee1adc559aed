package activities

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

var api = model.ServiceName{Region: sandbox.Region, Cluster: "prod", Name: "api"}

// newStuckScene has a service's one task replaced on another host, while the scene's hung agent does not stop it.
func newStuckScene(t *testing.T) *scene {
	t.Helper()
	s := newScene(t)
	s.cloud.SetHostStatus(s.drain.InstanceID, "ACTIVE")
	s.cloud.SetECSAgent(s.drain.InstanceID, sandbox.AgentHung)
	revision := s.cloud.AddTaskDefinition(sandbox.TaskDefinition{Family: api.Name, Image: api.Name, StopTimeout: time.Second})
	s.cloud.AddService(sandbox.Service{Cluster: api.Cluster, Name: api.Name, TaskDefinition: revision, Desired: 1})
	s.task = s.cloud.ServiceTasks(api.Cluster, api.Name)[0].ARN
	s.cloud.AddHost(api.Cluster, s.cloud.AddInstance(sandbox.Instance{}))
	s.cloud.SetHostStatus(s.drain.InstanceID, "DRAINING")
	require.Eventually(t, func() bool { return s.cloud.ServiceTasks(api.Cluster, api.Name)[0].Desired == "STOPPED" }, time.Minute, time.Millisecond)
	return s
}

func protectTask(_ *testing.T, s *scene) {
	s.cloud.EditTask(s.task, func(task *sandbox.Task) { task.Protected = true })
}

func TestEachRungNeedsATaskThatIsSeenToBeStuck(t *testing.T) {
	for rung, call := range map[config.Rung]string{config.RungStopTask: "StopTask", config.RungKillContainers: "SendCommand", config.RungRestartAgent: "SendCommand"} {
		t.Run(string(rung), func(t *testing.T) {
			spoilers{"protected": protectTask}.stale("DescribeTasks").blind("DescribeServices", "DescribeTasks", "GetTaskProtection").
				checkIn(t, newStuckScene, call, func(ctx context.Context, s *scene) error {
					// A margin below zero saves waiting out the stop timeout.
					question := model.ServiceQuestion{ServiceName: api, Stuck: config.Stuck{Margin: config.Duration(-time.Minute)}}
					_, err := (&Services{s.outside}).UseRung(ctx, model.RungOrder{ServiceQuestion: question, Rung: rung, Tasks: []string{s.task}})
					return err
				})
		})
	}
}

func TestAHostGoesWithStuckTasksOnlyIfTheirServiceIsSeenToDoWithout(t *testing.T) {
	spoilers{
		"protected":                   protectTask,
		"listings that may still lag": func(_ *testing.T, s *scene) { s.drain.Vacated = time.Now() },
		"another task":                func(_ *testing.T, s *scene) { s.cloud.AddTask(sandbox.Task{InstanceID: s.drain.InstanceID}) },
		"below its minimum": func(_ *testing.T, s *scene) {
			s.cloud.Tune(func(o *sandbox.Options) { o.BootTime = time.Hour })
			s.cloud.EditService(api.Cluster, api.Name, func(service *sandbox.Service) { service.Desired = 2 })
		},
	}.stale("DescribeTasks", "DescribeContainerInstances").blind("DescribeServices", "GetTaskProtection").
		checkIn(t, newStuckScene, "TerminateInstances", func(ctx context.Context, s *scene) error {
			s.drain.Script = model.Digest([]string{"finish"})
			return s.run(ctx, (*Drains).TerminateDrained, model.Cause{Kind: model.CauseRequest, Terminate: true, Stranded: &model.Stranded{Service: api, Tasks: []string{s.task}}})
		})
}

func TestDeregisteringNeedsAnInstanceThatIsSeenToBeTerminated(t *testing.T) {
	lost := func(t *testing.T) *scene {
		s := newScene(t)
		s.drain.InstanceID = s.cloud.AddInstance(sandbox.Instance{})
		s.cloud.AddHost(api.Cluster, s.drain.InstanceID)
		s.cloud.SetECSAgent(s.drain.InstanceID, sandbox.AgentDead)
		s.cloud.Interrupt(s.drain.InstanceID)
		return s
	}
	spoilers{
		"only stopped": func(_ *testing.T, s *scene) {
			s.cloud.EditInstance(s.drain.InstanceID, func(i *sandbox.Instance) { i.State = "stopped" })
		},
	}.stale("DescribeInstances").blind("DescribeInstances").checkIn(t, lost, "DeregisterContainerInstance", func(ctx context.Context, s *scene) error {
		host := model.HostRef{InstanceID: s.drain.InstanceID, HostARN: s.cloud.Host(s.drain.InstanceID).ARN}
		_, err := (&Services{s.outside}).DeregisterHost(ctx, model.DeregisterOrder{ServiceName: api, HostRef: host})
		return err
	})
}

func TestADeploymentFollowsOnlyTheOneThatWasSeen(t *testing.T) {
	spoilers{
		"somebody else has deployed": func(_ *testing.T, s *scene) {
			theirs := s.cloud.AddTaskDefinition(sandbox.TaskDefinition{Family: api.Name, Image: "theirs"})
			s.cloud.EditService(api.Cluster, api.Name, func(service *sandbox.Service) { service.TaskDefinition = theirs })
		},
	}.blind("DescribeServices").checkIn(t, newStuckScene, "UpdateService", func(ctx context.Context, s *scene) error {
		first := s.cloud.ServiceTasks(api.Cluster, api.Name)[0].Deployment
		ours := s.cloud.AddTaskDefinition(sandbox.TaskDefinition{Family: api.Name, Image: "ours"})
		_, err := (&Services{s.outside}).UpdateService(ctx, model.UpdateOrder{ServiceName: api, From: first, TaskDefinition: ours})
		return err
	})
}
