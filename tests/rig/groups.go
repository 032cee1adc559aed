package rig

import (
	"slices"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// AddMembers fills an Auto Scaling group, which from then on replaces what it loses with the new image.
func (r *Rig) AddMembers(kept sandbox.Group) (ids []string) {
	r.Cloud.AddGroup(kept.Name)
	for range kept.Desired {
		id := r.Managed(sandbox.Instance{Group: kept.Name})
		if kept.Cluster != "" {
			r.Cloud.AddHost(kept.Cluster, id)
		}
		for _, balancer := range slices.Concat(kept.TargetGroups, kept.Classics) {
			r.Cloud.Register(balancer, id, 80)
		}
		ids = append(ids, id)
	}
	kept.Template.Image = NewImage
	r.Cloud.KeepGroup(kept)
	return ids
}

// HostsInOneGroup makes an Auto Scaling group of ECS hosts, and returns their ids.
func (r *Rig) HostsInOneGroup(size int) []string {
	return r.AddMembers(sandbox.Group{Name: Group, Desired: size, Cluster: ECSCluster})
}

// TargetsInOneGroup makes an Auto Scaling group behind a target group, and returns its instances' ids.
func (r *Rig) TargetsInOneGroup(size int) []string {
	return r.AddMembers(sandbox.Group{Name: Group, Desired: size, TargetGroups: []string{r.Cloud.AddTargetGroup("web", 0)}})
}

// ClassicMembersInOneGroup is TargetsInOneGroup for a Classic Load Balancer.
func (r *Rig) ClassicMembersInOneGroup(size int) []string {
	return r.AddMembers(sandbox.Group{Name: Group, Desired: size, Classics: []string{r.Cloud.AddClassic("web", 0)}})
}
