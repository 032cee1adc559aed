package tests

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

const (
	serviceCluster, serviceName = "services", "web"
	everyRung                   = "[stopTask, killContainers, restartAgent, replaceInstance]"
)

// serviceRig is a rig with one ECS service, whose revisions are web:1 and web:2.
type serviceRig struct {
	*rig
	hosts []string
}

// withService starts the worker. Each host has room for three tasks.
func (r *rig) withService(hosts int, service sandbox.Service) serviceRig {
	s := serviceRig{rig: r}
	r.id, r.terms.Clusters = "deploy/"+r.region+"/"+serviceCluster+"/"+serviceName, []string{serviceCluster}
	r.cloud.AddCluster(serviceCluster)
	for range hosts {
		id := r.cloud.AddInstance(sandbox.Instance{})
		r.cloud.AddHost(serviceCluster, id)
		r.cloud.SetHostCapacity(id, 768, 1536)
		s.hosts = append(s.hosts, id)
	}
	s.revision("app:1", time.Second)
	s.revision("app:2", time.Second)
	service.Cluster, service.Name, service.TaskDefinition = serviceCluster, serviceName, "web:1"
	r.cloud.AddService(service)
	r.stopWorker()
	r.settings.ECS.Clusters = []string{serviceCluster}
	r.startWorker()
	return s
}

func (r serviceRig) revision(image string, stopTimeout time.Duration) string {
	return path.Base(r.cloud.AddTaskDefinition(sandbox.TaskDefinition{Family: "web", Image: image, CPU: 256, Memory: 512, StopTimeout: stopTimeout}))
}

// deploy is a spec with short times. Its task definition and its rungs may be left out.
func (r serviceRig) deploy(taskDefinition, allow string) spec {
	if allow != "" {
		allow = ", allow: " + allow
	}
	return spec{
		"kind": "Deploy", "region": r.region, "cluster": serviceCluster, "service": serviceName, "taskDefinition": taskDefinition,
		"stuck": "{margin: 500ms, agentTimeout: 2s" + allow + "}",
	}
}

func (r serviceRig) edit(edit func(*sandbox.Service)) {
	r.cloud.EditService(serviceCluster, serviceName, edit)
}

func (r serviceRig) agents(agent sandbox.Agent, hosts ...string) {
	for _, id := range hosts {
		r.cloud.SetECSAgent(id, agent)
	}
}

func (r serviceRig) tasks() []sandbox.Task {
	return slices.DeleteFunc(r.cloud.ServiceTasks(serviceCluster, serviceName), func(t sandbox.Task) bool { return t.Last == "STOPPED" })
}

// requireOnly checks that the service has this many tasks, all running one revision.
func (r serviceRig) requireOnly(revision string, tasks int) {
	r.Helper()
	var running []string
	for _, task := range r.tasks() {
		running = append(running, path.Base(task.TaskDefinition)+" "+task.Desired+" "+task.Last)
	}
	assert.Equal(r, slices.Repeat([]string{revision + " RUNNING RUNNING"}, tasks), running)
}

// rungs returns the hosts that were sent each kind of command, such as "kill i-0a1b".
func (r serviceRig) rungs() (sent []string) {
	for _, command := range r.cloud.Commands() {
		sent = append(sent, strings.Fields(command.Comment)[1]+" "+command.InstanceID)
	}
	return sent
}

// lifeOfADeploy registers a revision, and goes up the whole ladder for one host.
func lifeOfADeploy(rig *rig) {
	r := rig.withService(2, sandbox.Service{Desired: 2, TargetGroup: rig.cloud.AddTargetGroup("web", 0)})
	r.agents(sandbox.AgentDead, r.hosts[0])
	r.apply(0, r.deploy("", "").with("container", "app").with("image", "app:3").with("stuck", "{margin: 100ms, allow: "+everyRung+"}"))
	assert.Equal(r, "app:3", r.cloud.TaskDefinitions()[2].Image)
	r.requireOnly(path.Base(r.cloud.Service(serviceCluster, serviceName).TaskDefinition), 2)
	assert.Len(r, r.cloud.Instances(""), 1)
}
