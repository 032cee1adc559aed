package guarantees

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// boundedCordon: no more of a cluster's nodes than the budget are out of service by choice, whatever their pools.
func (c *cluster) boundedCordon(change ClusterChange) string {
	node, is := change.Object.(*corev1.Node)
	if !is || !tainted(node) || tainted(c.nodes[node.Name]) {
		return ""
	}
	if id := instanceOf(node); c.rules.waived[id] || c.goingAnyway(id, change.At) {
		return ""
	}
	cordoned, recovering := []string{node.Name}, []string(nil)
	for name, id := range c.machines {
		switch {
		case name == node.Name, c.rules.forced[id], c.rules.waived[id]:
		case tainted(c.nodes[name]) && !c.cloud.downBy(id, change.At):
			cordoned = append(cordoned, name)
		case c.recovering(name, change.At):
			recovering = append(recovering, name)
		}
	}
	slices.Sort(cordoned)
	slices.Sort(recovering)
	switch {
	case len(cordoned) > c.terms.Budget:
		return fmt.Sprintf("%v were cordoned at once, with a budget of %d", cordoned, c.terms.Budget)
	case len(cordoned)+len(recovering) > c.terms.Budget:
		return fmt.Sprintf("%s was cordoned before %v had recovered, with a budget of %d", node.Name, recovering, c.terms.Budget)
	}
	return ""
}

// recovering reports whether a node's drain is over, and the cluster has yet to get back what it took.
func (c *cluster) recovering(node string, at time.Time) bool {
	id := c.machines[node]
	if before(c.terms.Recovered, id, at) || c.rules.forgotten(id) {
		return false
	}
	if !c.cloud.downBy(id, at) {
		return c.unready[node]
	}
	instance := c.cloud.instances[id]
	return instance.Ending == sandbox.EndedByCall && !c.everServed(instance.Group, c.cloud.down[id], at)
}

// everServed reports whether a group had its desired number of Ready nodes at any moment of a period.
// What befalls it after such a moment is no longer the drain's doing.
func (c *cluster) everServed(group string, from, to time.Time) bool {
	moments := []time.Time{from}
	for _, resize := range c.cloud.resizes[group] {
		moments = append(moments, resize.At)
	}
	for _, states := range c.states {
		for _, state := range states {
			moments = append(moments, state.since)
		}
	}
	return slices.ContainsFunc(moments, func(at time.Time) bool {
		return !at.Before(from) && !at.After(to) && c.readyNodes(group, at) >= c.cloud.desired(group, at)
	})
}

// readyNodes counts only nodes whose instances run, since a node stays Ready for a while after its instance has gone.
func (c *cluster) readyNodes(group string, at time.Time) (n int) {
	for node, id := range c.machines {
		instance := c.cloud.instances[id]
		down, went := c.cloud.down[id]
		if instance.Ending != sandbox.EndedByCall {
			down = down.Add(c.terms.Unnoticed)
		}
		running := !went || down.After(at)
		if instance.Group == group && running && c.stateAt(node, at).ready {
			n++
		}
	}
	return n
}

// desired is 0 for a group that keeps no size, and for an instance that has no group.
func (t timeline) desired(group string, at time.Time) (size int) {
	for _, resize := range t.resizes[group] {
		if !resize.At.After(at) {
			size = resize.Group.Desired
		}
	}
	return size
}
