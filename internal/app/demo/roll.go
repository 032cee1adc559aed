package demo

import (
	"context"
	"fmt"
	"slices"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// playRoll is the monthly patch of a node group, and the month in which the image was broken.
func (s *stage) playRoll(ctx context.Context) {
	const group, cluster = "general", "prod"
	s.specFile = "roll.yaml"
	zones := []string{sandbox.Region + "a", sandbox.Region + "b"}
	s.cloud.AddTemplateVersion(group, sandbox.TemplateData{Image: "ami-march"})
	for _, zone := range zones {
		source := sandbox.Source{Template: group, Version: "1"}
		s.cloud.AddHost(cluster, s.cloud.AddInstance(sandbox.Instance{Group: group, Zone: zone, Image: "ami-march", Source: source}))
	}
	s.cloud.KeepGroup(sandbox.Group{
		Name: group, Desired: 2, Max: 2, Zones: zones, Cluster: cluster, Source: sandbox.Source{Template: group, Version: "$Latest"},
	})
	allRun := func(image string) bool {
		members := s.cloud.Members(group)
		return len(members) == 2 && !slices.ContainsFunc(members, func(i sandbox.Instance) bool { return i.Image != image })
	}
	asItWas := func() bool {
		now := s.cloud.Group(group)
		return now.Desired == 2 && now.Max == 2 && len(now.Suspended) == 0 && len(now.Tags) == 0
	}
	spec := fmt.Sprintf(`
kind: Roll
name: general
region: %s
autoScalingGroups: [general]
canary: {instances: 1, bake: 1s}
ready: {timeout: 3s}
`, sandbox.Region)

	s.say("An Auto Scaling group of ECS hosts is at its maximum size, in two zones. Its launch template gets April's image.")
	s.install(ctx)
	s.cloud.AddTemplateVersion(group, sandbox.TemplateData{Image: "ami-april"})
	s.run(ctx, 0, apply, spec)
	s.check("the roll replaced both hosts, and left the group's sizes and processes as they were", allRun("ami-april") && asItWas())

	s.say("May's image boots and passes its status checks, but never joins the cluster.")
	before := s.cloud.Members(group)
	s.cloud.SetImage("ami-may", sandbox.Image{NeverJoins: true})
	s.cloud.AddTemplateVersion(group, sandbox.TemplateData{Image: "ami-may"})
	s.run(ctx, exitHalted, apply, spec)

	s.say("The group is pointed back at April's version, and the same spec is applied again.")
	s.cloud.EditGroup(group, func(g *sandbox.Group) { g.Source.Version = "2" })
	s.run(ctx, 0, apply, spec)
	untouched := !slices.ContainsFunc(before, func(i sandbox.Instance) bool {
		return !s.cloud.Instance(i.ID).Up() || s.cloud.Host(i.ID).Status != "ACTIVE"
	})
	s.check("the bad image cost no host, and its one instance was removed", untouched && allRun("ami-april") && asItWas())
}
