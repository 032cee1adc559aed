package rig

import (
	"path"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// The rig's ECS service.
const (
	ServiceCluster = "services"
	ServiceName    = "web"
	EveryStep      = "[stopTask, killContainers, restartAgent, replaceInstance]"
)

// ServiceRig is a rig with one ECS service, whose revisions are web:1 and web:2.
type ServiceRig struct {
	*Rig
	Hosts []string
}

// WithService starts the worker. Each host has room for three tasks.
func (r *Rig) WithService(hosts int, service sandbox.Service) ServiceRig {
	s := ServiceRig{Rig: r}
	r.ID, r.Terms.Clusters = "deploy/"+r.Region+"/"+ServiceCluster+"/"+ServiceName, []string{ServiceCluster}
	r.Cloud.AddCluster(ServiceCluster)
	for range hosts {
		id := r.Cloud.AddInstance(sandbox.Instance{})
		r.Cloud.AddHost(ServiceCluster, id)
		r.Cloud.SetHostCapacity(id, 768, 1536)
		s.Hosts = append(s.Hosts, id)
	}
	s.Revision("app:1", time.Second)
	s.Revision("app:2", time.Second)
	service.Cluster, service.Name, service.TaskDefinition = ServiceCluster, ServiceName, "web:1"
	r.Cloud.AddService(service)
	r.StopWorker()
	r.Settings.ECS.Clusters = []string{ServiceCluster}
	r.StartWorker()
	return s
}

// Revision registers a task definition for the service, and returns its family and revision.
func (r ServiceRig) Revision(image string, stopTimeout time.Duration) string {
	return path.Base(r.Cloud.AddTaskDefinition(sandbox.TaskDefinition{Family: "web", Image: image, CPU: 256, Memory: 512, StopTimeout: stopTimeout}))
}

// Deploy is a spec with short times. Its task definition and its steps may be left out.
func (r ServiceRig) Deploy(taskDefinition, allow string) Spec {
	if allow != "" {
		allow = ", allow: " + allow
	}
	return Spec{
		"kind": "Deploy", "region": r.Region, "cluster": ServiceCluster, "service": ServiceName, "taskDefinition": taskDefinition,
		"stuck": "{margin: 500ms, agentTimeout: 2s" + allow + "}",
	}
}

// Agents sets how the ECS agents of some hosts behave.
func (r ServiceRig) Agents(agent sandbox.Agent, hosts ...string) {
	for _, id := range hosts {
		r.Cloud.SetECSAgent(id, agent)
	}
}

// Tasks returns the service's tasks.
func (r ServiceRig) Tasks() []sandbox.Task {
	return slices.DeleteFunc(r.Cloud.ServiceTasks(ServiceCluster, ServiceName), func(t sandbox.Task) bool { return t.Last == "STOPPED" })
}

// RequireOnly checks that the service has this many tasks, all running one revision.
func (r ServiceRig) RequireOnly(revision string, tasks int) {
	r.Helper()
	var running []string
	for _, task := range r.Tasks() {
		running = append(running, path.Base(task.TaskDefinition)+" "+task.Desired+" "+task.Last)
	}
	assert.Equal(r, slices.Repeat([]string{revision + " RUNNING RUNNING"}, tasks), running)
}

// LifeOfADeploy registers a revision, and goes up the whole ladder for one host.
func LifeOfADeploy(base *Rig) {
	r := base.WithService(2, sandbox.Service{Desired: 2, TargetGroup: base.Cloud.AddTargetGroup("web", 0)})
	r.Agents(sandbox.AgentDead, r.Hosts[0])
	r.Apply(0, r.Deploy("", "").With("container", "app").With("image", "app:3").With("stuck", "{margin: 100ms, allow: "+EveryStep+"}"))
	assert.Equal(r, "app:3", r.Cloud.TaskDefinitions()[2].Image)
	r.RequireOnly(path.Base(r.Cloud.Service(ServiceCluster, ServiceName).TaskDefinition), 2)
	assert.Len(r, r.Cloud.Instances(""), 1)
}
