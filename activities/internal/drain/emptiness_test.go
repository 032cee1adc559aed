package drain

import (
	"context"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/activities/internal/activitytest"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// localVolume lives on the disks of the scene's node.
const localVolume = `{"metadata": {"name": "data"}, "spec": {"claimRef": {"name": "data"}, "nodeAffinity": {"required": {"nodeSelectorTerms":
[{"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": ["n"]}]}]}}}}`

// notEmpty adds a spoiler for each way in which an instance is not seen to be empty.
func notEmpty(all activitytest.Spoilers) activitytest.Spoilers {
	command := func(result sandbox.Result) func(*testing.T, *activitytest.Scene) {
		return func(t *testing.T, s *activitytest.Scene) {
			s.Cloud.OnCommand(func(sandbox.Command) sandbox.Result { return result })
			s.Send(t, "second")
		}
	}
	reply := func(path, body string) func(*testing.T, *activitytest.Scene) {
		return func(_ *testing.T, s *activitytest.Scene) { s.Kubernetes[path] = body }
	}
	maps.Copy(all, activitytest.Spoilers{
		"command failed":  command(sandbox.Result{ExitCode: 1}),
		"command running": command(sandbox.Result{Hold: true}),
		"command unknown": func(_ *testing.T, s *activitytest.Scene) { s.Instance.Command.ID = "unknown" },
		"no command":      func(_ *testing.T, s *activitytest.Scene) { s.Instance.Command.ID = "" },

		"a pod":             reply(activitytest.PodsPath, activitytest.List(`{"metadata": {"name": "web"}}`)),
		"a terminating pod": reply(activitytest.PodsPath, activitytest.List(`{"metadata": {"name": "web", "deletionTimestamp": "2030-01-01T00:00:00Z"}}`)),
		"a volume":          reply(activitytest.AttachmentsPath, activitytest.List(`{"spec": {"nodeName": "n", "source": {"persistentVolumeName": "data"}}}`)),
		"uncordoned": func(_ *testing.T, s *activitytest.Scene) {
			s.Kubernetes[activitytest.NodesPath] = strings.Replace(s.Kubernetes[activitytest.NodesPath], "true", "false", 1)
		},
		"a pod of a deleted node": func(_ *testing.T, s *activitytest.Scene) {
			s.Instance.Node = "n"
			s.Kubernetes[activitytest.NodesPath], s.Kubernetes[activitytest.PodsPath] = activitytest.List(), activitytest.List(`{"metadata": {"name": "web"}}`)
		},
		"a node of another cluster": func(_ *testing.T, s *activitytest.Scene) {
			s.Kubernetes[activitytest.NodesPath], s.Instance.Placement.NodeTag = activitytest.List(), "eks:cluster-name"
		},
		"a worker without its cluster": func(_ *testing.T, s *activitytest.Scene) { s.Cluster, s.Instance.Node = nil, "n" },

		"a standalone task": func(_ *testing.T, s *activitytest.Scene) { s.Cloud.AddTask(sandbox.Task{InstanceID: s.Instance.ID}) },
		"a task in a cluster that the settings mistype": func(_ *testing.T, s *activitytest.Scene) {
			s.Settings.ECS.Clusters = []string{"prod0"}
			s.Cloud.AddTask(sandbox.Task{InstanceID: s.Instance.ID})
		},
		"a task that is stopping": func(_ *testing.T, s *activitytest.Scene) {
			s.Cloud.EditTask(s.Task, func(task *sandbox.Task) { task.Last, task.Hold = "RUNNING", true })
		},
		"listings that may still lag": func(_ *testing.T, s *activitytest.Scene) { s.Instance.Vacated = time.Now() },
		"a host not seen before":      func(_ *testing.T, s *activitytest.Scene) { s.Instance.Vacated = time.Time{} },
		"targets that may not show yet": func(_ *testing.T, s *activitytest.Scene) {
			s.Instance.Sources = map[drain.SourceName]drain.Progress{drain.LoadBalancers: {RestoredAt: time.Now()}}
		},
		"a mistyped target group": func(_ *testing.T, s *activitytest.Scene) {
			s.Settings.LoadBalancers.TargetGroups = []string{s.TargetGroup + "0"}
		},
		"an ACTIVE host": func(_ *testing.T, s *activitytest.Scene) { s.Cloud.SetHostStatus(s.Instance.ID, "ACTIVE") },
		"a target":       func(_ *testing.T, s *activitytest.Scene) { s.Cloud.Register(s.TargetGroup, s.Instance.ID, 80) },
		"stopped only in the workflow's belief": func(_ *testing.T, s *activitytest.Scene) {
			s.Instance.State.Name, s.Instance.Command.ID = "stopped", ""
		},
		"a pod, although the workflow believes it stopped": func(_ *testing.T, s *activitytest.Scene) {
			s.Instance.State.Name = "stopped"
			s.Kubernetes[activitytest.PodsPath] = activitytest.List(`{"metadata": {"name": "web"}}`)
		},
	})
	for _, path := range []string{activitytest.NodesPath, activitytest.PodsPath, activitytest.VolumesPath, activitytest.AttachmentsPath} {
		all[path+" fails"], all[path+" is empty"] = reply(path, ""), reply(path, "{}")
	}
	return all.Blind("DescribeInstances", "GetCommandInvocation", "ListClusters", "DescribeLoadBalancers",
		"ListContainerInstances", "DescribeContainerInstances", "ListTasks", "DescribeTasks", "DescribeTargetGroups", "DescribeTargetHealth")
}

func TestCompletingAHookNeedsAnEmptyInstance(t *testing.T) {
	notEmpty(activitytest.Spoilers{}).Check(t, "CompleteLifecycleAction", func(ctx context.Context, s *activitytest.Scene) error {
		return s.RunStep(ctx, New(s.Set).CompleteTerminateHooks, drain.HookCause(false, "drain", drain.Hook{Group: "workers"}, time.Now()))
	})
}

func TestCompletingALaunchNeedsAWorkingInstance(t *testing.T) {
	activitytest.Spoilers{
		"no Ready node": func(_ *testing.T, s *activitytest.Scene) {
			s.Kubernetes[activitytest.NodesPath] = strings.Replace(s.Kubernetes[activitytest.NodesPath], `"True"`, `"Unknown"`, 1)
		},
		"a disconnected ECS agent": func(_ *testing.T, s *activitytest.Scene) {
			s.Cloud.SetECSAgent(s.Instance.ID, sandbox.AgentDisconnected)
		},
		"no list of nodes": func(_ *testing.T, s *activitytest.Scene) { s.Kubernetes[activitytest.NodesPath] = "" },
	}.Blind("DescribeInstances", "DescribeInstanceStatus").Check(t, "CompleteLifecycleAction", func(ctx context.Context, s *activitytest.Scene) error {
		go s.Cluster.Run(ctx)
		return s.RunStep(ctx, New(s.Set).CompleteLaunchHooks, drain.HookCause(true, "ready", drain.Hook{Group: "workers"}, time.Now()))
	})
}

func TestOnlyACallThatMayHaveWorkedCountsAsActing(t *testing.T) {
	for mode, want := range map[sandbox.Mode]bool{sandbox.FailAfter: true, sandbox.Empty: true, sandbox.Throttled: false, sandbox.Denied: false} {
		s := activitytest.NewScene(t)
		s.Cloud.Inject(sandbox.Fault{Action: "TerminateInstances", Mode: mode})
		result, err := s.TakeStep(t.Context(), New(s.Set).TerminateEmptyInstances, replacement(s))
		require.NoError(t, err)
		require.Positive(t, s.Cloud.Record().Count("TerminateInstances"), mode)
		assert.Equal(t, want, result.Acted, mode)
	}
}

func TestOneBadIDFailsNoOtherInstance(t *testing.T) {
	s := activitytest.NewScene(t)
	errs := s.Account.Region(sandbox.Region).Terminate(t.Context(), []string{"i-0", s.Instance.ID})
	require.Error(t, errs["i-0"])
	require.NoError(t, errs[s.Instance.ID])
	assert.Equal(t, sandbox.EndedByCall, s.Cloud.Instance(s.Instance.ID).Ending)
}

func TestAHostThatEndsOnceItIsFoundNeedsNoDraining(t *testing.T) {
	s := activitytest.NewScene(t)
	host := s.Cloud.Host(s.Instance.ID)
	s.Source, s.Instance.Host = drain.ECS, &observed.ContainerHost{Cluster: host.Cluster, ARN: host.ARN}
	s.Cloud.Interrupt(s.Instance.ID)
	require.Eventually(t, func() bool { return s.Cloud.Host(s.Instance.ID).Status == "INACTIVE" }, time.Minute, time.Millisecond)
	require.NoError(t, s.RunStep(t.Context(), New(s.Set).CordonSource, drain.Cause{Kind: drain.CauseSpot, Deadline: time.Now()}))
	assert.Equal(t, 1, s.Cloud.Record().Count("UpdateContainerInstancesState"))
}
