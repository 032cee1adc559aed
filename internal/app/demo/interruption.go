package demo

import (
	"context"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// playInterruption is EC2 taking back some of a web tier, and Auto Scaling another instance of it.
func (s *stage) playInterruption(ctx context.Context) {
	const cluster, group = "prod", "web"
	s.cloud.AddGroup(group, sandbox.Hook{Name: "drain"})
	balancer := s.cloud.AddTargetGroup(group, 500*time.Millisecond)
	host := func(tags sandbox.Tags, task sandbox.Task) string {
		task.InstanceID = s.cloud.AddInstance(sandbox.Instance{Group: group, Tags: tags})
		s.cloud.AddHost(cluster, task.InstanceID)
		s.cloud.AddTask(task)
		s.cloud.Register(balancer, task.InstanceID, 80)
		return task.InstanceID
	}
	managed, service := sandbox.Tags{"interlock:managed": "true"}, sandbox.Task{Service: "web"}
	emptied := func(id string) bool {
		return s.cloud.Tasks(id)[0].Last == "STOPPED" && s.cloud.Targets(id)[0].State == "unused"
	}
	drainOf := func(id string) string { return "drain/" + sandbox.Region + "/" + id }
	var warned, bodies []string
	for range 20 {
		warned = append(warned, host(managed, service))
	}
	batch, foreign, scaledIn := host(managed, sandbox.Task{}), host(nil, service), host(managed, service)
	for _, id := range append(slices.Concat(warned, warned), batch, foreign) {
		bodies = append(bodies, sandbox.SpotWarning(sandbox.Region, id, time.Now()))
	}
	s.settings.Interruptions.Queue, s.settings.ECS.Clusters = s.cloud.QueueURL(), []string{cluster}

	s.say("A web tier on ECS. EC2 warns that it will take 22 instances. Most warnings come twice, one message is cut short, and one instance is another team's.")
	s.install(ctx)
	s.cloud.Enqueue(append(bodies, `{"detail-type": "EC2 Spot Inst`)...)
	s.await(ctx, func() bool { return s.cloud.QueueDepth() == 0 })
	s.run(ctx, 0, "wait "+drainOf(warned[0]), "")
	s.await(ctx, func() bool { return !slices.ContainsFunc(warned, func(id string) bool { return !emptied(id) }) })
	s.run(ctx, 0, "wait "+drainOf(foreign), "")
	s.check("20 warned instances were emptied while they still ran", s.cloud.Instance(warned[0]).Up() && emptied(warned[len(warned)-1]))
	s.check("the other team's instance was left alone", s.cloud.Host(foreign).Status == "ACTIVE" && s.cloud.Targets(foreign)[0].State == "healthy")

	s.say("One instance runs a standalone task, which ECS never moves. EC2 takes it all the same.")
	s.await(ctx, func() bool {
		return s.cloud.Record().Count("ListTasks") > 0 && s.cloud.Host(batch).Status == "DRAINING"
	})
	s.run(ctx, exitGoesOn, "wait --timeout 1500ms "+drainOf(batch), "")
	// ECS would notice the death long after EC2, but here it does so at once, and must not show it first.
	s.cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	s.cloud.Interrupt(batch)
	s.run(ctx, exitFailed, "wait "+drainOf(batch), "")

	s.say("Auto Scaling scales in, and its lifecycle hook waits.")
	s.cloud.Enqueue(s.cloud.ScaleIn(sandbox.Region, scaledIn)...)
	s.await(ctx, func() bool { return s.cloud.QueueDepth() == 0 })
	s.run(ctx, 0, "wait "+drainOf(scaledIn), "")
	s.await(ctx, func() bool { return s.cloud.Actions()[0].Result != "" })
	s.check("the hook was completed only after the instance's task had stopped", completedAfterTasks(s.cloud.Record(), scaledIn))
}

func completedAfterTasks(record sandbox.Record, id string) bool {
	stopped := slices.IndexFunc(record.Changes, func(c sandbox.Change) bool {
		return c.Task != nil && c.Task.InstanceID == id && c.Task.Last == "STOPPED"
	})
	return stopped >= 0 && stopped < slices.IndexFunc(record.Changes, func(c sandbox.Change) bool { return c.Action != nil && c.Action.Result == "CONTINUE" })
}
