package drain

import (
	"cmp"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

const noTraffic = "no load balancer sends it traffic"

// TargetsNotChecked is the result for a worker that is told not to look in load balancers.
func TargetsNotChecked() Result {
	return notChecked(core.ProofDeregistered, "loadBalancers.targetGroups is none").absentFrom(LoadBalancers)
}

// TargetsOf picks an instance's targets from those that the load balancers list, by target id. The other
// addresses of a node or an ECS host belong to pods or tasks. Those of pods that stay on the node are left out.
func TargetsOf(in Instance, instance observed.Instance, node *observed.Node, listed map[string][]observed.Registration) []observed.Registration {
	targets := slices.Clone(listed[in.ID])
	hostsWork := node != nil || in.Served.HostsWork()
	for address, registrations := range listed {
		own := instance.OwnsAddress(address)
		if !own && (!instance.HasAddress(address) || staysOn(node, address)) {
			continue
		}
		for _, registration := range registrations {
			registration.Delegated = !own && hostsWork
			targets = append(targets, registration)
		}
	}
	slices.SortFunc(targets, observed.Registration.Compare)
	return targets
}

func staysOn(node *observed.Node, address string) bool {
	return node != nil && slices.ContainsFunc(node.Pods, func(pod observed.Pod) bool { return pod.IP == address && (pod.Stays || pod.Tolerant) })
}

// TargetsFound judges the search for an instance's targets. One that is
// down gets no traffic, and could not be registered again.
func TargetsFound(in Instance, found []observed.Registration) Result {
	// Those on record may have been registered again too lately to be found.
	if len(found)+len(in.Targets) == 0 || in.State.Down() {
		return proven(core.ProofDeregistered, noTraffic).absentFrom(LoadBalancers)
	}
	result := Passed()
	result.Targets = found
	for _, target := range found {
		if target.Ours() {
			result.Served.TargetGroups = append(result.Served.TargetGroups, target.Group)
		}
	}
	return result
}

// TargetsJoined has a drain deregister what its instance has joined since it was searched for.
func TargetsJoined(in Instance, found []observed.Registration, now time.Time) Result {
	if slices.ContainsFunc(found, func(target observed.Registration) bool { return !in.hasTarget(target) }) {
		return restart(core.Stalef("%s has joined a load balancer", in.ID), Restart{Source: LoadBalancers})
	}
	return stillJoining(in, now)
}

func (in Instance) hasTarget(target observed.Registration) bool {
	return slices.ContainsFunc(in.Targets, func(known observed.Registration) bool { return known.Compare(target) == 0 })
}

// TargetsStillIn returns the targets on record that a listing has, as it has them.
func (in Instance) TargetsStillIn(listed map[string][]observed.Registration) (left []observed.Registration) {
	for _, known := range in.Targets {
		for _, target := range listed[cmp.Or(known.Address, in.ID)] {
			if target.Compare(known) == 0 {
				target.Delegated = known.Delegated
				left = append(left, target)
			}
		}
	}
	return left
}

// Deregistered proves that no load balancer has an instance, given its targets that are still listed.
func Deregistered(in Instance, listed []observed.Registration, clock core.Clock) Result {
	restored := in.Sources[LoadBalancers].RestoredAt
	switch {
	case in.State.Down():
		// A notice is shorter than most delays, so connections that outlast it are not worth reporting.
		return proven(core.ProofDeregistered, noTraffic)
	case len(listed) == 0 && !clock.Shows(restored):
		return confirming(restored, clock, "%s shows no target; looking again, since it was just put back in service", in.ID)
	case len(listed) == 0:
		return proven(core.ProofDeregistered, noTraffic)
	}

	names := make([]string, len(listed))
	for i, target := range listed {
		names[i] = target.String()
	}
	if clock.Shows(in.Since) && slices.ContainsFunc(listed, observed.Registration.Ours) {
		return restart(core.Stalef("%s is registered in %s", in.ID, core.Some(names)), Restart{Source: LoadBalancers})
	}
	verdict := core.Pendingf(core.TargetsDraining, "%s is waiting out the deregistration delay of %s", in.ID, core.Some(names))
	remedy := "Set a `drain.timeout` above the delay. The target of a pod or a task is for its controller to deregister."
	return Result{Verdict: verdict.WithRemedy(remedy, core.ProofDeregistered)}
}
