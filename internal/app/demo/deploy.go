package demo

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// playDeploy is the service that scaled from 15 tasks to 3 during a deploy, and whose old tasks never got their signal.
func (s *stage) playDeploy(ctx context.Context) {
	const cluster, service = "prod", "web"
	s.specFile = "web.yaml"
	for range 5 {
		host := s.cloud.AddInstance(sandbox.Instance{})
		s.cloud.AddHost(cluster, host)
		s.cloud.SetHostCapacity(host, 768, 1536)
		s.cloud.SetECSAgent(host, sandbox.AgentMissesSignals)
	}
	revision := sandbox.TaskDefinition{Family: service, Image: "web", CPU: 256, Memory: 512, StopTimeout: time.Second}
	before, after := s.cloud.AddTaskDefinition(revision), s.cloud.AddTaskDefinition(revision)
	s.cloud.AddService(sandbox.Service{Cluster: cluster, Name: service, TaskDefinition: before, Desired: 15, MinPercent: 50, MaxPercent: 600})
	tasks := func(test func(sandbox.Task) bool) int {
		return len(slices.DeleteFunc(s.cloud.ServiceTasks(cluster, service), func(task sandbox.Task) bool { return !test(task) }))
	}

	old := s.cloud.ServiceTasks(cluster, service)
	s.cloud.EditService(cluster, service, func(web *sandbox.Service) { web.TaskDefinition, web.Desired = after, 3 })
	for _, task := range old {
		s.cloud.EditTask(task.ARN, func(task *sandbox.Task) { task.Desired = "STOPPED" })
	}
	s.cloud.EditTask(old[0].ARN, func(task *sandbox.Task) { task.Last = "STOPPED" })

	s.say(`A service scales from 15 tasks to 3 during a deploy. Fourteen old tasks never get their signal, and the console says "1 running, 2 pending".`)
	s.install(ctx)
	s.run(ctx, 0, apply, fmt.Sprintf(`
kind: Deploy
region: %s
cluster: %s
service: %s
taskDefinition: web:2
stuck: {allow: [stopTask, killContainers], margin: 500ms}
`, sandbox.Region, cluster, service))
	s.check("the deploy finished unattended, with 3 new tasks and no old one",
		tasks(func(t sandbox.Task) bool { return t.Last != "STOPPED" }) == 3 && tasks(func(t sandbox.Task) bool { return t.TaskDefinition == after && t.Last == "RUNNING" }) == 3)
	s.check("only the 14 stuck tasks were killed, and no healthy one was lost",
		tasks(func(t sandbox.Task) bool { return t.Killed }) == 14 && tasks(func(t sandbox.Task) bool { return t.TaskDefinition == after }) == 3)
}
