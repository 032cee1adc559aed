package demo

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

const shopRelease = `
kind: Release
region: %s
name: shop
version: ${VERSION}
rollback: true
steps:
  - name: schema
    apply:
      - {kind: Migration, scope: prod-db, name: schema, version: "42", instanceId: %s, commands: [/opt/app/migrate up]}
  - name: services
    apply:
      - {kind: Deploy, cluster: prod, service: api, container: app, image: "api:${VERSION}"}
      - {kind: Deploy, cluster: prod, service: web, container: app, image: "web:${VERSION}"}
  - {name: bake, checks: [{name: errors, alarm: shop-5xx}], for: 10m, failAfter: 1s}
`

// playRelease is the version that passes every health check, and then fails its customers.
func (s *stage) playRelease(ctx context.Context) {
	const cluster, alarm = "prod", "shop-5xx"
	s.specFile = "release.yaml"
	services := []string{"api", "web"}
	before := map[string]string{}
	s.cloud.AddCluster(cluster)
	for _, name := range services {
		before[name] = s.cloud.AddTaskDefinition(sandbox.TaskDefinition{Family: name, Image: name + ":1.9", CPU: 256, Memory: 512, StopTimeout: time.Second})
		s.cloud.AddService(sandbox.Service{Cluster: cluster, Name: name, TaskDefinition: before[name], Desired: 2, Fargate: true})
	}
	s.cloud.SetAlarm(sandbox.Alarm{Name: alarm, State: "OK"})
	spec := fmt.Sprintf(shopRelease, sandbox.Region, s.cloud.AddInstance(sandbox.Instance{}))
	// The first read only finds the alarm, and the bake makes the others.
	s.whenever(ctx, func() bool { return s.cloud.Record().Count("DescribeAlarms") > 5 }, func() {
		s.cloud.SetAlarm(sandbox.Alarm{Name: alarm, State: "ALARM"})
	})

	s.say("A release migrates the database and deploys two services, which pass their health checks. During the bake, the alarm fires.")
	s.install(ctx)
	s.run(ctx, exitFailed, apply+" --set VERSION=2.0", spec)

	wentBack := func(name string) bool {
		tasks := slices.DeleteFunc(s.cloud.ServiceTasks(cluster, name), func(t sandbox.Task) bool { return t.Last == "STOPPED" })
		isNew := func(t sandbox.Task) bool { return t.TaskDefinition != before[name] }
		return len(tasks) == 2 && !slices.ContainsFunc(tasks, isNew) && slices.ContainsFunc(s.cloud.ServiceTasks(cluster, name), isNew)
	}
	migrations := slices.DeleteFunc(s.cloud.Commands(), func(c sandbox.Command) bool { return !strings.Contains(c.Script, "migrate up") })
	s.check("both services were deployed and went back, and the migration ran once", wentBack("api") && wentBack("web") && len(migrations) == 1)
}

// whenever has the world do something while a command runs, as soon as the cloud has come to some state.
func (*stage) whenever(ctx context.Context, reached func() bool, do func()) {
	go func() {
		for ctx.Err() == nil && !reached() {
			time.Sleep(10 * time.Millisecond)
		}
		do()
	}()
}
