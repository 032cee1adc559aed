package rig

import (
	"slices"
	"strconv"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// The zones of the rig's groups.
const (
	ZoneA = sandbox.Region + "a"
	ZoneB = sandbox.Region + "b"
	ZoneC = sandbox.Region + "c"
)

// NodeGroup makes a group that is at its maximum, with an instance of OldImage in each zone that is named.
// It is behind a target group, unless the edits make it a cluster's. The checkers allow it a surge of one.
func (r *Rig) NodeGroup(zones []string, edits ...func(*sandbox.Group)) (ids []string) {
	managed := sandbox.Tags{"interlock:managed": "true"}
	group := sandbox.Group{
		Name: Group, Desired: len(zones), Max: max(len(zones), 1), Zones: slices.Compact(slices.Sorted(slices.Values(zones))),
		Tags: managed, Template: sandbox.Instance{Tags: managed, Image: OldImage}, NotifiesIn: r.Region,
		Source: sandbox.Source{Template: Group, Version: "$Latest"}, TargetGroups: []string{r.Cloud.AddTargetGroup("web", 0)},
	}
	for _, edit := range edits {
		edit(&group)
	}
	source := group.Source
	if source.Template != "" {
		source.Version = "1"
		if _, exists := r.Cloud.Templates()[source.Template]; !exists {
			r.Cloud.AddTemplateVersion(source.Template, sandbox.TemplateData{Image: OldImage})
		}
	}
	for _, zone := range zones {
		id := r.Cloud.AddInstance(sandbox.Instance{Group: group.Name, Zone: zone, Image: OldImage, Source: source, Tags: group.Template.Tags})
		if group.Cluster != "" {
			r.Cloud.AddHost(group.Cluster, id)
		}
		for _, balancer := range group.TargetGroups {
			r.Cloud.Register(balancer, id, 80)
		}
		ids = append(ids, id)
	}
	r.Cloud.KeepGroup(group)
	r.Cloud.AgeAll()
	r.Terms.Groups = append(r.Terms.Groups, group.Name)
	r.Terms.MinServing, r.Terms.MaxDesired, r.Terms.OneZone = len(zones), len(zones)+1, true
	return ids
}

// OfECS makes a group's instances the hosts of the rig's ECS cluster.
func OfECS(group *sandbox.Group) { group.Cluster, group.TargetGroups = ECSCluster, nil }

// ByConfiguration has a group use a launch configuration.
func ByConfiguration(group *sandbox.Group) { group.Source = sandbox.Source{Configuration: OldImage} }

// Release has the rig's group launch another image from now on, and every read show that.
func (r *Rig) Release(image string) {
	if r.Cloud.Group(Group).Source.Template != "" {
		r.Cloud.AddTemplateVersion(Group, sandbox.TemplateData{Image: image})
		return
	}
	r.Cloud.EditGroup(Group, func(group *sandbox.Group) { group.Source.Configuration, group.Template.Image = image, image })
	r.Cloud.AgeAll()
}

// PointAt has the rig's group launch a version of its template.
func (r *Rig) PointAt(version int) {
	r.Cloud.EditGroup(Group, func(group *sandbox.Group) { group.Source.Version = strconv.Itoa(version) })
}

// Roll is a Roll of the rig's group with no canary, and makes its operation the rig's.
func (r *Rig) Roll() Spec {
	r.ID = "roll/" + r.Region + "/general"
	return Spec{"kind": "Roll", "name": "general", "region": r.Region, "autoScalingGroups": "[" + Group + "]", "canary": "{instances: 0}"}
}

// Layout returns the zone and the image of each instance of the rig's group, in order.
func (r *Rig) Layout() (layout []string) {
	for _, member := range r.Cloud.Members(Group) {
		layout = append(layout, member.Zone+" "+member.Image)
	}
	slices.Sort(layout)
	return layout
}

// AssertRolled checks that the rig's group has one instance of an image in each zone that is named, and no other.
func (r *Rig) AssertRolled(image string, zones ...string) {
	r.Helper()
	var want []string
	for _, zone := range zones {
		want = append(want, zone+" "+image)
	}
	assert.ElementsMatch(r, want, r.Layout())
}

// lifeOfARoll replaces one instance of a group that is at its maximum and has two zones.
func lifeOfARoll(r *Rig) {
	r.NodeGroup([]string{ZoneB}, func(group *sandbox.Group) { group.Zones = []string{ZoneA, ZoneB} })
	r.Release(NewImage)
	r.Apply(0, r.Roll())
	r.AssertRolled(NewImage, ZoneB)
}

// lifeOfAnOldGroup does that for a group that cannot be told where to launch.
func lifeOfAnOldGroup(r *Rig) {
	r.NodeGroup([]string{ZoneA}, ByConfiguration, func(group *sandbox.Group) { group.Max, group.TargetGroups = 2, nil })
	r.Release(NewImage)
	r.Apply(0, r.Roll())
	r.AssertRolled(NewImage, ZoneA)
}

func lifeOfAReboot(r *Rig) {
	id := r.NodeGroup([]string{ZoneA})[0]
	r.Terms.MinServing = 0
	r.Apply(0, r.Roll().With("action", "reboot").With("commands", "[dnf -y upgrade]"))
	assert.Equal(r, 1, r.Cloud.Instance(id).Reboots)
	assert.Equal(r, "healthy", r.Cloud.Targets(id)[0].State)
}
