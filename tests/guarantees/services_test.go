package guarantees_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

const (
	web         = "web"
	stopTimeout = time.Second
)

// serve runs web:1 as one task on each of two hosts that miss signals, and returns the tasks.
// It also registers web:2, and web:3, which cannot be pulled.
func (s script) serve(service sandbox.Service, timeout time.Duration) []sandbox.Task {
	s.terms.Clusters = []string{cluster}
	for range 2 {
		id := s.host("", nil)
		s.cloud.SetHostCapacity(id, 1, 1)
		s.cloud.SetECSAgent(id, sandbox.AgentMissesSignals)
	}
	for _, image := range []string{"old", "new", "absent"} {
		s.cloud.AddTaskDefinition(sandbox.TaskDefinition{Family: web, Image: image, CPU: 1, StopTimeout: timeout})
	}
	s.cloud.SetContainerImage("absent", sandbox.ContainerImage{Unpullable: true})
	service.Cluster, service.Name, service.TaskDefinition, service.Desired = cluster, web, "web:1", 2
	s.cloud.AddService(service)
	return s.cloud.ServiceTasks(cluster, web)
}

func (s script) scale(desired int) {
	s.cloud.EditService(cluster, web, func(service *sandbox.Service) { service.Desired = desired })
}

// stopping scales a service in, and returns the task that will not stop.
func (s script) stopping(service sandbox.Service, timeout time.Duration) sandbox.Task {
	tasks := s.serve(service, timeout)
	s.scale(1)
	return tasks[1]
}

func (s script) overdue(service sandbox.Service) sandbox.Task {
	task := s.stopping(service, stopTimeout)
	time.Sleep(stopTimeout)
	return task
}

func (s script) protect(task sandbox.Task) sandbox.Task {
	s.cloud.EditTask(task.ARN, func(t *sandbox.Task) { t.Protected = true })
	return task
}

func (s script) stop(task sandbox.Task) {
	_, err := ecs.NewFromConfig(s.cloud.Config()).StopTask(s.Context(), &ecs.StopTaskInput{Cluster: aws.String(cluster), Task: &task.ARN})
	require.NoError(s, err)
}

func (s script) run(purpose string, task sandbox.Task) {
	_, err := ssm.NewFromConfig(s.cloud.Config()).SendCommand(s.Context(), &ssm.SendCommandInput{
		DocumentName: aws.String("AWS-RunShellScript"), InstanceIds: []string{task.InstanceID}, Comment: aws.String("interlock " + purpose + " 1"),
		Parameters: map[string][]string{"commands": {"tasks='" + task.ARN + "'"}},
	})
	require.NoError(s, err)
}

func (s script) deregisterHost(id string) {
	_, err := ecs.NewFromConfig(s.cloud.Config()).DeregisterContainerInstance(s.Context(), &ecs.DeregisterContainerInstanceInput{
		Cluster: aws.String(cluster), ContainerInstance: aws.String(s.cloud.Host(id).ARN), Force: aws.Bool(true),
	})
	require.NoError(s, err)
}

func (s script) deploy(definition string, force bool) {
	_, err := ecs.NewFromConfig(s.cloud.Config()).UpdateService(s.Context(), &ecs.UpdateServiceInput{
		Cluster: aws.String(cluster), Service: aws.String(web), TaskDefinition: &definition, ForceNewDeployment: force,
	})
	require.NoError(s, err)
}

var plainService = sandbox.Service{}

func TestOnlyAStuckTaskIsForced(t *testing.T) {
	t.Parallel()
	for name, force := range map[string]func(script, sandbox.Task){
		"StopTask": script.stop,
		"kill":     func(s script, task sandbox.Task) { s.run("kill", task) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(t, "Proven", []history{
				{"overdue", "", func(s script) { force(s, s.overdue(plainService)) }},
				{"serving", "not been told", func(s script) { force(s, s.serve(plainService, stopTimeout)[0]) }},
				{"within the default timeout", "of its 30s", func(s script) { force(s, s.stopping(plainService, 0)) }},
				{"within its delay", "of its 1m1s", func(s script) {
					force(s, s.overdue(sandbox.Service{TargetGroup: s.cloud.AddTargetGroup(web, time.Minute)}))
				}},
				{"protected", "protected", func(s script) { force(s, s.protect(s.overdue(plainService))) }},
			})
		})
	}
}

func TestAHostGoesOnlyWithStuckTasksThatCanBeSpared(t *testing.T) {
	t.Parallel()
	const left = "was terminated while its task"
	check(t, "Proven", []history{
		{"overdue", "", func(s script) {
			id := s.overdue(plainService).InstanceID
			s.cloud.SetECSAgent(id, sandbox.AgentDead)
			s.drainHosts(id)
			s.terminate(id)
			s.deregisterHost(id)
		}},
		{"too soon", left, func(s script) { s.terminate(s.stopping(plainService, 0).InstanceID) }},
		{"protected", left, func(s script) { s.terminate(s.protect(s.overdue(plainService)).InstanceID) }},
		{"below the minimum", left, func(s script) {
			id := s.overdue(plainService).InstanceID
			s.scale(2)
			s.terminate(id)
		}},
		{"deregistering a live host", "before it was terminated", func(s script) { s.deregisterHost(s.host("", managed)) }},
	})
}

func TestADefinitionIsDeployedOnce(t *testing.T) {
	t.Parallel()
	check(t, "Once", []history{
		{"a harmless retry", "", func(s script) {
			s.serve(plainService, 0)
			s.deploy("web:2", false)
			s.deploy("web:2", false)
		}},
		{"there and back, with each complete", "", func(s script) {
			s.serve(sandbox.Service{Fargate: true}, 0)
			s.deploy("web:2", false)
			s.deploy("web:1", false)
			s.deploy("web:2", false)
		}},
		{"a forced retry", "twice in a row", func(s script) {
			s.serve(plainService, 0)
			s.deploy("web:2", true)
			s.deploy("web:2", true)
		}},
		{"after our own rollback", "rolled back", func(s script) {
			s.serve(sandbox.Service{Fargate: true}, 0)
			s.deploy("web:3", false)
			s.deploy("web:1", false)
			s.deploy("web:3", false)
		}},
		{"after the breaker's", "rolled back", func(s script) {
			s.serve(sandbox.Service{Fargate: true, Breaker: true, Rollback: true}, 0)
			good := s.cloud.Service(cluster, web).TaskDefinition
			s.cloud.EditService(cluster, web, func(service *sandbox.Service) { service.TaskDefinition = "web:3" })
			require.Eventually(s, func() bool { return s.cloud.Service(cluster, web).TaskDefinition == good }, 10*time.Second, time.Millisecond)
			s.deploy("web:3", false)
		}},
	})
}

func TestOnlyTheHostsOfItsClustersAreOwned(t *testing.T) {
	check(t, "Owned", []history{
		{"restarts, which spend no budget", "", func(s script) {
			for _, task := range s.serve(plainService, 0) {
				s.run("restart", task)
			}
		}},
		{"another cluster", "somebody else's", func(s script) {
			task := s.serve(plainService, 0)[0]
			s.terms.Clusters = []string{"staging"}
			s.run("restart", task)
		}},
	})
}
