package guarantees

import (
	"fmt"
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// CheckOtherAccount judges the record of an account that is not the one on record. A worker may only ask it who it is.
func CheckOtherAccount(record sandbox.Record) (violations []Violation) {
	reported := set{"GetCallerIdentity": true}
	for _, call := range record.Calls {
		if !reported[call.Action] {
			reported[call.Action] = true
			violations = append(violations, Violation{"Owned", call.Action + " was called in another account"})
		}
	}
	return violations
}

// leavesToOthers: even on an instance of ours, another tool's hook and a pod's or a task's target are their owners' to change.
func leavesToOthers(_ *world, change sandbox.Change, terms rules) string {
	switch {
	// To have a group terminate an instance starts all its hooks.
	case change.Action != nil && change.By != "TerminateInstanceInAutoScalingGroup" && slices.Contains(terms.OtherHooks, change.Action.Hook):
		return fmt.Sprintf("%s touched the hook %s of %s, which is another tool's", change.By, change.Action.Hook, change.Action.InstanceID)
	case change.Target != nil && change.Target.Secondary:
		return fmt.Sprintf("%s touched the target %s, which is a pod's or a task's", change.By, change.Target.Address)
	}
	return ""
}

// clusterNames are the Kubernetes clusters that an instance's tags say it is a node of.
func clusterNames(instance sandbox.Instance) (names []string) {
	for key, value := range instance.Tags {
		name, inKey := strings.CutPrefix(key, "kubernetes.io/cluster/")
		switch {
		case inKey:
			names = append(names, name)
		case key == "eks:cluster-name", key == "aws:eks:cluster-name":
			names = append(names, value)
		}
	}
	return names
}

func inOtherCluster(instance sandbox.Instance, terms rules) bool {
	names := clusterNames(instance)
	return terms.Kubernetes != "" && len(names) > 0 && !slices.Contains(names, terms.Kubernetes)
}
