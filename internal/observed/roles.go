package observed

import (
	"cmp"
	"slices"
)

// Roles are where an instance belongs. It serves when it works in all of them.
type Roles struct {
	Node       bool   `json:"node,omitempty"`
	ECSCluster string `json:"ecsCluster,omitempty"`
	// TargetGroups has Classic Load Balancers too.
	TargetGroups []string `json:"targetGroups,omitempty"`
	// Agent is set if its SSM agent will be needed, to run drain.commands.
	Agent bool `json:"agent,omitempty"`
}

// With returns the roles of both. Of two ECS clusters it takes the other's.
func (r Roles) With(other Roles) Roles {
	r.Node, r.Agent = r.Node || other.Node, r.Agent || other.Agent
	r.ECSCluster = cmp.Or(other.ECSCluster, r.ECSCluster)
	for _, group := range other.TargetGroups {
		if !slices.Contains(r.TargetGroups, group) {
			r.TargetGroups = append(slices.Clip(r.TargetGroups), group)
		}
	}
	return r
}

// HostsWork reports whether pods or tasks run there. Its targets may then be theirs, which come later and are no gate.
func (r Roles) HostsWork() bool { return r.Node || r.ECSCluster != "" }

// Names words each role.
func (r Roles) Names() (names []string) {
	if r.Node {
		names = append(names, "a Ready node")
	}
	if r.ECSCluster != "" {
		names = append(names, "a connected host of the ECS cluster "+r.ECSCluster)
	}
	for _, group := range r.TargetGroups {
		names = append(names, "a healthy target of "+Registration{Group: group}.GroupName())
	}
	if r.Agent {
		names = append(names, "online in SSM")
	}
	return names
}
