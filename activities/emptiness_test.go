package activities

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/interlock-ops/interlock/activities/internal/kube"
	"github.com/interlock-ops/interlock/internal/metrics"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

const nodes, pods, attachments = "/api/v1/nodes", "/api/v1/pods", "/apis/storage.k8s.io/v1/volumeattachments"

func list(items ...string) string {
	return `{"metadata": {"resourceVersion": "1"}, "items": [` + strings.Join(items, ",") + `]}`
}

// addWorkloads makes the scene's instance a node, an ECS host and a target, each
// emptied. No real API server gives the bad replies that are needed here.
func (s *scene) addWorkloads(t *testing.T) {
	t.Helper()
	id := s.drain.InstanceID
	s.settings.ECS.Clusters = []string{"prod"}
	s.cloud.AddHost("prod", id)
	s.cloud.SetHostStatus(id, "DRAINING")
	s.drain.Vacated = time.Now().Add(-time.Hour)
	s.task = s.cloud.AddTask(sandbox.Task{InstanceID: id, Service: "web", Desired: "STOPPED", Last: "STOPPED"})
	s.targetGroup = s.cloud.AddTargetGroup("web", time.Hour)

	s.kubernetes = map[string]string{pods: list(), attachments: list(), nodes: list(fmt.Sprintf(
		`{"metadata": {"name": "n"}, "status": {"conditions": [{"type": "Ready", "status": "True"}]},
"spec": {"providerID": "aws:///z/%s", "unschedulable": true, "taints": [{"key": "interlock/draining"}]}}`, id))}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if s.kubernetes[r.URL.Path] == "" {
			w.WriteHeader(http.StatusInternalServerError)
		}
		fmt.Fprint(w, s.kubernetes[r.URL.Path])
	}))
	t.Cleanup(server.Close)
	var err error
	s.cluster, err = kube.Connect(&rest.Config{Host: server.URL}, 100, time.Second, metrics.Calls{})
	require.NoError(t, err)
}

// notEmpty adds a spoiler for each way in which an instance is not seen to be empty.
func (all spoilers) notEmpty() spoilers {
	command := func(result sandbox.Result) func(*testing.T, *scene) {
		return func(t *testing.T, s *scene) {
			s.cloud.OnCommand(func(sandbox.Command) sandbox.Result { return result })
			s.send(t, "second")
		}
	}
	reply := func(path, body string) func(*testing.T, *scene) {
		return func(_ *testing.T, s *scene) { s.kubernetes[path] = body }
	}
	maps.Copy(all, spoilers{
		"command failed":  command(sandbox.Result{ExitCode: 1}),
		"command running": command(sandbox.Result{Hold: true}),
		"command unknown": func(_ *testing.T, s *scene) { s.drain.CommandID = "unknown" },
		"no command":      func(_ *testing.T, s *scene) { s.drain.CommandID = "" },

		"a pod":             reply(pods, list(`{"metadata": {"name": "web"}}`)),
		"a terminating pod": reply(pods, list(`{"metadata": {"name": "web", "deletionTimestamp": "2030-01-01T00:00:00Z"}}`)),
		"a volume":          reply(attachments, list(`{"spec": {"nodeName": "n", "source": {"persistentVolumeName": "data"}}}`)),
		"uncordoned": func(_ *testing.T, s *scene) {
			s.kubernetes[nodes] = strings.Replace(s.kubernetes[nodes], "true", "false", 1)
		},
		"a node of another cluster":    func(_ *testing.T, s *scene) { s.kubernetes[nodes], s.drain.Place.NodeTag = list(), "eks:cluster-name" },
		"a worker without its cluster": func(_ *testing.T, s *scene) { s.cluster, s.drain.Node = nil, "n" },

		"a standalone task": func(_ *testing.T, s *scene) { s.cloud.AddTask(sandbox.Task{InstanceID: s.drain.InstanceID}) },
		"a task that is stopping": func(_ *testing.T, s *scene) {
			s.cloud.EditTask(s.task, func(task *sandbox.Task) { task.Last, task.Hold = "RUNNING", true })
		},
		"listings that may still lag":           func(_ *testing.T, s *scene) { s.drain.Vacated = time.Now() },
		"a host not seen before":                func(_ *testing.T, s *scene) { s.drain.Vacated = time.Time{} },
		"targets that may not show yet":         func(_ *testing.T, s *scene) { s.drain.Rejoined = time.Now() },
		"a mistyped target group":               func(_ *testing.T, s *scene) { s.settings.LoadBalancers.TargetGroups = []string{s.targetGroup + "0"} },
		"an ACTIVE host":                        func(_ *testing.T, s *scene) { s.cloud.SetHostStatus(s.drain.InstanceID, "ACTIVE") },
		"a target":                              func(_ *testing.T, s *scene) { s.cloud.Register(s.targetGroup, s.drain.InstanceID, 80) },
		"stopped only in the workflow's belief": func(_ *testing.T, s *scene) { s.drain.Life.State, s.drain.CommandID = "stopped", "" },
	})
	for _, path := range []string{nodes, pods, attachments} {
		all[path+" fails"], all[path+" is empty"] = reply(path, ""), reply(path, "{}")
	}
	return all.blind("DescribeInstances", "GetCommandInvocation",
		"ListContainerInstances", "DescribeContainerInstances", "ListTasks", "DescribeTasks", "DescribeTargetGroups", "DescribeTargetHealth")
}

func TestCompletingAHookNeedsAnEmptyInstance(t *testing.T) {
	spoilers{}.notEmpty().check(t, "CompleteLifecycleAction", func(ctx context.Context, s *scene) error {
		return s.run(ctx, (*Drains).ContinueTerminations, model.HookCause(false, "drain", model.Hook{Group: "workers"}, time.Now()))
	})
}

func TestCompletingALaunchNeedsAWorkingInstance(t *testing.T) {
	spoilers{
		"no Ready node": func(_ *testing.T, s *scene) {
			s.kubernetes[nodes] = strings.Replace(s.kubernetes[nodes], `"True"`, `"Unknown"`, 1)
		},
		"no list of nodes": func(_ *testing.T, s *scene) { s.kubernetes[nodes] = "" },
	}.blind("DescribeInstances", "DescribeInstanceStatus").check(t, "CompleteLifecycleAction", func(ctx context.Context, s *scene) error {
		return s.run(ctx, (*Drains).ContinueLaunches, model.HookCause(true, "ready", model.Hook{Group: "workers"}, time.Now()))
	})
}

func TestOnlyACallThatMayHaveWorkedCountsAsActing(t *testing.T) {
	for mode, want := range map[sandbox.Mode]bool{sandbox.FailAfter: true, sandbox.Empty: true, sandbox.Throttled: false, sandbox.Denied: false} {
		s := newScene(t)
		s.cloud.Inject(sandbox.Fault{Action: "TerminateInstances", Mode: mode})
		var result model.StageResult
		acted(&result, s.account.Region(sandbox.Region).Terminate(t.Context(), []string{s.drain.InstanceID})[s.drain.InstanceID])
		assert.Equal(t, want, result.Acted, mode)
	}
}

func TestOneBadIDFailsNoOtherInstance(t *testing.T) {
	s := newScene(t)
	errs := s.account.Region(sandbox.Region).Terminate(t.Context(), []string{"i-0", s.drain.InstanceID})
	require.Error(t, errs["i-0"])
	require.NoError(t, errs[s.drain.InstanceID])
	assert.Equal(t, sandbox.EndedByCall, s.cloud.Instance(s.drain.InstanceID).Ending)
}

func TestAHostThatEndsOnceItIsFoundNeedsNoDraining(t *testing.T) {
	s := newScene(t)
	host := s.cloud.Host(s.drain.InstanceID)
	s.drain.Container = &model.ContainerHost{Cluster: host.Cluster, ARN: host.ARN}
	s.cloud.Interrupt(s.drain.InstanceID)
	require.Eventually(t, func() bool { return s.cloud.Host(s.drain.InstanceID).Status == "INACTIVE" }, time.Minute, time.Millisecond)
	require.NoError(t, s.run(t.Context(), (*Drains).DrainContainerHosts, model.Cause{Kind: model.CauseSpot, Deadline: time.Now()}))
	assert.Equal(t, 1, s.cloud.Record().Count("UpdateContainerInstancesState"))
}
